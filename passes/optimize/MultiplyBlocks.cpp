// Where both factors of a `dot` are codes with a scale for each block, the
// scales and the zero point leave the block's sum:
//
//   sum(a * sa * (w - z) * sw) = (sum(a * w) - z * sum(a)) * sw * sa
//
// An instruction multiplies a word of four bytes of each factor. One shift and
// one mask take the same slot from each byte of a word of weights, so the codes
// are reordered for those to be four neighbours.

#include "dialects/nn/Codes.h"
#include "dialects/nn/Formula.h"
#include "passes/Passes.h"
#include "passes/optimize/Contiguous.h"
#include "passes/optimize/TiedWeights.h"

#include "mlir/IR/Matchers.h"

namespace lapidary {

#define GEN_PASS_DEF_MULTIPLYBLOCKS
#include "passes/Passes.h.inc"

using namespace nn;

constexpr int64_t wordBytes = 4;

namespace {

/// A `dot` over blocks, their bytes of weights, and the slots of a byte.
struct BlockProduct {
  static std::optional<BlockProduct> match(MapOp map);

  unsigned getByteLoop() const { return map.getShape().size() + 1; }
  int64_t countSlots() const { return 8 / weights.bits; }
  bool variesInBlock(Value value) const {
    return llvm::any_of(getLoopsUsed(value).set_bits(),
                        [&](unsigned loop) { return loop >= getByteLoop(); });
  }
  /// Where in its tensor, taken as flat, a block of weights starts.
  Expr locateBlock() const {
    return linearize(weights.load.getIndices(),
                     getShape(weights.load.getSource())) -
           Expr::loop(getByteLoop());
  }

  mutable MapOp map;
  mutable ReduceOp dot;
  StoredCode activations, weights;
  Value activationScale, weightScale, zeroPoint;
  /// The dimension of the activations that is one block.
  size_t axis;
};

class MultiplyBlocks : public impl::MultiplyBlocksBase<MultiplyBlocks> {
public:
  void runOnOperation() override;

private:
  void rewrite(const BlockProduct &product, bool makesSigned);
  Value reorder(const BlockProduct &product, bool makesSigned);
  Value sumBlocks(const BlockProduct &product, int64_t factor);

