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

/// Gives the scaled result, the mean and the inverse of the standard deviation.
static Results standardize(Node &n, const Reduction &over, Tensor x,
                           Tensor scale, std::optional<Tensor> bias,
                           const APFloat &epsilon) {
  auto [mean, variance] = getMoments(over, x);
  Tensor inverse = over.map([&](const Index &i) {
    return 1 / sqrt(variance(i) + epsilon.convertToDouble());
  });
  Tensor y = n.map(x.shape(), [&](const Index &i) {
    Index row = over.project(i);
    Scalar scaled =
        (x(i) - mean(row)) * inverse(row) * n.broadcastLoad(scale, i);
    return bias ? scaled + n.broadcastLoad(*bias, i) : scaled;
  });
  return {y, mean, inverse};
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
  return standardize(n, over, x, scale, bias, op.getEpsilon());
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

static Tensor
lowerMeanVarianceNormalization(Node &n, onnx::MeanVarianceNormalizationOp op) {
  Tensor x = n.input(op.getX());
  Reduction over(n, x.shape(), n.axes(op.getAxes(), x.rank()));
  auto [mean, variance] = getMoments(over, x);
  return n.map(x.shape(), [&](const Index &i) {
    return (x(i) - mean(over.project(i))) /
           (sqrt(variance(over.project(i))) + 1e-9);
  });
}

static Tensor lowerGroupNormalization(Node &n, onnx::GroupNormalizationOp op) {
  Tensor given = n.input(op.getX());
  n.requireRank(given, 2, INT64_MAX, "X");
  int64_t groups = op.getNumGroups();
  if (groups < 1)
    n.reject("'num_groups' is {0}, but must be positive", groups);
  n.require(-mod(given.dim(1), groups),
            "the channels do not divide into the groups", given.dim(1), groups);
  Shape shape(given.shape());
  Expr width = shape[1] = floorDiv(given.dim(1), groups);
  shape.insert(shape.begin() + 1, Expr(groups));
  Tensor x = n.reshape(given, shape);

  // Until opset 21 a parameter has an element for each group, not each channel.
  auto parameter = [&](Value value, StringRef name) {
    Tensor vector = n.input(value);
    Shape grouped = {groups, vector.count() == groups ? 1 : width};
    n.requireEqual(vector.count(), product(grouped),
                   "'" + name + "' and 'X' differ in their channels");
    grouped.resize(shape.size() - 1, 1);
    return n.reshape(vector, grouped);
  };
  Tensor scale = parameter(op.getScale(), "scale"),
         bias = parameter(op.getBias(), "bias");
  Reduction over(n, shape, llvm::to_vector(llvm::seq<int64_t>(2, x.rank())));
  return n.reshape(
      standardize(n, over, x, scale, bias, op.getEpsilon()).front(),
      given.shape());
}

void addNormalizations(Registry &ops) {
  ops.add<onnx::SoftmaxOp>(lowerSoftmax<onnx::SoftmaxOp>);
  ops.add<onnx::LogSoftmaxOp>(lowerSoftmax<onnx::LogSoftmaxOp>);
  ops.add<onnx::LayerNormalizationOp>(lowerLayerNormalization);
  ops.add<onnx::GroupNormalizationOp>(lowerGroupNormalization);
  ops.add<onnx::MeanVarianceNormalizationOp>(lowerMeanVarianceNormalization);
  ops.add<onnx::BatchNormalizationOp>(lowerBatchNormalization);
}

} // namespace lapidary
