// Weight decay leaves the weights of a dead channel subnormal, and some
// processors take a hundred times as long to multiply such a number. Having the
// processor flush them would change results, so the products are rewritten.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Exp.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Sizes.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"

namespace lapidary {

#define GEN_PASS_DEF_AVOIDSUBNORMALS
#include "passes/Passes.h.inc"

using namespace nn;

/// A feature's largest weight is lifted to this exponent. Then no finite inputs
/// overflow a sum of `mostTerms`.
constexpr int64_t liftedExponent = -27, mostTerms = 1 << 20;

/// Dropping subnormal weights loses at most 2^-26 of a sum's magnitudes, if
/// what they meet is at most `2^headroom` times an input that meets a weight of
/// `solidWeight` or more.
constexpr int64_t headroom = 32;
constexpr double solidWeight = 0x1p-48;

constexpr int64_t fractionBits = 23, exponentBias = 127;

/// An integer that orders as the magnitude of `x`, with NaN above infinity.
static Scalar getMagnitudeBits(Scalar x) {
  return x.bitsAs(x.getBuilder().getI32Type()) & INT32_MAX;
}

static Scalar isSubnormal(Scalar x) { return (x != 0) & (abs(x) < 0x1p-126); }

/// Whether `tensor` is made of a literal with enough subnormal numbers to show
/// in the time. Only the time depends on the answer.
static bool mayHoldSubnormals(Value tensor) {
  constexpr int64_t tolerated = 4096;
  llvm::SetVector<Operation *> sources;
  sources.insert(tensor.getDefiningOp());
  for (size_t next = 0; next < sources.size(); ++next) {
    if (auto literal = dyn_cast<ConstantOp>(sources[next]);
        literal && countSubnormals(literal.getValue()) * tolerated >
                       literal.getValue().size())
      return true;
    sources[next]->walk([&](Operation *user) {
      for (Value operand : user->getOperands())
        if (isa<nn::TensorType>(operand.getType()) && operand.getDefiningOp())
          sources.insert(operand.getDefiningOp());
    });
  }
  return false;
}

namespace {

/// A `dot` of inputs and constant weights. The loops of its map that the
/// weights use count its features, and the others its rows.
class Product {
public:
  Product(MapOp map, ReduceOp dot, LoadOp weights);

  /// Whether the weights fit a tensor of features by depth, at their own size.
  bool hasPlainWeights() const;
  void rewrite(unsigned &symbolCount);

private:
  /// Scales each feature's weights by a power of two, and its sums back.
  Tensor lift();
  /// A tensor with one int64: 1 if a row of the inputs could make the subnormal
  /// elements of `lifted` count, and else 0.
  Tensor checkInputs(Tensor lifted);

  /// The copy of `factor` for the term `k` of the element at `index`.
  Scalar compute(Value factor, const Index &index, const Index &k);
  Scalar any(ArrayRef<Expr> loops, TensorBuilder::Formula condition);

