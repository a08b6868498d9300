// ONNX Runtime's quantized forms of the standard operators. But for the
// products, each dequantizes its inputs, computes in float32 and quantizes.

#include "dialects/onnx/ContribOps.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/elementwise/Activations.h"
#include "passes/legalize/ops/images/Pooling.h"
#include "passes/legalize/ops/movement/Slices.h"
#include "passes/legalize/ops/products/Products.h"
#include "passes/legalize/ops/quantization/Quantization.h"
#include "passes/legalize/ops/reductions/Normalizations.h"
#include "passes/legalize/ops/reductions/Reductions.h"

namespace lapidary {

static Tensor readReals(Node &n, Value x, Value scale, Value zeroPoint) {
  return dequantize(n, n.input(x), Quantization::of(n, scale, zeroPoint));
}

static Tensor writeReals(Node &n, Tensor y, Value scale, Value zeroPoint) {
  return quantize(n, y, Quantization::of(n, scale, zeroPoint),
                  n.getDeclaredType());
}

/// Registers an op whose reals `compute(Node &, OpT, Tensor)` gives.
template <typename OpT, typename Function>
static void addUnary(Registry &ops, Function compute) {
  ops.add<OpT>([compute](Node &n, OpT op) {
    Tensor x = readReals(n, op.getX(), op.getXScale(), op.getXZeroPoint());
    return writeReals(n, compute(n, op, x), op.getYScale(), op.getYZeroPoint());
  });
}

template <typename OpT>
static void addBinary(Registry &ops, Scalar (*join)(Scalar, Scalar)) {
  ops.add<OpT>([join](Node &n, OpT op) {
    Tensor c = n.elementwise(
        {readReals(n, op.getA(), op.getAScale(), op.getAZeroPoint()),
         readReals(n, op.getB(), op.getBScale(), op.getBZeroPoint())},
        [&](ArrayRef<Scalar> x) { return join(x[0], x[1]); });
    return writeReals(n, c, op.getCScale(), op.getCZeroPoint());
  });
}

static Tensor computeSigmoid(Node &n, onnx::MsQLinearSigmoidOp, Tensor x) {
  return n.map(x.shape(), [&](const Index &i) { return sigmoid(x(i)); });
}

static Tensor computeLeakyRelu(Node &n, onnx::MsQLinearLeakyReluOp op,
                               Tensor x) {
  return n.map(x.shape(), [&](const Index &i) {
    return select(x(i) < 0, x(i) * op.getAlpha().convertToDouble(), x(i));
  });
}

static Tensor computeSoftmax(Node &n, onnx::MsQLinearSoftmaxOp op, Tensor x) {
  int64_t axis = n.axis(op.getAxis(), x.rank());
  if (op.getOpset() >= 13)
    return softmax(n, x, axis);
  // Until then, Softmax took all axes from `axis` on as one.
  Shape rows(x.shape().take_front(axis));
  rows.push_back(product(x.shape().drop_front(axis)));
  return n.reshape(softmax(n, n.reshape(x, rows), axis), x.shape());
}

/// ONNX Runtime multiplies by the inverse of the scale, rounded down: by 254
/// for the float32 that is nearest to 1/255.
static Tensor lowerSoftmax(Node &n, onnx::MsQLinearSoftmaxOp op) {
  Tensor x = readReals(n, op.getX(), op.getXScale(), op.getXZeroPoint());
  auto to = Quantization::of(n, op.getYScale(), op.getYZeroPoint());
  Tensor steps =
      n.elementwise({computeSoftmax(n, op, x), to.scale},
                    [](ArrayRef<Scalar> y) { return y[0] * floor(1 / y[1]); });
  to.scale =
      n.elementwise(to.scale, [](ArrayRef<Scalar> y) { return y[0].like(1); });
  return quantize(n, steps, to, n.getDeclaredType());
}

/// Unlike AveragePool, this counts what `ceil_mode` adds as padding too.
static Tensor averageWholeWindows(Node &n, Tensor x, ArrayRef<int64_t> kernel,
                                  const WindowAttributes &given) {
  Window window(n, x, requireList(n, "kernel_shape", kernel, x.rank() - 2, 1),
                given);
  Shape shape(x.shape().take_front(2));
  llvm::append_range(shape, window.positions);
  return n.map(shape, [&](ArrayRef<Expr> i) {
    Scalar sum = n.sum(window.kernel, [&](const Index &tap) {
      return x.padded(window.locate(i[0], i[1], i.drop_front(2), tap), 2,
                      Scalar::constant(n, x.getElementType(), 0));
    });
    return sum / n.scalar(product(window.kernel)).to(sum.getType());
  });
}

static Tensor computeAveragePool(Node &n, onnx::MsQLinearAveragePoolOp op,
                                 Tensor given) {
  WindowAttributes window{op.getStrides(),       /*dilations=*/std::nullopt,
                          op.getPads(),          op.getAutoPad(),
                          op.getCeilMode() != 0, /*mayOverhang=*/true};
  return withChannelsFirst(n, given, op.getChannelsLast(), [&](Tensor x) {
    if (op.getCountIncludePad() != 0)
      return averageWholeWindows(n, x, op.getKernelShape(), window);
    return averagePool(n, x, op.getKernelShape(), window,
                       /*countsPadding=*/false);
  });
}

static Tensor lowerNhwcMaxPool(Node &n, onnx::MsNhwcMaxPoolOp op) {
  return withChannelsFirst(n, n.input(op.getX()), 1, [&](Tensor x) {
    return maxPool(n, x, op.getKernelShape(),
                   WindowAttributes::of(op, op.getCeilMode() != 0));
  });
}

static Tensor computeGlobalAveragePool(Node &n,
                                       onnx::MsQLinearGlobalAveragePoolOp op,
                                       Tensor given) {
  return withChannelsFirst(n, given, op.getChannelsLast(), [&](Tensor x) {
    auto space = llvm::to_vector(llvm::seq<int64_t>(2, x.rank()));
    return Reduction(n, x.shape(), space).mean(x);
  });
}

static Tensor lowerConcat(Node &n, onnx::MsQLinearConcatOp op) {
  ValueRange inputs = op.getInputs();
  if (inputs.empty() || inputs.size() % 3 != 0)
    n.reject("there are {0} inputs, but the first two must be followed by "
             "triples of a tensor, its scale and its zero point",
             op->getNumOperands());
  SmallVector<Tensor> parts;
  for (size_t i = 0; i < inputs.size(); i += 3) {
    if (!n.input(inputs[i + 1]).getElementType().isF32())
      n.reject("input {0} is a scale, and must be float32", i + 3);
    Tensor x = readReals(n, inputs[i], inputs[i + 1], inputs[i + 2]);
    parts.push_back(writeReals(n, x, op.getYScale(), op.getYZeroPoint()));
  }
  return concatenate(n, parts, op.getAxis());
}

static Tensor lowerWhere(Node &n, onnx::MsQLinearWhereOp op) {
  Tensor z = n.elementwise(
      {n.input(op.getCondition()),
       readReals(n, op.getX(), op.getXScale(), op.getXZeroPoint()),
       readReals(n, op.getY(), op.getYScale(), op.getYZeroPoint())},
      [](ArrayRef<Scalar> x) { return select(x[0], x[1], x[2]); });
  return writeReals(n, z, op.getZScale(), op.getZZeroPoint());
}

static Tensor lowerGemm(Node &n, onnx::MsQGemmOp op) {
  Tensor a = getGemmOperand(n, op.getA(), op.getTransA(), "A");
  Tensor b = getGemmOperand(n, op.getB(), op.getTransB(), "B");
  auto ofA = Quantization::of(n, op.getAScale(), op.getAZeroPoint());
  auto ofB =
      Quantization::of(n, op.getBScale(), op.getBZeroPoint(), perColumn(n, b));
  ofA.scale = n.elementwise(ofA.scale, [&](ArrayRef<Scalar> scale) {
    return scale[0] * op.getAlpha().convertToDouble();
  });
  QuantizedProduct product(n, a, ofA, b, ofB);
  product.sums = addBias(n, product.sums, n.optionalInput(op.getC()), "C");

  Type element = n.getDeclaredType();
  if (element.isF32() == n.optionalInput(op.getYScale()).has_value())
    n.reject("'y_scale' and an 8-bit 'y_zero_point' must be given together");
  if (element.isF32())
    return product.getReals(n);
  return requantize(n, product.sums, product.scale,
                    Quantization::of(n, op.getYScale(), op.getYZeroPoint()),
                    element);
}

static Tensor lowerDynamicMatMul(Node &n, onnx::MsDynamicQuantizeMatMulOp op) {
  auto [a, ofA] = quantizeDynamically(n, n.input(op.getA()));
  Tensor b = n.input(op.getB());
  auto ofB =
      Quantization::of(n, op.getBScale(), op.getBZeroPoint(), perColumn(n, b));
  return addBias(n, QuantizedProduct(n, a, ofA, b, ofB).getReals(n),
                 n.optionalInput(op.getBias()), "bias");
}

/// This op is what remains of MatMulInteger, Cast and Mul, so its scales only
/// have to broadcast to the result.
static Tensor lowerMatMulToFloat(Node &n, onnx::MsMatMulIntegerToFloatOp op) {
  Tensor a = n.input(op.getA()), b = n.input(op.getB());
  Quantization ofA{n.input(op.getAScale()),
                   getZeroPoint(n, op.getAZeroPoint(), perRow(n, a))};
  Quantization ofB{n.input(op.getBScale()),
                   getZeroPoint(n, op.getBZeroPoint(), perColumn(n, b))};
  QuantizedProduct product(n, a, ofA, b, ofB);
  if (product.scale.count() == 1)
    product.scale = n.single(product.scale, "scale");
  n.requireBroadcast(product.scale, product.sums.shape(), "scale");
  return addBias(n, product.getReals(n), n.optionalInput(op.getBias()), "bias");
}

void addQuantizedContrib(Registry &ops) {
  using namespace onnx;
  ops.add<MsQuantizeLinearOp>([](Node &n, MsQuantizeLinearOp op) {
    Tensor x = n.widen(n.input(op.getX()));
    auto to = Quantization::of(n, op.getYScale(), op.getYZeroPoint(),
                               perAxis(n, x, op.getAxis()));
    return quantize(n, x, to, n.getDeclaredType());
  });
  ops.add<MsDequantizeLinearOp>([](Node &n, MsDequantizeLinearOp op) {
    Tensor x = n.input(op.getX());
    auto from = Quantization::of(n, op.getXScale(), op.getXZeroPoint(),
                                 perAxis(n, x, op.getAxis()));
    return dequantize(n, x, from);
  });

  addBinary<MsQLinearAddOp>(ops, operator+);
  addBinary<MsQLinearMulOp>(ops, operator*);
  addUnary<MsQLinearSigmoidOp>(ops, computeSigmoid);
  addUnary<MsQLinearLeakyReluOp>(ops, computeLeakyRelu);
  ops.add<MsQLinearSoftmaxOp>(lowerSoftmax);
  addUnary<MsQLinearAveragePoolOp>(ops, computeAveragePool);
  addUnary<MsQLinearGlobalAveragePoolOp>(ops, computeGlobalAveragePool);
  ops.add<MsNhwcMaxPoolOp>(lowerNhwcMaxPool);
  ops.add<MsQLinearConcatOp>(lowerConcat);
  ops.add<MsQLinearWhereOp>(lowerWhere);

  ops.add<MsQGemmOp>(lowerGemm);
  ops.add<MsDynamicQuantizeMatMulOp>(lowerDynamicMatMul);
  ops.add<MsMatMulIntegerToFloatOp>(lowerMatMulToFloat);
}

} // namespace lapidary
