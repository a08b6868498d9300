#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/ml/Scores.h"

namespace lapidary {

template <typename OpT>
static Tensor computeScores(Node &n, OpT op, Tensor x, int64_t count) {
  Tensor products = multiplyByRows(n, x, readReals(n, op.getCoefficients()),
                                   count, "coefficients");
  return addOffsets(n, products, readReals(n, op.getIntercepts()),
                    "intercepts");
}

static Tensor lowerLinearRegressor(Node &n, onnx::LinearRegressorOp op) {
  int64_t targets = requireAtLeast(n, "targets", op.getTargets(), 1);
  return applyPostTransform(
      n, computeScores(n, op, readSamples(n, op.getX()), targets),
      op.getPostTransform());
}

static Results lowerLinearClassifier(Node &n, onnx::LinearClassifierOp op) {
  Tensor x = readSamples(n, op.getX());
  Integers labels =
      readLabels(n, op.getClasslabelsInts(), op.getClasslabelsStrings());
  // Two classes may share one row of coefficients, which scores the second.
  bool shared = labels.size() == 2 &&
                (x.dim(1).getConstant() || orEmpty(op.getIntercepts()).empty()
                     ? x.dim(1) == std::ssize(op.getCoefficients())
                     : op.getIntercepts()->size() == 1);
  Tensor scores = computeScores(n, op, x, shared ? 1 : std::ssize(labels));
  Tensor margins = scores.dim(1) == 1 ? scoreBothClasses(n, scores, 0) : scores;
  // A single class is told from 0, or from the empty string.
  if (labels.size() == 1)
    labels.insert(labels.begin(), 0);
  return {
      chooseLabels(n, margins, labels),
      applyPostTransform(n, shared ? margins : scores, op.getPostTransform())};
}

void addLinearModels(Registry &ops) {
  ops.add<onnx::LinearClassifierOp>(lowerLinearClassifier)
      .condition(probitCondition);
  ops.add<onnx::LinearRegressorOp>(lowerLinearRegressor)
      .condition(probitCondition);
}

} // namespace lapidary
