// Softmax and the norms. Each is written as separate statistics and a final
// map; fusion joins them where the axis allows.

#include "passes/legalize/Reductions.h"
#include "passes/legalize/Registry.h"

namespace lapidary {

using nn::Combiner;

template <typename OpT> static Tensor lowerSoftmax(Node &n, OpT op) {
  Tensor x = n.input(op.getInput());
  Reduction over(n, x.shape(), n.axis(op.getAxis(), x.rank()));
  Tensor highest = over.reduce(Combiner::Max, x);
  auto shifted = [&](const Index &i) {
    return x(i) - highest(over.project(i));
  };
  // `-abs` changes nothing, but shows that `exp` cannot overflow.
  auto weight = [&](const Index &i) { return exp(-abs(shifted(i))); };
  Tensor total = over.reduce(Combiner::Add, weight);
  return n.map(x.shape(), [&](const Index &i) {
    if constexpr (std::same_as<OpT, onnx::LogSoftmaxOp>)
      return shifted(i) - log(total(over.project(i)));
    return weight(i) * (1 / total(over.project(i)));
  });
}

/// The mean, and the variance of the centred values.
static std::pair<Tensor, Tensor> getMoments(const Reduction &over, Tensor x) {
  Tensor mean = over.mean(x);
  return {mean, over.mean([&](const Index &i) {
            Scalar centred = x(i) - mean(over.project(i));
            return centred * centred;
          })};
}

static Results lowerLayerNormalization(Node &n, onnx::LayerNormalizationOp op) {
  Tensor x = n.input(op.getX()), scale = n.input(op.getScale());
  std::optional<Tensor> bias = n.optionalInput(op.getB());
  n.requireBroadcast(scale, x.shape(), "Scale");
  if (bias)
    n.requireBroadcast(*bias, x.shape(), "B");

  Reduction over(
      n, x.shape(),
      llvm::to_vector(llvm::seq(n.axis(op.getAxis(), x.rank()), x.rank())));
  auto [mean, variance] = getMoments(over, x);
  Tensor inverse = n.map(variance.shape(), [&](const Index &i) {
    return 1 / sqrt(variance(i) + op.getEpsilon().convertToDouble());
  });
  Tensor y = n.map(x.shape(), [&](const Index &i) {
    Index row = over.project(i);
    Scalar scaled =
        (x(i) - mean(row)) * inverse(row) * n.broadcastLoad(scale, i);
    return bias ? scaled + n.broadcastLoad(*bias, i) : scaled;
  });
  return {y, mean, inverse};
}

static Results lowerBatchNormalization(Node &n, onnx::BatchNormalizationOp op) {
  Tensor given = n.input(op.getX());
  n.requireRank(given, 1, INT64_MAX, "X");
  Tensor x = given.rank() == 1 ? n.reshape(given, {given.dim(0), 1}) : given;
  // The statistics may have a type of their own.
  Type type = x.getElementType().isF64() ? n.getF64Type() : n.getF32Type();
  auto perChannel = [&](Value value, StringRef name) {
    Tensor vector = n.input(value);
    n.requireRank(vector, 1, 1, name);
    n.requireEqual(vector.dim(0), x.dim(1),
                   "'" + name + "' and 'X' differ in their channels");
    return n.convert(vector, type);
  };
  Tensor scale = perChannel(op.getScale(), "scale"),
         bias = perChannel(op.getB(), "B");
  Tensor mean = perChannel(op.getInputMean(), "input_mean");
  Tensor variance = perChannel(op.getInputVar(), "input_var");

  Results running;
  if (op.getTrainingMode() != 0) {
    auto axes = llvm::to_vector(llvm::seq(x.rank()));
    axes.erase(axes.begin() + 1);
    Reduction over(n, x.shape(), axes);
    auto update = [&](Tensor &statistic, Tensor current) {
      double momentum = op.getMomentum().convertToDouble();
      current = over.dropAxes(current);
      running.push_back(n.map(current.shape(), [&](const Index &c) {
        return statistic(c) * momentum + current(c) * (1 - momentum);
      }));
      statistic = current;
    };
    auto [batchMean, batchVariance] = getMoments(over, x);
    update(mean, batchMean);
    update(variance, batchVariance);
  }
  Tensor factor = n.map(scale.shape(), [&](const Index &c) {
    return scale(c) / sqrt(variance(c) + op.getEpsilon().convertToDouble());
  });
  Tensor y = n.map(x.shape(), [&](const Index &i) {
    return (x(i) - mean(i[1])) * factor(i[1]) + bias(i[1]);
  });
  running.insert(running.begin(), n.reshape(y, given.shape()));
  return running;
}

void addNormalizations(Registry &ops) {
  ops.add<onnx::SoftmaxOp>(lowerSoftmax<onnx::SoftmaxOp>);
  ops.add<onnx::LogSoftmaxOp>(lowerSoftmax<onnx::LogSoftmaxOp>);
  ops.add<onnx::LayerNormalizationOp>(lowerLayerNormalization);
  ops.add<onnx::BatchNormalizationOp>(lowerBatchNormalization);
}

} // namespace lapidary
