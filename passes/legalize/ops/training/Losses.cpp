#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/reductions/Normalizations.h"

namespace lapidary {

/// The negative log likelihood of `targets`, reduced as `op` says.
template <typename OpT>
static Tensor computeLoss(Node &n, OpT op, Tensor logarithms, Tensor targets,
                          std::optional<Tensor> weights) {
  StringRef reduction =
      requireOneOf(n, "reduction", op.getReduction(), {"none", "sum", "mean"});
  n.requireRank(logarithms, 2, INT64_MAX, "input");
  Expr classes = logarithms.dim(1);
  Shape shape(logarithms.shape());
  shape.erase(shape.begin() + 1);
  targets = requireShape(n, targets, shape, "target");
  requireElements(n, classes, targets);
  if (weights)
    weights = requireShape(n, *weights, classes, "weight");

  // A formula for each sample, of its weight and its log probability.
  std::optional<int64_t> ignored = op.getIgnoreIndex();
  auto perSample = [&](Scalar (*formula)(Scalar, Scalar)) {
    return n.map(shape, [&](Index i) {
      Scalar target = targets(i).to(n.getI64Type());
      Scalar counts =
          ignored ? target != *ignored : Scalar::integer(n, n.getI1Type(), 1);
      Expr label = n.checkedIndex(select(counts, target, n.scalar(0)), classes);
      i.insert(i.begin() + 1, label);
      Scalar logarithm = logarithms(i);
      Scalar value =
          formula(weights ? (*weights)(label) : logarithm.like(1), logarithm);
      return select(counts, value, value.like(0));
    });
  };
  Tensor losses = perSample(
      [](Scalar weight, Scalar logarithm) { return -logarithm * weight; });
  if (reduction == "none")
    return losses;
  Tensor total = n.map({}, [&](const Index &) { return n.sum(shape, losses); });
  if (reduction == "sum")
    return total;
  Tensor shares = perSample([](Scalar weight, Scalar) { return weight; });
  return n.map({}, [&](const Index &) {
    Scalar count = n.sum(shape, shares);
    return total({}) / count;
  });
}

static Tensor lowerNegativeLogLikelihood(Node &n,
                                         onnx::NegativeLogLikelihoodLossOp op) {
  return computeLoss(n, op, n.input(op.getInput()), n.input(op.getTarget()),
                     n.optionalInput(op.getWeight()));
}

static Results lowerSoftmaxCrossEntropy(Node &n,
                                        onnx::SoftmaxCrossEntropyLossOp op) {
  Tensor scores = n.input(op.getScores());
  n.requireRank(scores, 2, INT64_MAX, "scores");
  Tensor logarithms = softmax(n, scores, 1, /*logarithmic=*/true);
  return {computeLoss(n, op, logarithms, n.input(op.getLabels()),
                      n.optionalInput(op.getWeights())),
          logarithms};
}

void addLosses(Registry &ops) {
  ops.add<onnx::NegativeLogLikelihoodLossOp>(lowerNegativeLogLikelihood);
  ops.add<onnx::SoftmaxCrossEntropyLossOp>(lowerSoftmaxCrossEntropy);
}

} // namespace lapidary
