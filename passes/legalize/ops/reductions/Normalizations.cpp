// Softmax and the norms. Each is written as separate statistics and a final
// map; fusion joins them where the axis allows.

#include "passes/legalize/ops/reductions/Normalizations.h"

#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/elementwise/Exponentials.h"
#include "passes/legalize/ops/elementwise/Powers.h"
#include "passes/legalize/ops/reductions/Reductions.h"

namespace lapidary {

using nn::Combiner;

Tensor softmax(Node &n, Tensor x, int64_t axis, bool logarithmic) {
  Reduction over(n, x.shape(), n.axis(axis, x.rank()));
  Tensor highest = over.reduce(Combiner::Max, x);
  auto shifted = [&](const Index &i) {
    return x(i) - highest(over.project(i));
  };
  // `-abs` changes nothing, but shows that `exp` cannot overflow.
  auto weight = [&](const Index &i) { return exp(-abs(shifted(i))); };
  if (logarithmic) {
    // The highest have a weight of 1, beside which a sum would lose the rest.
    Tensor ties = over.reduce(Combiner::Add, [&](const Index &i) {
      return (shifted(i) == 0).to(shifted(i).getType());
    });
    Tensor rest = over.reduce(Combiner::Add, [&](const Index &i) {
      return select(shifted(i) == 0, shifted(i), weight(i));
    });
    Tensor logTotal =
        over.map([&](const Index &i) { return log1p(ties(i) - 1 + rest(i)); });
    return n.map(x.shape(), [&](const Index &i) {
      return shifted(i) - logTotal(over.project(i));
    });
  }
  Tensor total = over.reduce(Combiner::Add, weight);
  return n.map(x.shape(), [&](const Index &i) {
    return weight(i) * (1 / total(over.project(i)));
  });
}

template <typename OpT> static Tensor lowerSoftmax(Node &n, OpT op) {
  return softmax(n, n.input(op.getInput()), op.getAxis(),
                 std::same_as<OpT, onnx::LogSoftmaxOp>);
}

/// The mean and the variance. A small variance would magnify the last bits of
/// the first mean, so both are corrected by what centring leaves of it.
static std::pair<Tensor, Tensor> getMoments(const Reduction &over, Tensor x) {
  Tensor rough = over.mean(x);
  auto centred = [&](const Index &i) { return x(i) - rough(over.project(i)); };
  Tensor rest = over.mean(centred);
  Tensor squares = over.mean([&](const Index &i) {
    Scalar difference = centred(i);
    return difference * difference;
  });
  // An infinite mean leaves NaN, and overflowing squares stay infinite.
  auto correction = [&](const Index &i) {
    Scalar shift = rest(i);
    return select(shift * shift < INFINITY, shift, shift.like(0));
  };
  return {over.map([&](const Index &i) { return rough(i) + correction(i); }),
          over.map([&](const Index &i) {
            Scalar shift = correction(i);
            return max(squares(i) - shift * shift, 0);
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

static Reduction overAxesFrom(Node &n, Tensor x, int64_t axis) {
  return {n, x.shape(),
          llvm::to_vector(llvm::seq(n.axis(axis, x.rank()), x.rank()))};
}

Results normalizeLayer(Node &n, Tensor x, int64_t axis, Tensor scale,
                       std::optional<Tensor> bias, const APFloat &epsilon) {
  n.requireBroadcast(scale, x.shape(), "Scale");
  if (bias)
    n.requireBroadcast(*bias, x.shape(), "B");
  return standardize(n, overAxesFrom(n, x, axis), x, scale, bias, epsilon);
}

static Results lowerLayerNormalization(Node &n, onnx::LayerNormalizationOp op) {
  return normalizeLayer(n, n.input(op.getX()), op.getAxis(),
                        n.input(op.getScale()), n.optionalInput(op.getB()),
                        op.getEpsilon());
}

Results normalizeByRms(Node &n, Tensor x, int64_t axis, Tensor scale,
                       const APFloat &epsilon) {
  n.requireBroadcast(scale, x.shape(), "scale");
  Reduction over = overAxesFrom(n, x, axis);
  Tensor square = over.mean([&](const Index &i) { return x(i) * x(i); });
  Tensor inverse = over.map([&](const Index &i) {
    return 1 / sqrt(square(i) + epsilon.convertToDouble());
  });
  Tensor y = n.map(x.shape(), [&](const Index &i) {
    // The scale may have a type of its own, which is the result's.
    return (x(i) * inverse(over.project(i))).to(scale.getElementType()) *
           n.broadcastLoad(scale, i);
  });
  return {y, inverse};
}

static Tensor lowerRMSNormalization(Node &n, onnx::RMSNormalizationOp op) {
  return normalizeByRms(n, n.input(op.getX()), op.getAxis(),
                        n.input(op.getScale()), op.getEpsilon())
      .front();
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
  Tensor inverse = n.map(scale.shape(), [&](const Index &c) {
    return 1 / sqrt(variance(c) + op.getEpsilon().convertToDouble());
  });
  Tensor y = n.map(x.shape(), [&](const Index &i) {
    return (x(i) - mean(i[1])) * inverse(i[1]) * scale(i[1]) + bias(i[1]);
  });
  running.insert(running.begin(), n.reshape(y, given.shape()));
  return running;
}

static Tensor
lowerMeanVarianceNormalization(Node &n, onnx::MeanVarianceNormalizationOp op) {
  Tensor x = n.input(op.getX());
  Reduction over(n, x.shape(),
                 op.getAxes().empty()
                     ? llvm::to_vector(llvm::seq(x.rank()))
                     : getDistinctAxes(n, op.getAxes(), x.rank()));
  auto [mean, variance] = getMoments(over, x);
  return n.map(x.shape(), [&](const Index &i) {
    return (x(i) - mean(over.project(i))) / (sqrt(variance(over.project(i))) +
                                             op.getEpsilon().convertToDouble());
  });
}

Tensor normalizeGroups(Node &n, Tensor given, int64_t groups, Tensor scale,
                       Tensor bias, const APFloat &epsilon) {
  n.requireRank(given, 2, INT64_MAX, "X");
  if (groups < 1)
    n.reject("'num_groups' is {0}, but must be positive", groups);
  Shape shape(given.shape());
  Expr width = shape[1] = requireQuotient(
      n, given.dim(1), groups, "the channels do not divide into the groups");
  shape.insert(shape.begin() + 1, Expr(groups));
  Tensor x = n.reshape(given, shape);

  // Until opset 21 a parameter has an element for each group, not each channel.
  auto parameter = [&](Tensor vector, StringRef name) {
    Expr each =
        vector.count() == groups * width
            ? width
            : n.dimension(select(isEqual(vector.count(), groups), 1, width));
    Shape grouped = {groups, each};
    n.requireEqual(vector.count(), product(grouped),
                   "'" + name + "' and 'X' differ in their channels");
    grouped.resize(shape.size() - 1, 1);
    return n.reshape(vector, grouped);
  };
  scale = parameter(scale, "scale");
  bias = parameter(bias, "bias");
  Reduction over(n, shape, llvm::to_vector(llvm::seq<int64_t>(2, x.rank())));
  return n.reshape(standardize(n, over, x, scale, bias, epsilon).front(),
                   given.shape());
}

static Tensor lowerGroupNormalization(Node &n, onnx::GroupNormalizationOp op) {
  return normalizeGroups(n, n.input(op.getX()), op.getNumGroups(),
                         n.input(op.getScale()), n.input(op.getBias()),
                         op.getEpsilon());
}

static Tensor lowerInstanceNormalization(Node &n,
                                         onnx::InstanceNormalizationOp op) {
  Tensor x = n.input(op.getInput());
  n.requireRank(x, 2, INT64_MAX, "input");
  Shape column(x.rank() - 1, 1);
  column.front() = x.dim(1);
  auto perChannel = [&](Value value, StringRef name) {
    return n.reshape(requireShape(n, n.input(value), x.dim(1), name), column);
  };
  Tensor scale = perChannel(op.getScale(), "scale");
  Reduction over(n, x.shape(),
                 llvm::to_vector(llvm::seq<int64_t>(2, x.rank())));
  return standardize(n, over, x, scale, perChannel(op.getB(), "B"),
                     op.getEpsilon())
      .front();
}

static Tensor lowerLpNormalization(Node &n, onnx::LpNormalizationOp op) {
  if (op.getP() != 1 && op.getP() != 2)
    n.reject("'p' is {0}, but must be 1 or 2", op.getP());
  Tensor x = n.input(op.getInput());
  Reduction over(n, x.shape(), n.axis(op.getAxis(), x.rank()));
  Tensor sums = over.reduce(Combiner::Add, [&](const Index &i) {
    return op.getP() == 1 ? abs(x(i)) : x(i) * x(i);
  });
  return n.map(x.shape(), [&](const Index &i) {
    Scalar sum = sums(over.project(i));
    return select(sum == 0, sum, x(i) / (op.getP() == 1 ? sum : sqrt(sum)));
  });
}

static Tensor lowerLRN(Node &n, onnx::LRNOp op) {
  Tensor x = n.input(op.getX());
  n.requireRank(x, 2, INT64_MAX, "X");
  int64_t size = requireAtLeast(n, "size", op.getSize(), 1);
  Expr before = min((size - 1) / 2, x.dim(1)), after = min(size / 2, x.dim(1));
  double weight = op.getAlpha().convertToDouble() / static_cast<double>(size);
  return n.map(x.shape(), [&](const Index &i) {
    Scalar squares = n.sum(before + 1 + after, [&](const Index &k) {
      Index at = i;
      at[1] += k[0] - before;
      Scalar value =
          x.padded(at, 1, Scalar::constant(n, x.getElementType(), 0));
      return value * value;
    });
    return x(i) / power(op.getBias().convertToDouble() + weight * squares,
                        op.getBeta().convertToDouble());
  });
}

void addNormalizations(Registry &ops) {
  ops.add<onnx::SoftmaxOp>(lowerSoftmax<onnx::SoftmaxOp>);
  ops.add<onnx::LogSoftmaxOp>(lowerSoftmax<onnx::LogSoftmaxOp>);
  ops.add<onnx::LayerNormalizationOp>(lowerLayerNormalization)
      .broadcastsFrom(1);
  ops.add<onnx::RMSNormalizationOp>(lowerRMSNormalization).broadcastsFrom(1);
  ops.add<onnx::GroupNormalizationOp>(lowerGroupNormalization).listsFrom(1);
  ops.add<onnx::MeanVarianceNormalizationOp>(lowerMeanVarianceNormalization);
  ops.add<onnx::BatchNormalizationOp>(lowerBatchNormalization).listsFrom(1);
  ops.add<onnx::InstanceNormalizationOp>(lowerInstanceNormalization)
      .listsFrom(1);
  ops.add<onnx::LpNormalizationOp>(lowerLpNormalization);
  ops.add<onnx::LRNOp>(lowerLRN);
}

} // namespace lapidary
