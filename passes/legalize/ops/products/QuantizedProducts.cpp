// The operators that multiply quantized operands, and those of floats whose
// operands are dequantized for them.

#include "dialects/onnx/ContribOps.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/products/ExactSums.h"
#include "passes/legalize/ops/quantization/Quantization.h"

#include "mlir/IR/TypeUtilities.h"

namespace lapidary {

static Tensor multiplyScales(Node &n, Tensor lhs, Tensor rhs) {
  return n.elementwise({lhs, rhs},
                       [](ArrayRef<Scalar> x) { return x[0] * x[1]; });
}

/// `scale` without its axis `depth`, if `other` is a vector: the product has no
/// axis in that place.
static Tensor fitToProduct(Node &n, Tensor scale, int64_t depth, Tensor other) {
  if (other.rank() > 1 || scale.rank() < 2 || scale.dim(depth) != 1)
    return scale;
  Shape shape(scale.shape());
  shape.erase(shape.end() + depth);
  return n.reshape(scale, shape);
}

QuantizedProduct::QuantizedProduct(Node &n, Tensor a, const Quantization &ofA,
                                   Tensor b, const Quantization &ofB)
    : sums(sumProducts(n, {a, ofA.zeroPoint}, {b, ofB.zeroPoint})),
      scale(multiplyScales(n, fitToProduct(n, ofA.scale, -1, b),
                           fitToProduct(n, ofB.scale, -2, a))) {}

static Tensor lowerMatMulInteger(Node &n, onnx::MatMulIntegerOp op) {
  Tensor a = n.input(op.getA()), b = n.input(op.getB());
  auto zeroOfA = getZeroPoint(n, op.getAZeroPoint(), perRow(n, a));
  auto zeroOfB = getZeroPoint(n, op.getBZeroPoint(), perColumn(n, b));
  return sumProducts(n, {a, zeroOfA}, {b, zeroOfB});
}

static Tensor lowerQLinearMatMul(Node &n, onnx::QLinearMatMulOp op) {
  Tensor a = n.input(op.getA()), b = n.input(op.getB());
  auto ofA =
      Quantization::of(n, op.getAScale(), op.getAZeroPoint(), perRow(n, a));
  auto ofB =
      Quantization::of(n, op.getBScale(), op.getBZeroPoint(), perColumn(n, b));
  QuantizedProduct product(n, a, ofA, b, ofB);
  return requantize(n, product.sums, product.scale,
                    Quantization::of(n, op.getYScale(), op.getYZeroPoint()),
                    n.getDeclaredType());
}

template <typename OpT>
static Tensor sumWindows(Node &n, OpT op, Tensor x,
                         std::optional<Tensor> bias) {
  Tensor w = n.input(op.getW());
  auto zeroOfX = getZeroPoint(n, op.getXZeroPoint(), perTensor(n));
  auto zeroOfW = getZeroPoint(n, op.getWZeroPoint(), perAxis(n, w, 0));
  return sumWindows(n, {x, zeroOfX}, {w, zeroOfW}, bias,
                    ConvAttributes::of(op));
}

template <typename OpT>
static Tensor convolveQuantized(Node &n, OpT op, Tensor x) {
  Tensor sums = sumWindows(n, op, x, n.optionalInput(op.getB()));
  Tensor ofX = n.single(n.input(op.getXScale()), "x_scale");
  Tensor ofW = perAxis(n, sums, 1)(n.input(op.getWScale()), "w_scale");
  return requantize(n, sums, multiplyScales(n, ofX, ofW),
                    Quantization::of(n, op.getYScale(), op.getYZeroPoint(),
                                     perAxis(n, sums, 1)),
                    n.getDeclaredType());
}

/// The node that gives `value` in float32 from bytes, with one scale for all of
/// them or one for each index along `axis`; or null.
static onnx::DequantizeLinearOp findDequantizer(Node &n, Value value,
                                                std::optional<int64_t> axis) {
  auto op = value.getDefiningOp<onnx::DequantizeLinearOp>();
  if (!op || op.getBlockSize() != 0 || !getElementTypeOrSelf(value).isF32())
    return {};
  Tensor x = n.input(op.getX()), scale = n.input(op.getXScale());
  std::optional<Tensor> zeroPoint = n.optionalInput(op.getXZeroPoint());
  if (!x.getElementType().isInteger(8) || !scale.getElementType().isF32() ||
      x.rank() < 2)
    return {};
  bool isUniform =
      scale.count() == 1 && (!zeroPoint || zeroPoint->count() == 1);
  return isUniform || (axis && n.axis(*axis, x.rank()) ==
                                   n.axis(op.getAxis(), x.rank()))
             ? op
             : nullptr;
}

/// Whether a sum of `depth` products of centred bytes is sure to fit in int32.
static bool cannotOverflow(const Expr &depth) {
  return isAtMost(depth, INT32_MAX / (UINT8_MAX * UINT8_MAX));
}

std::optional<Tensor> convolveDequantized(Node &n, Value x, Value w,
                                          const ConvAttributes &given) {
  auto ofX = findDequantizer(n, x, std::nullopt),
       ofW = findDequantizer(n, w, 0);
  if (!ofX || !ofW || !cannotOverflow(product(n.input(w).shape().drop_front())))
    return std::nullopt;
  Tensor pixels = n.input(ofX.getX()), weights = n.input(ofW.getX());
  Tensor sums = sumWindows(
      n, {pixels, getZeroPoint(n, ofX.getXZeroPoint(), perTensor(n))},
      {weights, getZeroPoint(n, ofW.getXZeroPoint(), perAxis(n, weights, 0))},
      std::nullopt, given);
  Tensor scale =
      multiplyScales(n, n.single(n.input(ofX.getXScale()), "scale"),
                     perAxis(n, sums, 1)(n.input(ofW.getXScale()), "scale"));
  return dequantize(n, sums, {scale, std::nullopt});
}

std::optional<Tensor> multiplyDequantized(Node &n, Value a, Value b,
                                          bool transposesB) {
  auto ofA = findDequantizer(n, a, std::nullopt);
  auto ofB = findDequantizer(n, b, transposesB ? 0 : -1);
  if (!ofA || !ofB || !cannotOverflow(n.input(a).dim(-1)))
    return std::nullopt;
  Tensor weights = n.input(ofB.getX());
  if (transposesB)
    weights = n.transpose(weights, {1, 0});
  return QuantizedProduct(
             n, n.input(ofA.getX()),
             Quantization::of(n, ofA.getXScale(), ofA.getXZeroPoint()), weights,
             Quantization::of(n, ofB.getXScale(), ofB.getXZeroPoint(),
                              perAxis(n, weights, -1)))
      .getReals(n);
}

void addQuantizedProducts(Registry &ops) {
  ops.add<onnx::MatMulIntegerOp>(lowerMatMulInteger);
  ops.add<onnx::QLinearMatMulOp>(lowerQLinearMatMul);
  ops.add<onnx::ConvIntegerOp>([](Node &n, onnx::ConvIntegerOp op) {
    return sumWindows(n, op, n.input(op.getX()), std::nullopt);
  });
  ops.add<onnx::QLinearConvOp>([](Node &n, onnx::QLinearConvOp op) {
    return convolveQuantized(n, op, n.input(op.getX()));
  });
  ops.add<onnx::MsQLinearConvOp>([](Node &n, onnx::MsQLinearConvOp op) {
    return withChannelsFirst(
        n, n.input(op.getX()), op.getChannelsLast(),
        [&](Tensor x) { return convolveQuantized(n, op, x); });
  });
}

} // namespace lapidary
