// Weight decay leaves the weights of a dead channel subnormal, and some
// processors take a hundred times as long to multiply such a number. Having the
// processor flush them would change results, so the products are rewritten.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Exp.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Sizes.h"
#include "passes/Passes.h"
#include "passes/optimize/Rereading.h"

namespace lapidary {

#define GEN_PASS_DEF_LIFTTINYWEIGHTS
#define GEN_PASS_DEF_DROPSUBNORMALS
#include "passes/Passes.h.inc"

using namespace nn;

constexpr int64_t fractionBits = 23, exponentBias = 127;

/// The bounds of both rewrites count on this.
constexpr int64_t mostTerms = 1 << 20;

/// An integer that orders as the magnitude of `x`, with NaN above infinity.
static Scalar getMagnitudeBits(Scalar x) {
  return x.bitsAs(x.getBuilder().getI32Type()) & INT32_MAX;
}

static Scalar isSubnormal(Scalar x) { return (x != 0) & (abs(x) < 0x1p-126); }

static Scalar any(TensorBuilder &b, ArrayRef<Expr> loops,
                  TensorBuilder::Formula condition) {
  return b.reduce(Combiner::Max, loops, [&](const Index &i) {
    return condition(i).to(b.getI32Type());
  }) > 0;
}

/// `index`, but with 0 where `shape` has 1.
static Index project(ArrayRef<Expr> index, ArrayRef<Expr> shape) {
  Index projected;
  for (auto [i, extent] : llvm::zip_equal(index, shape))
    projected.push_back(extent == 1 ? 0 : i);
  return projected;
}

/// Whether `tensor` is made of a literal with enough subnormal numbers to show
/// in the time.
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

/// A `dot` of inputs and constant weights, some of which may be subnormal.
struct Product {
  MapOp map;
  ReduceOp dot;
  LoadOp weights;
  Value input;
  /// The map's shape, with 1 for the loops that the weights do not use. Each
  /// place in it has one filter.
  Shape filters;

  ArrayRef<Expr> getDepth() { return dot.getExtents(); }
  /// The weight for the term `k` of `filter`.
  Scalar read(TensorBuilder &b, ArrayRef<Expr> filter, ArrayRef<Expr> k) {
    Index index = join({filter, k});
    return b.load(weights.getSource(),
                  llvm::map_to_vector(weights.getIndices(), [&](const Expr &i) {
                    return i.at(index);
                  }));
  }
};

} // namespace

static std::optional<Product> match(MapOp map,
                                    const DenseSet<Value> &constants) {
  ReduceOp dot = findDot(map);
  if (!dot || constants.contains(map))
    return std::nullopt;
  for (unsigned side : {1, 0}) {
    auto load = dot.getYielded()[side].getDefiningOp<LoadOp>();
    if (!load || load->getParentOp() != dot ||
        !constants.contains(load.getSource()) ||
        !getElementType(load.getSource()).isF32() || load.getPadding() ||
        !load.getVariables().empty() ||
        llvm::any_of(load.getIndices(), std::mem_fn(&Expr::usesSymbols)))
      continue;
    Product found{map, dot, load, dot.getYielded()[1 - side]};
    for (auto [loop, extent] : llvm::enumerate(map.getShape()))
      found.filters.push_back(usesLoop(load, loop) ? extent : 1);
    Expr depth = product(found.getDepth()),
         count = product(found.filters) * depth;
    if (count.getConstant() && count != 0 && isAtMost(depth, mostTerms) &&
        isAtMost(count, product(getShape(load.getSource()))) &&
        mayHoldSubnormals(load.getSource()))
      return found;
  }
  return std::nullopt;
}

static void forEachProduct(func::FuncOp function,
                           function_ref<void(Product &)> rewrite) {
  if (!target::getMachine(function).getSlowSubnormals())
    return;
  DenseSet<Value> constants = findConstants(function);
  bool hasMatched = false;
  for (MapOp map : collect<MapOp>(function))
    if (std::optional<Product> found = match(map, constants)) {
      rewrite(*found);
      hasMatched = true;
    }
  if (hasMatched)
    tidyFunction(function);
}

static void lift(Product &p) {
  // A filter whose largest weight has a lower exponent is lifted to this one,
  // at which no finite inputs overflow its sum.
  constexpr int64_t liftedExponent = -27;
  // Tied embeddings would need a copy.
  if (llvm::any_of(findLoads(skipReshapes(p.weights.getSource())), isGather))
    return;
  TensorBuilder b(p.map);
  b.setLoc(p.dot.getLoc());
  size_t rank = p.filters.size();
  Tensor powers = b.map(p.filters, [&](const Index &f) {
    Scalar largest = b.reduce(Combiner::Max, p.getDepth(), [&](const Index &k) {
      return getMagnitudeBits(p.read(b, f, k));
    });
    return max(liftedExponent + exponentBias - (largest >> fractionBits), 0);
  });
  Tensor lifted = b.map(join({p.filters, p.getDepth()}), [&](ArrayRef<Expr> i) {
    return p.read(b, i.take_front(rank), i.drop_front(rank)) *
           powerOfTwo(powers(i.take_front(rank)), 0);
  });
  Tensor inverses = b.map(
      p.filters, [&](const Index &f) { return powerOfTwo(-powers(f), 0); });

  p.weights.getSourceMutable().assign(lifted.getValue());
  p.weights.setIndices(project(loopIndices(lifted.rank()), lifted.shape()));
  b.setInsertionPointAfter(p.dot);
  Scalar sum =
      Scalar(b, p.dot) * inverses(project(loopIndices(rank), p.filters));
  p.dot.getResult().replaceAllUsesExcept(sum, sum.getValue().getDefiningOp());
}

