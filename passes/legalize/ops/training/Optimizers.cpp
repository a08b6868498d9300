// One step of an optimizer. The names are those of the spec's pseudocode: `x`
// is a tensor, `g` its gradient, and `v` and `h` what is accumulated of that.

#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Lowerings.h"

namespace lapidary {
namespace {

/// One element of an optimized tensor, with all that goes with it.
struct Element {
  /// The gradient includes that of the regularization.
  Scalar x, g;
  ArrayRef<Scalar> state;
  /// The learning rate for this step, and the number of steps before it.
  Scalar rate, count;
};

/// The new value of an element, and then its new state.
using Update = SmallVector<Scalar, 3>;

} // namespace

/// Applies `step` to the tensors of `op`, each of which has `states` more of
/// state. `schedule` makes this step's rate of the given one and the count.
template <typename OpT>
static Results
optimize(Node &n, OpT op, size_t states,
         function_ref<Scalar(Scalar rate, Scalar count)> schedule,
         function_ref<Update(const Element &)> step) {
  size_t inputs = op.getInputs().size(), tensors = inputs / (2 + states);
  if (inputs % (2 + states) != 0 || op->getNumResults() != inputs - tensors)
    n.reject("it has {0} tensors as inputs and {1} as outputs, but needs {2} "
             "and {3} for each that it optimizes",
             inputs, op->getNumResults(), 2 + states, 1 + states);
  Tensor given = n.single(n.input(op.getR()), "R");
  Tensor count = n.single(n.input(op.getT()), "T");
  Tensor rate = n.map({}, [&](const Index &) {
    Scalar initial = given({}).to(n.getF64Type());
    return schedule(initial, count({}).to(n.getF64Type()));
  });

  double decay = op.getNormCoefficient().convertToDouble();
  Results results;
  for (size_t result = 0; result < op->getNumResults(); ++result) {
    Type type = n.input(op.getInputs()[result % tensors]).getElementType();
    SmallVector<Tensor> operands;
    for (size_t k = result % tensors; k < inputs; k += tensors)
      operands.push_back(n.convert(n.input(op.getInputs()[k]), type));
    results.push_back(n.elementwise(operands, [&](ArrayRef<Scalar> x) {
      return step({x[0], decay * x[0] + x[1], x.drop_front(2),
                   rate({}).to(type), count({})})[result / tensors];
    }));
  }
  return results;
}

static Results lowerAdagrad(Node &n, onnx::AdagradOp op) {
  auto schedule = [&](Scalar rate, Scalar count) {
    return rate / (1 + count * op.getDecayFactor().convertToDouble());
  };
  return optimize(n, op, 1, schedule, [&](const Element &e) {
    Scalar h = e.state[0] + e.g * e.g;
    Scalar size = sqrt(h) + op.getEpsilon().convertToDouble();
    return Update{e.x - e.rate * e.g / size, h};
  });
}

static Results lowerAdam(Node &n, onnx::AdamOp op) {
  double alpha = op.getAlpha().convertToDouble();
  double beta = op.getBeta().convertToDouble();
  auto schedule = [&](Scalar rate, Scalar count) {
    auto bias = [&](double decay) {
      return 1 - count.like(decay).apply<math::PowFOp>(count);
    };
    return select(count > 0, rate * sqrt(bias(beta)) / bias(alpha), rate);
  };
  return optimize(n, op, 2, schedule, [&](const Element &e) {
    Scalar v = alpha * e.state[0] + (1 - alpha) * e.g;
    Scalar h = beta * e.state[1] + (1 - beta) * (e.g * e.g);
    Scalar size = sqrt(h) + op.getEpsilon().convertToDouble();
    double kept = 1 - op.getNormCoefficientPost().convertToDouble();
    return Update{kept * (e.x - e.rate * (v / size)), v, h};
  });
}

static Results lowerMomentum(Node &n, onnx::MomentumOp op) {
  StringRef mode =
      requireOneOf(n, "mode", op.getMode(), {"standard", "nesterov"});
  double alpha = op.getAlpha().convertToDouble();
  double beta = op.getBeta().convertToDouble();
  auto schedule = [](Scalar rate, Scalar) { return rate; };
  return optimize(n, op, 1, schedule, [&](const Element &e) {
    Scalar v = alpha * e.state[0] + select(e.count > 0, beta * e.g, e.g);
    return Update{e.x - e.rate * (mode == "nesterov" ? e.g + alpha * v : v), v};
  });
}

void addOptimizers(Registry &ops) {
  ops.add<onnx::AdagradOp>(lowerAdagrad);
  ops.add<onnx::AdamOp>(lowerAdam);
  ops.add<onnx::MomentumOp>(lowerMomentum);
}

} // namespace lapidary