  DenseSet<Value> constants;
  /// By the activations, the factor, and the block that has them.
  DenseMap<std::tuple<Value, int64_t, Block *>, Value> sums;
};

} // namespace

std::optional<BlockProduct> BlockProduct::match(MapOp map) {
  using matchers::m_Any;
  BlockProduct found{map, findDot(map)};
  std::optional<unsigned> column = getColumnLoop(map);
  Value a, w;
  if (!found.dot || !column || found.dot.getExtents().size() != 3 ||
      !matchPattern(found.dot.getYielded()[0],
                    m_Op<arith::MulFOp>(m_Op<arith::SIToFPOp>(m_Any(&a)),
                                        m_Any(&found.activationScale))) ||
      !matchPattern(
          found.dot.getYielded()[1],
          m_Op<arith::MulFOp>(m_Op<arith::SIToFPOp>(m_Op<arith::SubIOp>(
                                  m_Any(&w), m_Any(&found.zeroPoint))),
                              m_Any(&found.weightScale))))
    return std::nullopt;
  auto activations = StoredCode::match(a), weights = StoredCode::match(w);
  if (!activations || !weights || activations->isUnsigned ||
      !weights->isUnsigned || usesLoop(activations->load, *column) ||
      !usesLoop(weights->load, *column))
    return std::nullopt;
  found.activations = *activations;
  found.weights = *weights;

  unsigned byte = found.getByteLoop();
  Expr bytes = found.dot.getExtents()[1], slots = found.dot.getExtents()[2];
  Expr slot = slots == 1 ? 0 : Expr::loop(byte + 1),
       start = found.locateBlock();
  ArrayRef<Expr> indices = activations->load.getIndices();
  found.axis =
      llvm::find(indices, Expr::loop(byte) * slots + slot) - indices.begin();
  bool isRegular =
      slots == found.countSlots() && weights->shift == slot * weights->bits &&
      bytes.getConstant() && mod(bytes, wordBytes) == 0 &&
      mod(start, wordBytes) == 0 && !start.usesLoop(byte) &&
      !start.usesLoop(byte + 1) && found.axis < indices.size() &&
      getShape(activations->load.getSource())[found.axis] == bytes * slots &&
      llvm::none_of(
          ValueRange{found.activationScale, found.weightScale, found.zeroPoint},
          [&](Value value) { return found.variesInBlock(value); });
  return isRegular ? std::optional(found) : std::nullopt;
}

/// The weights in words, where byte `g` has the codes `g`, `g + 4`... of its
/// word.
Value MultiplyBlocks::reorder(const BlockProduct &product, bool makesSigned) {
  int64_t bits = product.weights.bits, slots = product.countSlots();
  int64_t flip = makesSigned ? 0x80 : 0;
  TensorBuilder b(product.map);
  b.setLoc(product.dot.getLoc());
  Tensor given = b.tensor(product.weights.load.getSource());
  Shape shape = {floorDiv(given.count(), wordBytes), wordBytes};
  given = b.reshape(given, shape);
  auto interleave = [&](const Index &i) {
    return flip ^ joinCodes(bits, [&](int64_t slot) {
             Expr k = slot * wordBytes + i[1];
             Scalar byte = given({i[0], floorDiv(k, slots)});
             return extractCode(b, byte, mod(k, slots), bits);
           });
  };
  Value reordered = b.map(shape, interleave).getValue();
  auto restore = [&](TensorBuilder &at, const Index &i) {
    return flip ^ joinCodes(bits, [&](int64_t slot) {
             Expr k = i[1] * slots + slot;
             Scalar byte = at.load(reordered, {i[0], mod(k, wordBytes)});
             return extractCode(at, byte, floorDiv(k, wordBytes), bits);
           });
  };
  if (constants.contains(product.weights.load.getSource()))
    redirectGathers(given.getValue(), reordered, shape, restore);
  return reordered;
}

/// `factor` times the sum of each block of the activations.
Value MultiplyBlocks::sumBlocks(const BlockProduct &product, int64_t factor) {
  TensorBuilder b(product.map);
  b.setLoc(product.dot.getLoc());
  Tensor codes = b.tensor(product.activations.load.getSource());
  Value &known = sums[{codes.getValue(), factor, b.getBlock()}];
  if (known)
    return known;
  Shape shape(codes.shape());
  Expr length = std::exchange(shape[product.axis], 1);
  Tensor totals = b.map(shape, [&](Index i) {
    auto code = [&](const Index &k) {
      i[product.axis] = k[0];
      return codes(i).to(b.getI32Type());
    };
    return b.sum(length, code) * factor;
  });
  return known = totals.getValue();
}

void MultiplyBlocks::rewrite(const BlockProduct &product, bool makesSigned) {
  ReduceOp dot = product.dot;
  int64_t slots = product.countSlots(), lowered = makesSigned ? 0x80 : 0;
  Value weights = reorder(product, makesSigned);
  Expr firstWord = floorDiv(product.locateBlock(), wordBytes);
  Shape loops = {floorDiv(dot.getExtents()[1], wordBytes), slots, wordBytes};
  Index k = loopIndices(loops.size(), product.getByteLoop());
  for (auto [i, extent] : llvm::zip_equal(k, loops))
    i = extent == 1 ? 0 : i;
  SmallVector<Operation *> replaced;
  for (Operation &op : dot.getBody()->without_terminator())
    if (product.variesInBlock(op.getResult(0)))
      replaced.push_back(&op);
  dot.setExtents(Shape{dot.getExtents().front()});

  Operation *yield = dot.getBody()->getTerminator();
  TensorBuilder b(yield);
  Type word = b.getI32Type();
  auto block = cast<ReduceOp>(b.cloneWithoutRegions(*dot));
  block.setExtents(loops);
  block.getResult().setType(word);
  b.createBlock(&block.getRegion());
  Index at(product.activations.load.getIndices());
  at[product.axis] = linearize(k, loops);
  Scalar code = b.load(product.activations.load.getSource(), at);
  Scalar byte = b.load(weights, {firstWord + k[0], k[2]});
  Value lhs = code.to(word);
  Value rhs = makesSigned ? byte.to(b.getI8Type()).to(word)
                          : extractCode(b, byte, k[1], product.weights.bits);
  YieldOp::create(b, ValueRange{lhs, rhs});
  if (auto load = code.getValue().getDefiningOp<LoadOp>())
    makeContiguous(product.map, load, product.getByteLoop() + 2);

  b.setInsertionPoint(yield);
  at[product.axis] = 0;
  Scalar sum(b, block);
  if (APInt zero; !matchPattern(product.zeroPoint, m_ConstantInt(&zero))) {
    Scalar offset = Scalar(b, product.zeroPoint) - lowered;
    sum = sum + offset * b.load(sumBlocks(product, -1), at);
  } else if (int64_t factor = lowered - zero.getSExtValue(); factor != 0) {
    sum = sum + b.load(sumBlocks(product, factor), at);
  }
  Value scaled = sum.to(dot.getType()) * Scalar(b, product.weightScale);
  yield->setOperands({product.activationScale, scaled});
  for (Operation *op : llvm::reverse(replaced))
    op->erase();
}

void MultiplyBlocks::runOnOperation() {
  Builder b(getOperation());
  auto rows = target::getMachine(getOperation()).getDots(b.getI32Type());
  const auto *row = llvm::find_if(rows, [&](target::DotAttr candidate) {
    return candidate.getGroup() == wordBytes &&
           candidate.getRhs() == b.getI8Type();
  });
  if (row == rows.end())
    return markAllAnalysesPreserved();
  for (auto function : getOperation().getOps<func::FuncOp>()) {
    constants = findConstants(function);
    sums.clear();
    // The activations are signed, so the weights take the row's other type.
    for (MapOp map : collect<MapOp>(function))
      if (std::optional<BlockProduct> product = BlockProduct::match(map))
        rewrite(*product, !product->weights.fits(row->getLhs()));
    tidyFunction(function);
  }
}

} // namespace lapidary
