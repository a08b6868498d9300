// ONNX Runtime's activations, and its products with an epilogue. They mean no
// more than their steps, which fusion joins again.

#include "dialects/onnx/ContribOps.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/elementwise/Activations.h"
#include "passes/legalize/ops/elementwise/NamedActivation.h"
#include "passes/legalize/ops/products/Products.h"

namespace lapidary {

static Tensor lowerFastGelu(Node &n, onnx::MsFastGeluOp op) {
  Tensor x =
      addBias(n, n.input(op.getX()), n.optionalInput(op.getBias()), "bias");
  return n.map(x.shape(), [&](const Index &i) { return tanhGelu(x(i)); });
}

/// The first half of each row, gated by the second.
static Tensor lowerBiasSplitGelu(Node &n, onnx::MsBiasSplitGeluOp op) {
  Tensor x = n.input(op.getX());
  n.requireRank(x, 1, INT64_MAX, "X");
  Tensor bias = requireShape(n, n.input(op.getBias()), {x.dim(-1)}, "bias");
  Shape shape(x.shape());
  shape.back() = requireQuotient(n, x.dim(-1), 2,
                                 "the rows of 'X' do not divide into halves");
  return n.map(shape, [&](Index i) {
    Scalar value = x(i) + bias(i.back());
    i.back() += shape.back();
    return value * gelu(x(i) + bias(i.back()));
  });
}

/// An operand of FusedMatMul. Its first axis may move past the batch axes, and
/// then its last two may change places.
static Tensor getOperand(Node &n, Value input, int64_t movesFirst,
                         int64_t swapsLast) {
  Tensor x = n.input(input);
  if (x.rank() < 2)
    return x;
  auto order = llvm::to_vector(llvm::seq(x.rank()));
  if (movesFirst != 0)
    std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  if (swapsLast != 0)
    std::swap(order[x.rank() - 2], order.back());
  return n.transpose(x, order);
}

static Tensor scale(Node &n, Tensor x, const APFloat &factor) {
  if (factor.isExactlyValue(1))
    return x;
  return n.map(x.shape(),
               [&](const Index &i) { return x(i) * factor.convertToDouble(); });
}

static Tensor activate(Node &n, Tensor x, std::optional<StringRef> name,
                       ArrayRef<float> alphas, ArrayRef<float> betas) {
  if (!name || name->empty())
    return x;
  // This stands for the operator, which differs from the recurrent layers'
  // form.
  if (name->equals_insensitive("ThresholdedRelu"))
    return n.map(x.shape(), [&](const Index &i) {
      return thresholdedRelu(x(i), alphas.empty() ? 1 : alphas[0]);
    });
  NamedActivation activation(n, *name, alphas, betas);
  return n.map(x.shape(), [&](const Index &i) { return activation(x(i)); });
}

static Tensor lowerFusedMatMul(Node &n, onnx::MsFusedMatMulOp op) {
  Tensor a = getOperand(n, op.getA(), op.getTransBatchA(), op.getTransA());
  Tensor b = getOperand(n, op.getB(), op.getTransBatchB(), op.getTransB());
  return scale(n, multiplyMatrices(n, a, b), op.getAlpha());
}

static Tensor lowerFusedGemm(Node &n, onnx::MsFusedGemmOp op) {
  Tensor a = getGemmOperand(n, op.getA(), op.getTransA(), "A");
  Tensor b = getGemmOperand(n, op.getB(), op.getTransB(), "B");
  Tensor y = scale(n, multiplyMatrices(n, a, b), op.getAlpha());
  if (std::optional<Tensor> c = n.optionalInput(op.getC());
      c && !op.getBeta().isZero())
    y = addBias(n, y, scale(n, *c, op.getBeta()), "C");

  auto listed = [](FloatAttr given) {
    return given ? SmallVector<float>{given.getValue().convertToFloat()}
                 : SmallVector<float>{};
  };
  // Selu calls its second parameter gamma.
  bool isSelu = op.getActivation().value_or("").equals_insensitive("Selu");
  return activate(n, y, op.getActivation(), listed(op.getActivationAlphaAttr()),
                  listed(isSelu ? op.getActivationGammaAttr()
                                : op.getActivationBetaAttr()));
}

static Tensor lowerFusedConv(Node &n, onnx::MsFusedConvOp op) {
  Tensor y = convolve(n, n.input(op.getX()), n.input(op.getW()),
                      n.optionalInput(op.getB()), ConvAttributes::of(op));
  ArrayRef<float> given = op.getActivationParams().value_or(ArrayRef<float>());
  return activate(n, addBias(n, y, n.optionalInput(op.getZ()), "Z"),
                  op.getActivation(), given,
                  given.drop_front(given.empty() ? 0 : 1));
}

static Tensor lowerNhwcConv(Node &n, onnx::MsNhwcConvOp op) {
  Tensor x = n.input(op.getX()), w = n.input(op.getW());
  n.requireRank(x, 3, INT64_MAX, "X");
  n.requireRank(w, x.rank(), x.rank(), "W");
  return toChannelsLast(
      n, convolve(n, toChannelsFirst(n, x), toChannelsFirst(n, w),
                  n.optionalInput(op.getB()), ConvAttributes::of(op)));
}

void addTransformerContrib(Registry &ops) {
  using namespace onnx;
  ops.elementwise<MsGeluOp>(gelu);
  ops.elementwise<MsBiasGeluOp>(
      [](Scalar x, Scalar bias) { return gelu(x + bias); });
  ops.elementwise<MsQuickGeluOp>([](MsQuickGeluOp op, Scalar x) {
    return x * sigmoid(x * op.getAlpha().convertToDouble());
  });
  ops.elementwise<MsBiasAddOp>(
      [](Scalar x, Scalar bias, Scalar skip) { return x + bias + skip; });
  ops.add<MsFastGeluOp>(lowerFastGelu);
  ops.add<MsBiasSplitGeluOp>(lowerBiasSplitGelu);
  ops.add<MsFusedMatMulOp>(lowerFusedMatMul);
  ops.add<MsFusedGemmOp>(lowerFusedGemm);
  ops.add<MsFusedConvOp>(lowerFusedConv);
  ops.add<MsNhwcConvOp>(lowerNhwcConv);
}

} // namespace lapidary
