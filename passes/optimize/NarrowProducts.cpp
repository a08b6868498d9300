// Legalization multiplies quantized operands as the spec does, less their zero
// points. Instructions take the bytes themselves, so this pass rewrites
//
//   sum((a - za) * (w - zw)) = sum(a * w) - za * sum(w) - zw * sum(a - za)
//
// which is exact, since int32 wraps. Adding 128 to both a byte and its zero
// point gives the byte whichever signedness the machine's row takes.

#include "dialects/nn/Factor.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Locate.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"
#include "passes/optimize/ByteRow.h"
#include "passes/shapes/Evaluator.h"

#include "mlir/IR/Matchers.h"

namespace lapidary {

#define GEN_PASS_DEF_NARROWPRODUCTS
#include "passes/Passes.h.inc"

using namespace nn;

namespace {

/// A factor of a `dot` that is a byte, less a zero point.
struct Codes {
  static std::optional<Codes> match(Value factor);

  /// The factor's load, which says where the bytes are read.
  mutable LoadOp load;
  Value bytes;
  /// A value in the formula of what `load` reads, or null for 0.
  Value zeroPoint;
};

/// The same factor in the bytes of a row.
struct Factor {
  /// The byte that `load` reads at `index`, with the zero point for padding.
  Scalar read(TensorBuilder &b, const Index &index) const;
  Scalar readZeroPoint(TensorBuilder &b, const Index &index) const;

  Index indices, guards;
  Tensor bytes;
  /// It has only `zeroPointDims` of the dimensions of the bytes.
  std::optional<Tensor> zeroPoint;
  SmallVector<unsigned> zeroPointDims;
  bool hasConstantZeroPoint = false;
};

class NarrowProducts : public impl::NarrowProductsBase<NarrowProducts> {
public:
  void runOnOperation() override;

private:
  void narrow(MapOp map, ReduceOp dot);
  Factor recode(TensorBuilder &b, const Codes &codes, Type type);