  MapOp map;
  ReduceOp dot;
  LoadOp weights;
  Value input;
  TensorBuilder b;
  /// Each has the map's rank, with 1 for the loops of the other.
  Shape features, rows, depth;
};

} // namespace

Product::Product(MapOp map, ReduceOp dot, LoadOp weights)
    : map(map), dot(dot), weights(weights),
      input(dot.getYielded()[dot.getYielded()[0] == weights ? 1 : 0]), b(map),
      depth(dot.getExtents()) {
  b.setLoc(dot.getLoc());
  for (auto [loop, extent] : llvm::enumerate(map.getShape())) {
    features.push_back(usesLoop(weights, loop) ? extent : 1);
    rows.push_back(usesLoop(weights, loop) ? 1 : extent);
  }
}

bool Product::hasPlainWeights() const {
  LoadOp load = weights;
  Expr count = product(features) * product(depth);
  return getElementType(load.getSource()).isF32() && !load.getPadding() &&
         load.getVariables().empty() &&
         llvm::none_of(load.getIndices(), std::mem_fn(&Expr::usesSymbols)) &&
         count.getConstant() && count != 0 &&
         isAtMost(product(depth), mostTerms) &&
         isAtMost(count, product(getShape(load.getSource())));
}

Scalar Product::compute(Value factor, const Index &index, const Index &k) {
  IRMapping mapping;
  cloneFormula(b, *map.getBody(), index, mapping);
  cloneFormula(b, *dot.getBody(), join({index, k}), mapping);
  return {b, mapping.lookup(factor)};
}

Scalar Product::any(ArrayRef<Expr> loops, TensorBuilder::Formula condition) {
  return b.reduce(Combiner::Max, loops, [&](const Index &i) {
    return condition(i).to(b.getI32Type());
  }) > 0;
}

Tensor Product::lift() {
  Tensor source = b.tensor(weights.getSource());
  auto read = [&](const Index &index) {
    return source(llvm::map_to_vector(
        weights.getIndices(), [&](const Expr &i) { return i.at(index); }));
  };
  Tensor powers = b.map(features, [&](const Index &f) {
    Scalar largest = b.reduce(Combiner::Max, depth, [&](const Index &k) {
      return getMagnitudeBits(read(join({f, k})));
    });
    return max(liftedExponent + exponentBias - (largest >> fractionBits), 0);
  });
  Tensor lifted = b.map(join({features, depth}), [&](const Index &i) {
    return read(i) *
           powerOfTwo(powers(ArrayRef(i).take_front(features.size())), 0);
  });
  Tensor inverses = b.map(
      features, [&](const Index &f) { return powerOfTwo(-powers(f), 0); });

  Index index = loopIndices(lifted.rank());
  for (auto [i, extent] : llvm::zip_equal(index, lifted.shape()))
    i = extent == 1 ? 0 : i;
  weights.getSourceMutable().assign(lifted.getValue());
  weights.setIndices(index);

  TensorBuilder after(dot->getNextNode());
  after.setLoc(dot.getLoc());
  Scalar sum =
      Scalar(after, dot) *
      after.load(inverses.getValue(), ArrayRef(index).drop_back(depth.size()));
  dot.getResult().replaceAllUsesExcept(sum, sum.getValue().getDefiningOp());
  return lifted;
}

Tensor Product::checkInputs(Tensor lifted) {
  Tensor loses = b.map(features, [&](const Index &f) {
    return any(depth, [&](const Index &k) {
      return isSubnormal(lifted(join({f, k})));
    });
  });
  // Masks of the terms that some feature drops, and of those that are solid in
  // all the features that drop any.
  Tensor dropped = b.map(depth, [&](const Index &k) {
    return -any(features, [&](const Index &f) {
              return isSubnormal(lifted(join({f, k})));
            }).to(b.getI32Type());
  });
  Tensor solid = b.map(depth, [&](const Index &k) {
    return any(features,
               [&](const Index &f) {
                 return loses(f) & (abs(lifted(join({f, k}))) < solidWeight);
               })
               .to(b.getI32Type()) -
           1;
  });

  Tensor doubts = b.map(rows, [&](const Index &row) {
    auto findLargest = [&](Tensor mask) {
      return b.reduce(Combiner::Max, depth, [&](const Index &k) {
        return getMagnitudeBits(compute(input, row, k)) & mask(k);
      });
    };
    Scalar met = findLargest(dropped);
    return ((met >> fractionBits) > 2 * exponentBias) |
           (met - (headroom << fractionBits) > findLargest(solid));
  });
  return b.map(
      {}, [&](const Index &) { return any(rows, doubts).to(b.getI64Type()); });
}

void Product::rewrite(unsigned &symbolCount) {
  Tensor lifted = lift();
  // Where features have inputs of their own, a check costs a second product.
  llvm::SmallBitVector used = getLoopsUsed(input);
  if (llvm::any_of(llvm::seq(features.size()), [&](size_t loop) {
        return features[loop] != 1 && used.test(loop);
      }))
    return;

  SizeSymbol isDoubtful{Atom::Size, symbolCount++, {0, 1}, 0};
  ReadSizeOp::create(b, isDoubtful, checkInputs(lifted).getValue(), 0);
  Tensor flushed = b.map(lifted.shape(), [&](const Index &i) {
    Scalar weight = lifted(i);
    return select(isSubnormal(weight), weight.like(0), weight);
  });
  moveIntoBranch(map, -isDoubtful.getExpr());
  weights.getSourceMutable().assign(flushed.getValue());
}

namespace {

struct AvoidSubnormals : impl::AvoidSubnormalsBase<AvoidSubnormals> {
  void runOnOperation() override {
    if (!target::getMachine(getOperation()).getSlowSubnormals())
      return markAllAnalysesPreserved();
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      DenseSet<Value> constants = findConstants(function);
      unsigned symbolCount = countSymbols(function);
      bool hasChanged = false;
      for (MapOp map : collect<MapOp>(function)) {
        ReduceOp dot = findDot(map);
        if (!dot || constants.contains(map))
          continue;
        for (Value factor : llvm::reverse(dot.getYielded())) {
          auto load = factor.getDefiningOp<LoadOp>();
          if (!load || load->getParentOp() != dot ||
              !constants.contains(load.getSource()))
            continue;
          if (Product found(map, dot, load);
              found.hasPlainWeights() && mayHoldSubnormals(load.getSource())) {
            found.rewrite(symbolCount);
            hasChanged = true;
          }
          break;
        }
      }
      if (hasChanged)
        tidyFunction(function);
    }
  }
};

} // namespace
} // namespace lapidary
