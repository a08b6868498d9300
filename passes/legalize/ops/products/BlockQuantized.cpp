// ONNX Runtime's operators on weights of a few bits, with a scale for each
// block. Each dequantizes a weight in the formula that uses it: a tensor of the
// dequantized weights would be folded, and be several times their size.

#include "dialects/nn/ByteBlocks.h"
#include "dialects/nn/Codes.h"
#include "dialects/onnx/ContribOps.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/flow/Branch.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/movement/Gathers.h"
#include "passes/legalize/ops/products/Products.h"

namespace lapidary {
namespace {

/// Unsigned numbers that share bytes along a tensor's last axis, the first in
/// the low bits.
class Packing {
public:
  Packing(Node &n, int64_t bits) : n(n), bits(bits) {
    if (!llvm::is_contained({2, 4, 8}, bits))
      throw Rejection(
          llvm::formatv("'bits' is {0}, but must be 2, 4 or 8", bits),
          "quantize the model to one of those widths");
  }

  int64_t countPerByte() const { return 8 / bits; }
  int64_t getDefaultZeroPoint() const { return int64_t{1} << (bits - 1); }

  /// The number in `slot` of `byte`, as an int32.
  Scalar extract(Scalar byte, const Expr &slot) const {
    return nn::extractCode(n, byte, slot, bits);
  }
  /// The number at an index of the unpacked tensor.
  Scalar read(Tensor bytes, Index at) const {
    Expr slot = mod(at.back(), countPerByte(), n.getExtents());
    at.back() = floorDiv(at.back(), countPerByte(), n.getExtents());
    return extract(bytes(at), slot);
  }
  /// The shape of the bytes that hold numbers of `shape`.
  Shape pack(Shape shape) const {
    shape.back() = ceilDiv(shape.back(), countPerByte());
    return shape;
  }

private:
  Node &n;
  int64_t bits;
};

} // namespace

/// `x` in `shape`. Older models give these inputs flattened.
static Tensor unflatten(Node &n, Tensor x, ArrayRef<Expr> shape,
                        StringRef name) {
  n.requireEqual(x.count(), product(shape),
                 "'" + name + "' has another length than the attributes give");
  return n.reshape(x, shape);
}

/// The zero points of MatMulNBits, one for each element of `shape`.
static std::optional<Tensor> getZeroPoints(Node &n, Value input,
                                           const Packing &packing,
                                           const Shape &shape) {
  std::optional<Tensor> given = n.optionalInput(input);
  if (!given)
    return std::nullopt;
  Type element = given->getElementType();
  if (isa<FloatType>(element))
    return unflatten(n, *given, shape, "zero_points");
  Tensor bytes = unflatten(n, *given, packing.pack(shape), "zero_points");
  return n.map(shape, element, [&](const Index &i) {
    return packing.read(bytes, i).to(element);
  });
}

static Tensor multiplyBlocks(Node &n, onnx::MsMatMulNBitsOp op, Tensor a,
                             ArrayRef<Expr> shape) {
  Packing packing(n, op.getBits());
  int64_t depth = op.getK(), columns = op.getN();
  int64_t blockSize = requireAtLeast(n, "block_size", op.getBlockSize(), 1);
  Expr blocks = ceilDiv(depth, blockSize);
  Expr bytes = requireQuotient(n, blockSize, packing.countPerByte(),
                               "'block_size' does not fill whole bytes");

  Tensor b = unflatten(n, n.input(op.getB()), {columns, blocks, bytes}, "B");
  Tensor scales =
      unflatten(n, n.input(op.getScales()), {columns, blocks}, "scales");
  std::optional<Tensor> zeroPoints =
      getZeroPoints(n, op.getZeroPoints(), packing, {columns, blocks});
  // This gives the block whose scale each weight of a column has.
  std::optional<Tensor> groups = n.optionalInput(op.getGIdx());
  if (groups) {
    n.requireRank(*groups, 1, 1, "g_idx");
    n.require(groups->dim(0) - depth, "'g_idx' is shorter than 'K'",
              groups->dim(0), depth);
  }

  bool hasFloatZeros =
      zeroPoints && isa<FloatType>(zeroPoints->getElementType());
  constexpr int64_t levelOfBytes = 4;
  std::optional<nn::ByteBlocks> rounded;
  if (op.getAccuracyLevel() == levelOfBytes && !groups && !hasFloatZeros)
    rounded = nn::roundToByteBlocks(n, a, blocks, blockSize);

  // With a loop for each level of the packing, no index needs a division.
  Shape loops = {blocks, bytes, packing.countPerByte()};
  return n.map(shape, [&](const Index &i) {
    auto activation = [&](const Index &k) {
      Index at = i;
      if (rounded) {
        at.back() = k[0];
        return rounded->read(at, k[1] * packing.countPerByte() + k[2]);
      }
      at.back() = linearize(k, loops);
      return a.padded(at, at.size() - 1,
                      Scalar::constant(n, n.getF32Type(), 0));
    };
    auto weight = [&](const Index &k) {
      Scalar q = packing.extract(b({i.back(), k[0], k[1]}), k[2]);
      if (hasFloatZeros)
        q = q.to(n.getF32Type());
      Index block = {i.back(), k[0]};
      if (groups)
        block.back() = n.checkedIndex(
            (*groups)(min(linearize(k, loops), depth - 1, n.getExtents())),
            blocks);
      Scalar zero = zeroPoints ? (*zeroPoints)(block).to(q.getType())
                               : q.like(packing.getDefaultZeroPoint());
      Scalar steps = (q - zero).to(n.getF32Type());
      return steps * scales(block);
    };
    return n.dot(loops, activation, weight);
  });
}

static Tensor lowerMatMulNBits(Node &n, onnx::MsMatMulNBitsOp op) {
  if (op.getWeightPrepacked() != 0)
    throw Rejection(
        "the weights are packed for one of ONNX Runtime's CUDA kernels",
        "export the model with weight_prepacked=0");
  Tensor a = n.input(op.getA());
  n.requireRank(a, 1, INT64_MAX, "A");
  n.requireEqual(a.dim(-1), requireAtLeast(n, "K", op.getK(), 1),
                 "the last size of 'A' is not 'K'");
  Shape shape(a.shape());
  shape.back() = requireAtLeast(n, "N", op.getN(), 1);
  // Empty weights stand for a projection that is left out.
  Results y = branch(
      n, isEqual(n.input(op.getB()).count(), 0),
      [&] { return Results{n.zeros(shape, n.getF32Type())}; },
      [&] { return Results{multiplyBlocks(n, op, a, shape)}; });
  return addBias(n, y.front(), n.optionalInput(op.getBias()), "bias");
}

/// Like `gather` of float32 values, but an index out of range gives zeros.
static Tensor gatherOrZero(Node &n, ArrayRef<Expr> source, Tensor indices,
                           int64_t axis, TensorBuilder::Formula read) {
  auto isInRange = [&](Scalar given) {
    Scalar index = given.to(n.getI64Type()), size = n.scalar(source[axis]);
    return (index >= -size) & (index < size);
  };
  Tensor safe = n.map(indices.shape(), [&](const Index &i) {
    Scalar index = indices(i);
    return select(isInRange(index), index, index.like(0));
  });
  Tensor y = gather(n, source, n.getF32Type(), safe, axis, read);
  return n.map(y.shape(), [&](ArrayRef<Expr> i) {
    Scalar value = y(i);
    return select(isInRange(indices(i.slice(axis, indices.rank()))), value,
                  value.like(0));
  });
}

/// Narrow floats have no zero point, and may share a scale along any axis.
static Tensor gatherFloats(Node &n, onnx::MsGatherBlockQuantizedOp op,
                           Tensor data, int64_t axis, int64_t blocked) {
  if (n.optionalInput(op.getZeroPoints()))
    n.reject("'zero_points' is given, but 'data' is of a float type");
  // A block of 0 stands for the whole axis.
  int64_t blockSize = requireAtLeast(n, "block_size", op.getBlockSize(), 0);
  Shape blocks(data.shape());
  blocks[blocked] = blockSize == 0 ? 1 : ceilDiv(blocks[blocked], blockSize);
  Tensor scales = n.input(op.getScales());
  n.requireRank(scales, data.rank(), data.rank(), "scales");
  n.requireEqual(scales.dim(blocked), blocks[blocked],
                 "'scales' has not one scale for each block");
  n.requireBroadcast(scales, blocks, "scales");
  return gatherOrZero(
      n, data.shape(), n.input(op.getIndices()), axis, [&](const Index &at) {
        Index block = at;
        block[blocked] = blockSize == 0
                             ? 0
                             : floorDiv(at[blocked], blockSize, n.getExtents());
        return data(at) * n.broadcastLoad(scales, block);
      });
}

static Tensor lowerGather(Node &n, onnx::MsGatherBlockQuantizedOp op) {
  Tensor data = n.input(op.getData()), indices = n.input(op.getIndices());
  int64_t axis = n.axis(op.getGatherAxis(), data.rank());
  int64_t blocked = n.axis(op.getQuantizeAxis(), data.rank());
  if (isa<FloatType>(data.getElementType()))
    return gatherFloats(n, op, data, axis, blocked);
  int64_t blockSize = requireAtLeast(n, "block_size", op.getBlockSize(), 1);

  // A tensor of a 4-bit type has its numbers as elements; uint8 packs them.
  std::optional<Packing> packing;
  Shape whole(data.shape());
  if (data.getElementType().isInteger(8)) {
    packing.emplace(n, op.getBits());
    whole.back() *= packing->countPerByte();
  }
  auto read = [&](Tensor x, const Index &at) {
    return packing ? packing->read(x, at) : x(at).to(n.getI32Type());
  };

  Shape blocks = whole;
  blocks[blocked] = ceilDiv(whole[blocked], blockSize);
  Tensor scales = requireShape(n, n.input(op.getScales()), blocks, "scales");
  std::optional<Tensor> zeroPoints = n.optionalInput(op.getZeroPoints());
  if (zeroPoints)
    zeroPoints =
        requireShape(n, *zeroPoints, packing ? packing->pack(blocks) : blocks,
                     "zero_points");

  return gatherOrZero(n, whole, indices, axis, [&](const Index &at) {
    Index block = at;
    block[blocked] = floorDiv(at[blocked], blockSize, n.getExtents());
    Scalar q = read(data, at);
    if (zeroPoints)
      q = q - read(*zeroPoints, block);
    else if (packing)
      q = q - packing->getDefaultZeroPoint();
    return q.to(n.getF32Type()) * scales(block);
  });
}

void addBlockQuantized(Registry &ops) {
  ops.add<onnx::MsMatMulNBitsOp>(lowerMatMulNBits)
      .condition("`bits` is 2, 4 or 8, and `weight_prepacked` is 0. With "
                 "`accuracy_level` 4, `A` is [rounded to "
                 "bytes](numerics.md#narrow-weights).");
  ops.add<onnx::MsGatherBlockQuantizedOp>(lowerGather)
      .condition("With uint8 data, `bits` is 2, 4 or 8.");
}

} // namespace lapidary