  ByteRow row;
  /// Bytes in the other signedness, by the block that has them.
  DenseMap<std::pair<Value, Block *>, Value> flipped;
};

} // namespace

/// Whether `value`, an int32, is in the range of the byte type `type`.
static bool isByte(Value value, Type type) {
  bool isUnsigned = type.isUnsignedInteger();
  if (APInt known; matchPattern(value, m_ConstantInt(&known)))
    return isUnsigned ? known.isIntN(8) : known.isSignedIntN(8);
  Operation *op = value.getDefiningOp();
  return (isUnsigned ? isa<arith::ExtUIOp>(op) : isa<arith::ExtSIOp>(op)) &&
         op->getOperand(0).getType().isInteger(8);
}

std::optional<Codes> Codes::match(Value factor) {
  std::optional<StoredFactor> stored = StoredFactor::match(factor);
  if (!stored || (stored->load.getPadding() &&
                  !matchPattern(stored->load.getPadding(), m_Zero())))
    return std::nullopt;
  Value source = stored->load.getSource();
  if (stored->type.isInteger(8) && stored->type == getElementType(source))
    return Codes{stored->load, source};

  auto centred = source.getDefiningOp<MapOp>();
  if (!centred ||
      !(stored->type.isSignlessInteger(16) || stored->type.isInteger(32)))
    return std::nullopt;
  Value value = centred.getYielded();
  if (auto narrowed = value.getDefiningOp<arith::TruncIOp>())
    value = narrowed.getIn();
  auto difference = value.getDefiningOp<arith::SubIOp>();
  auto code =
      difference ? StoredFactor::match(difference.getLhs()) : std::nullopt;
  if (!code || !code->type.isInteger(8) || code->load.getPadding() ||
      code->type != getElementType(code->load.getSource()) ||
      getShape(code->load.getSource()) != centred.getShape() ||
      !isByte(difference.getRhs(), code->type))
    return std::nullopt;

  // The bytes must lie as their differences do, and one zero point must serve a
  // whole sum and its padding.
  llvm::SmallBitVector varies = getLoopsUsed(difference.getRhs());
  size_t first = getOwnExtents(getFormulaOwner(stored->load)).size(),
         loops = getLoopExtents(stored->load).size();
  for (auto [dim, size] : llvm::enumerate(centred.getShape())) {
    auto isSummed = [&](size_t loop) {
      return stored->load.getIndices()[dim].usesLoop(loop);
    };
    if (code->load.getIndices()[dim] != (size == 1 ? 0 : Expr::loop(dim)) ||
        (varies.test(dim) && (stored->load.getPadding() ||
                              llvm::any_of(llvm::seq(first, loops), isSummed))))
      return std::nullopt;
  }
  return Codes{stored->load, code->load.getSource(), difference.getRhs()};
}

Scalar Factor::read(TensorBuilder &b, const Index &index) const {
  Value padding;
  if (!guards.empty())
    padding = zeroPoint ? (*zeroPoint)({})
                        : Scalar::integer(b, bytes.getElementType(), 0);
  return b
      .load(bytes.getValue(), locate(indices, index), locate(guards, index),
            padding)
      .to(b.getI32Type());
}

Scalar Factor::readZeroPoint(TensorBuilder &b, const Index &index) const {
  Index at;
  for (unsigned dim : zeroPointDims)
    at.push_back(indices[dim].at(index));
  return (*zeroPoint)(at).to(b.getI32Type());
}

static bool isKnownZero(Evaluator &evaluator, Tensor x) {
  // A zero point has at most one value for each row or column.
  constexpr int64_t mostExamined = 1 << 16;
  std::optional<int64_t> count = x.count().getConstant();
  return count && *count <= mostExamined &&
         llvm::all_of(llvm::seq(*count), [&](int64_t i) {
           return evaluator.getElement(x.getValue(), i).expr == Expr(0);
         });
}

Factor NarrowProducts::recode(TensorBuilder &b, const Codes &codes, Type type) {
  Factor factor{Index(codes.load.getIndices()), Index(codes.load.getGuards()),
                b.tensor(codes.bytes)};
  bool flips = factor.bytes.getElementType() != type;
  if (flips) {
    Value &other = flipped[{codes.bytes, b.getBlock()}];
    if (!other)
      other = b.map(factor.bytes.shape(), type, [&](const Index &i) {
                 return (factor.bytes(i) ^ 0x80).to(type);
               }).getValue();
    factor.bytes = b.tensor(other);
  }
  if (!flips && !codes.zeroPoint)
    return factor;

  Shape shape;
  if (codes.zeroPoint) {
    llvm::SmallBitVector varies = getLoopsUsed(codes.zeroPoint);
    for (unsigned dim : varies.set_bits()) {
      factor.zeroPointDims.push_back(dim);
      shape.push_back(factor.bytes.dim(dim));
    }
  }
  Tensor zeroPoint = b.map(shape, type, [&](const Index &i) {
    if (!codes.zeroPoint)
      return Scalar::integer(b, b.getI32Type(), 0x80).to(type);
    Index at(factor.bytes.rank());
    for (auto [dim, k] : llvm::zip_equal(factor.zeroPointDims, i))
      at[dim] = k;
    IRMapping mapping;
    cloneFormula(b, *codes.zeroPoint.getDefiningOp()->getBlock(), at, mapping);
    Scalar given(b, mapping.lookup(codes.zeroPoint));
    return (flips ? given ^ 0x80 : given).to(type);
  });
  tidyFormula(zeroPoint.getValue().getDefiningOp());
  Evaluator evaluator;
  if (isKnownZero(evaluator, zeroPoint))
    return factor;
  factor.zeroPoint = zeroPoint;
  factor.hasConstantZeroPoint =
      shape.empty() && evaluator.getElement(zeroPoint.getValue(), 0).constant;
  return factor;
}

/// `index` with 0 along the dimensions of size 1 of `sums`.
static Index broadcast(Tensor sums, Index index) {
  for (auto [i, size] : llvm::zip_equal(index, sums.shape()))
    i = size == 1 ? 0 : i;
  return index;
}

/// The sums of `term` over the loops of the `dot` that `load` is in. They have
/// a size of 1 along the loops of its map that `load` does not use.
static Tensor sumOverDot(TensorBuilder &b, LoadOp load,
                         TensorBuilder::Formula term) {
  Shape shape(getOwnExtents(getFormulaOwner(load)));
  for (auto [loop, size] : llvm::enumerate(shape))
    size = usesLoop(load, loop) ? size : 1;
  return b.map(shape, [&](const Index &i) {
    return b.sum(cast<ReduceOp>(load->getParentOp()).getExtents(),
                 [&](const Index &k) { return term(join({i, k})); });
  });
}

void NarrowProducts::narrow(MapOp map, ReduceOp dot) {
  auto left = Codes::match(dot.getYielded()[0]),
       right = Codes::match(dot.getYielded()[1]);
  if (!left || !right || right->load.getPadding())
    return;
  TensorBuilder b(map);
  Factor a = recode(b, *left, row.lhs), w = recode(b, *right, row.rhs);
  // In a depthwise product, each sum of `a` would serve one column.
  std::optional<unsigned> column = getColumnLoop(map);
  bool isDepthwise = !column || usesLoop(left->load, *column);
  if (isDepthwise && w.zeroPoint)
    return;

  std::optional<Tensor> sumsOfW, sumsOfA;
  if (a.zeroPoint)
    sumsOfW = sumOverDot(b, right->load, [&](const Index &index) {
      Scalar weight = w.read(b, index);
      return a.hasConstantZeroPoint ? weight * a.readZeroPoint(b, index)
                                    : weight;
    });
  if (w.zeroPoint)
    sumsOfA = sumOverDot(b, left->load, [&](const Index &index) {
      Scalar code = a.read(b, index);
      return a.zeroPoint ? code - a.readZeroPoint(b, index) : code;
    });

  Tensor sums = b.map(map.getShape(), [&](const Index &i) {
    Scalar sum = b.dot(
        dot.getExtents(),
        [&](const Index &k) { return a.read(b, join({i, k})); },
        [&](const Index &k) { return w.read(b, join({i, k})); });
    if (sumsOfW) {
      Scalar excess = (*sumsOfW)(broadcast(*sumsOfW, i));
      sum = sum -
            (a.hasConstantZeroPoint ? excess : a.readZeroPoint(b, i) * excess);
    }
    if (sumsOfA)
      sum = sum - w.readZeroPoint(b, i) * (*sumsOfA)(broadcast(*sumsOfA, i));
    return sum;
  });
  b.setInsertionPoint(dot);
  Value site = sums(broadcast(sums, loopIndices(sums.rank())));
  dot.replaceAllUsesWith(site);
  inlineLoad(sums.getValue().getDefiningOp<MapOp>(),
             site.getDefiningOp<LoadOp>(), dot);
}

void NarrowProducts::runOnOperation() {
  row = findByteRow(getOperation());
  for (auto function : getOperation().getOps<func::FuncOp>()) {
    flipped.clear();
    bool hasIntegers = false;
    for (MapOp map : collect<MapOp>(function)) {
      if (ReduceOp dot = findDot(map);
          dot && dot.getType().isInteger(32) && !dot.getExtents().empty()) {
        narrow(map, dot);
        hasIntegers = true;
      }
    }
    if (hasIntegers)
      tidyFunction(function);
  }
}

} // namespace lapidary
