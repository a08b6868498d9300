#include "passes/legalize/Registry.h"

#include <numbers>

namespace lapidary {

static Scalar sigmoid(Scalar x) {
  // This never overflows, and keeps its accuracy among the subnormals.
  Scalar small = exp(-abs(x));
  return select(x < 0, small, x.like(1)) / (1 + small);
}

static Scalar hardSigmoid(Scalar x, double alpha, double beta) {
  return min(max(x * alpha + beta, 0), 1);
}

static Scalar softplus(Scalar x) {
  // The quotient undoes the rounding of `1 + small`.
  Scalar small = exp(-abs(x)), sum = 1 + small;
  return max(x, 0) + select(sum == 1, small, log(sum) * small / (sum - 1));
}

static Tensor lowerGelu(Node &n, onnx::GeluOp op) {
  using namespace std::numbers;
  StringRef form = op.getApproximate();
  if (form != "none" && form != "tanh")
    n.reject("'approximate' is '{0}', but must be 'none' or 'tanh'", form);
  return n.elementwise(n.inputs(), [&](ArrayRef<Scalar> operands) {
    Scalar x = operands[0];
    if (form == "none")
      return 0.5 * x * (1 + erf(x * (sqrt2 / 2)));
    // (1 + tanh(y)) / 2 is sigmoid(2y).
    return x * sigmoid(2 * sqrt2 * inv_sqrtpi * (x + 0.044715 * x * x * x));
  });
}

static Results lowerDropout(Node &n, onnx::DropoutOp op) {
  auto isZero = [&](Value value, bool ifAbsent) {
    std::optional<Tensor> x = n.optionalInput(value);
    return x ? n.number(*x) == 0 : ifAbsent;
  };
  if (!isZero(op.getTrainingMode(), true) && !isZero(op.getRatio(), false))
    throw Rejection("'training_mode' may be true, and random numbers are not "
                    "supported",
                    "export the model in evaluation mode");
  Tensor x = n.input(op.getData());
  return {x, n.map(x.shape(), [&](const Index &) {
            return Scalar::integer(n, n.getI1Type(), 1);
          })};
}

void addActivations(Registry &ops) {
  using namespace onnx;
  ops.elementwise<ReluOp>([](Scalar x) { return max(x, 0); });
  ops.elementwise<LeakyReluOp>([](LeakyReluOp op, Scalar x) {
    return select(x < 0, x * op.getAlpha().convertToDouble(), x);
  });
  ops.elementwise<PReluOp>(
      [](Scalar x, Scalar slope) { return select(x < 0, x * slope, x); });
  ops.elementwise<SigmoidOp>(sigmoid);
  ops.elementwise<HardSigmoidOp>([](HardSigmoidOp op, Scalar x) {
    return hardSigmoid(x, op.getAlpha().convertToDouble(),
                       op.getBeta().convertToDouble());
  });
  ops.elementwise<HardSwishOp>(
      [](Scalar x) { return x * hardSigmoid(x, 1.0 / 6, 0.5); });
  ops.elementwise<SoftplusOp>(softplus);
  ops.elementwise<SoftsignOp>([](Scalar x) { return x / (abs(x) + 1); });
  ops.elementwise<TanhOp>([](Scalar x) { return tanh(x); });
  ops.add<GeluOp>(lowerGelu);
  ops.add<DropoutOp>(lowerDropout);
}

} // namespace lapidary
