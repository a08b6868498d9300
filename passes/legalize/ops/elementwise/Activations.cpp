#include "passes/legalize/ops/elementwise/Activations.h"

#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/elementwise/Exponentials.h"

#include <cmath>
#include <numbers>

namespace lapidary {

Scalar sigmoid(Scalar x) {
  // This never overflows, and keeps its accuracy among the subnormals.
  // `nn-expand-math` knows this form, and replaces it as a whole.
  Scalar small = exp(-abs(x));
  return select(x < 0, small, x.like(1)) / (1 + small);
}

Scalar hardSigmoid(Scalar x, double alpha, double beta) {
  return min(max(x * alpha + beta, 0), 1);
}

Scalar hardSwish(Scalar x) { return x * hardSigmoid(x, 1.0 / 6, 0.5); }

Scalar leakyRelu(Scalar x, double alpha) { return select(x < 0, x * alpha, x); }

Scalar softsign(Scalar x) { return x / (abs(x) + 1); }

Scalar thresholdedRelu(Scalar x, double alpha) {
  return select(x > alpha, x, x.like(0));
}

Scalar softplus(Scalar x) { return max(x, 0) + log1p(exp(-abs(x))); }

/// `expm1` for `x <= 0`. `-abs` shows that it cannot overflow.
static Scalar expMinusOne(Scalar x) { return expm1(-abs(x)); }

Scalar elu(Scalar x, double alpha) {
  return select(x < 0, alpha * expMinusOne(x), x);
}

static Scalar celu(onnx::CeluOp op, Scalar x) {
  double alpha = op.getAlpha().convertToDouble();
  Scalar tail = std::abs(alpha) * expMinusOne(x / std::abs(alpha));
  return select(x < 0, alpha < 0 ? tail * exp(x / alpha) : tail, x);
}

/// `x * tanh(softplus(x))`, with one exponential that never overflows.
static Scalar mish(Scalar x) {
  Scalar small = exp(-abs(x));
  Scalar top = select(x < 0, small * (small + 2), 2 * small + 1);
  return x * (top / (top + select(x < 0, x.like(2), 2 * small * small)));
}

static Scalar shrink(onnx::ShrinkOp op, Scalar x) {
  double limit = op.getLambd().convertToDouble();
  double bias = op.getBias().convertToDouble();
  // An integer stays one unless the bias has a fraction.
  Scalar real = toReal(x);
  Scalar y = bias == std::trunc(bias) && std::abs(bias) < 0x1p63 ? x : real;
  return select(real < -limit, y + bias,
                select(real > limit, y - bias, y.like(0)));
}

Scalar gelu(Scalar x) {
  return 0.5 * x * (1 + erf(x * (std::numbers::sqrt2 / 2)));
}

Scalar tanhGelu(Scalar x) {
  using namespace std::numbers;
  // (1 + tanh(y)) / 2 is sigmoid(2y).
  return x * sigmoid(2 * sqrt2 * inv_sqrtpi * (x + 0.044715 * x * x * x));
}

template <typename OpT> static auto chooseGelu(const Node &n, OpT op) {
  StringRef form =
      requireOneOf(n, "approximate", op.getApproximate(), {"none", "tanh"});
  return form == "none" ? gelu : tanhGelu;
}

static Tensor lowerGelu(Node &n, onnx::GeluOp op) {
  auto activate = chooseGelu(n, op);
  return n.elementwise(n.inputs(),
                       [&](ArrayRef<Scalar> x) { return activate(x[0]); });
}

static Scalar swish(Scalar x, const APFloat &alpha) {
  return x * sigmoid(alpha.convertToDouble() * x);
}

/// `activate(A) * B`, of two inputs that do not broadcast.
template <typename OpT, typename Function>
static Tensor applyGate(Node &n, OpT op, Function activate) {
  Tensor a = n.input(op.getA());
  Tensor b = requireShape(n, n.input(op.getB()), a.shape(), "B");
  return n.map(a.shape(),
               [&](const Index &i) { return activate(a(i)) * b(i); });
}

void addActivations(Registry &ops) {
  using namespace onnx;
  ops.elementwise<ReluOp>([](Scalar x) { return max(x, 0); });
  ops.elementwise<LeakyReluOp>([](LeakyReluOp op, Scalar x) {
    return leakyRelu(x, op.getAlpha().convertToDouble());
  });
  ops.elementwise<PReluOp>(
      [](Scalar x, Scalar slope) { return select(x < 0, x * slope, x); });
  ops.elementwise<ThresholdedReluOp>([](ThresholdedReluOp op, Scalar x) {
    return thresholdedRelu(x, op.getAlpha().convertToDouble());
  });
  ops.elementwise<ShrinkOp>(shrink);
  ops.elementwise<EluOp>([](EluOp op, Scalar x) {
    return elu(x, op.getAlpha().convertToDouble());
  });
  ops.elementwise<SeluOp>([](SeluOp op, Scalar x) {
    return op.getGamma().convertToDouble() *
           elu(x, op.getAlpha().convertToDouble());
  });
  ops.elementwise<CeluOp>(celu);
  ops.elementwise<MishOp>(mish);
  ops.elementwise<SwishOp>(
      [](SwishOp op, Scalar x) { return swish(x, op.getAlpha()); });
  ops.elementwise<SigmoidOp>(sigmoid);
  ops.elementwise<HardSigmoidOp>([](HardSigmoidOp op, Scalar x) {
    return hardSigmoid(x, op.getAlpha().convertToDouble(),
                       op.getBeta().convertToDouble());
  });
  ops.elementwise<HardSwishOp>(hardSwish);
  ops.elementwise<SoftplusOp>(softplus);
  ops.elementwise<SoftsignOp>(softsign);
  ops.elementwise<TanhOp>([](Scalar x) { return tanh(x); });
  ops.add<GeluOp>(lowerGelu).elementwise();
  ops.add<GeGLUOp>(
      [](Node &n, GeGLUOp op) { return applyGate(n, op, chooseGelu(n, op)); });
  ops.add<SwiGLUOp>([](Node &n, SwiGLUOp op) {
    return applyGate(n, op, [&](Scalar x) { return swish(x, op.getAlpha()); });
  });
}

} // namespace lapidary