/// A tensor with one int64: 1 if the subnormal weights could count in some sum,
/// and else 0. The filters along `features` share their inputs.
///
/// A term is *solid* if each of those that has a subnormal weight has 2^-48 or
/// more for it. Where no input of a subnormal weight is over 2^32 times one of
/// a solid term, they come to at most 2^-26 of the sum's magnitudes. Inputs
/// below 2^-95 pass too, since their terms round to 0.
static Value checkInputs(TensorBuilder &b, Product &p,
                         ArrayRef<Expr> features) {
  constexpr double solidWeight = 0x1p-48;
  constexpr int64_t headroom = 32;
  Shape batches, rows;
  for (auto [all, filters, own] :
       llvm::zip_equal(p.map.getShape(), p.filters, features)) {
    batches.push_back(own == 1 ? filters : 1);
    rows.push_back(own == 1 ? all : 1);
  }

  Tensor drops = b.map(p.filters, [&](const Index &f) {
    return any(b, p.getDepth(),
               [&](const Index &k) { return isSubnormal(p.read(b, f, k)); });
  });
  // Has all bits set for the terms in which some weight meets `condition`.
  auto findTerms = [&](function_ref<Scalar(const Index &, Scalar)> condition) {
    return b.map(join({batches, p.getDepth()}), [&](ArrayRef<Expr> i) {
      Scalar isMet = any(b, features, [&](Index f) {
        for (auto [own, batch] : llvm::zip(f, i))
          own += batch;
        return condition(f, p.read(b, f, i.drop_front(f.size())));
      });
      return -isMet.to(b.getI32Type());
    });
  };
  Tensor dropped = findTerms(
      [](const Index &, Scalar weight) { return isSubnormal(weight); });
  Tensor notSolid = findTerms([&](const Index &f, Scalar weight) {
    return drops(f) & (abs(weight) < solidWeight);
  });

  b.setInsertionPoint(p.map);
  Tensor doubts = b.map(rows, [&](const Index &row) {
    auto findLargest = [&](TensorBuilder::Formula mask) {
      return b.reduce(Combiner::Max, p.getDepth(), [&](const Index &k) {
        IRMapping mapping;
        cloneFormula(b, *p.map.getBody(), row, mapping);
        cloneFormula(b, *p.dot.getBody(), join({row, k}), mapping);
        return getMagnitudeBits({b, mapping.lookup(p.input)}) &
               mask(join({project(row, batches), k}));
      });
    };
    Scalar met = findLargest(dropped),
           solid =
               findLargest([&](const Index &i) { return notSolid(i) ^ -1; });
    Scalar isNotFinite = (met >> fractionBits) > 2 * exponentBias;
    return isNotFinite | (met - (headroom << fractionBits) > solid);
  });
  Tensor flag = b.map({}, [&](const Index &) {
    return any(b, rows, doubts).to(b.getI64Type());
  });
  return flag.getValue();
}

static void drop(Product &p, unsigned &symbolCount) {
  Shape features = p.filters;
  llvm::SmallBitVector used = getLoopsUsed(p.input);
  for (auto [loop, extent] : llvm::enumerate(features))
    extent = used.test(loop) ? 1 : extent;
  // The check would take as long as the product.
  if (product(features) == 1)
    return;

  // What is constant stays outside the loops round the product.
  TensorBuilder b(p.weights.getSource().getDefiningOp()->getNextNode());
  b.setLoc(p.dot.getLoc());
  Tensor all = b.tensor(p.weights.getSource());
  Tensor normal = b.map(all.shape(), [&](const Index &i) {
    Scalar weight = all(i);
    return select(isSubnormal(weight), weight.like(0), weight);
  });
  Value flag = checkInputs(b, p, features);
  SizeSymbol isDoubtful{Atom::Size, symbolCount++, {0, 1}, 0};
  ReadSizeOp::create(b, isDoubtful, flag, 0);
  moveIntoBranch(p.map, -isDoubtful.getExpr());
  p.weights.getSourceMutable().assign(normal.getValue());
}

namespace {

struct LiftTinyWeights : impl::LiftTinyWeightsBase<LiftTinyWeights> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      forEachProduct(function, lift);
  }
};

struct DropSubnormals : impl::DropSubnormalsBase<DropSubnormals> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      unsigned symbolCount = countSymbols(function);
      forEachProduct(function, [&](Product &p) { drop(p, symbolCount); });
    }
  }
};

} // namespace
} // namespace lapidary
