#include "passes/legalize/ops/ml/Scores.h"

#include "dialects/nn/Routine.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Vectors.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/elementwise/Activations.h"
#include "passes/legalize/ops/reductions/Normalizations.h"
#include "passes/legalize/ops/reductions/Reductions.h"

#include <numbers>

namespace lapidary {

using nn::Combiner;

Tensor makeFeatureTable(Node &n, Tensor x, ArrayRef<double> values,
                        int64_t count, StringRef name) {
  if (count < 1 || std::ssize(values) % count != 0)
    n.reject("'{0}' has {1} elements, which do not make {2} rows", name,
             values.size(), count);
  int64_t features = std::ssize(values) / count;
  n.requireEqual(x.dim(1), features,
                 "the input has another number of features than '" + name +
                     "'");
  Reals columns;
  for (int64_t feature = 0; feature < features; ++feature)
    for (int64_t row = 0; row < count; ++row)
      columns.push_back(values[row * features + feature]);
  return n.reshape(makeTable(n, columns, x.getElementType()),
                   {features, count});
}

Tensor multiplyByRows(Node &n, Tensor x, ArrayRef<double> coefficients,
                      int64_t count, StringRef name) {
  Tensor table = makeFeatureTable(n, x, coefficients, count, name);
  Tensor samples = n.reshape(x, {x.dim(0), table.dim(0)});
  return n.map({x.dim(0), count}, [&](const Index &i) {
    return n.dot(
        {table.dim(0)}, [&](const Index &k) { return samples({i[0], k[0]}); },
        [&](const Index &k) { return table({k[0], i[1]}); });
  });
}

Tensor addOffsets(Node &n, Tensor scores, ArrayRef<double> offsets,
                  StringRef name) {
  if (offsets.empty())
    return scores;
  if (offsets.size() != 1)
    requireLength(n, name, offsets.size(), scores.dim(1).getOffset());
  return n.elementwise({scores, makeTable(n, offsets, scores.getElementType())},
                       [](ArrayRef<Scalar> x) { return x[0] + x[1]; });
}

/// The quantile function of the normal distribution, by Winitzki's
/// approximation of the inverse error function, which models are checked
/// against.
static Scalar probit(Scalar p) {
  constexpr double a = 0.147;
  Scalar x = p.to(p.getBuilder().getF64Type()) * 2 - 1;
  Scalar logarithm = log((1 - x) * (1 + x));
  Scalar middle = 2 / (std::numbers::pi * a) + logarithm / 2;
  Scalar size = sqrt(2 * (sqrt(middle * middle - logarithm / a) - middle));
  return select(x < 0, -size, size).to(p.getType());
}

/// A softmax in which a score of about 0 stands for a class that is ruled out,
/// unless all are.
static Tensor softmaxOfNonZeros(Node &n, Tensor scores) {
  auto isZero = [&](const Index &i) { return abs(scores(i)) <= 1e-7; };
  Reduction over(n, scores.shape(), 1);
  Tensor others = over.reduce(Combiner::Add, [&](const Index &i) {
    return (!isZero(i)).to(n.getI32Type());
  });
  Tensor kept = n.map(scores.shape(), [&](const Index &i) {
    Scalar x = scores(i);
    return select(isZero(i) & (others(over.project(i)) != 0), x.like(-INFINITY),
                  x);
  });
  return softmax(n, kept, 1);
}

Tensor applyPostTransform(Node &n, Tensor scores, StringRef transform) {
  if (requireOneOf(n, "post_transform", transform, postTransforms) == "NONE")
    return scores;
  if (transform == "SOFTMAX")
    return softmax(n, scores, 1);
  if (transform == "SOFTMAX_ZERO")
    return softmaxOfNonZeros(n, scores);
  return n.map(scores.shape(), [&](const Index &i) {
    return transform == "LOGISTIC" ? sigmoid(scores(i)) : probit(scores(i));
  });
}

Tensor scoreBothClasses(Node &n, Tensor scores, double total, int64_t column) {
  return n.map({scores.dim(0), 2}, [&](const Index &i) {
    Scalar score = scores({i[0], column});
    return select(n.scalar(i[1]) == 0, total - score, score);
  });
}

Integers readLabels(Node &n, std::optional<ArrayRef<int64_t>> integers,
                    std::optional<ArrayAttr> strings) {
  Integers labels = readIntegers(n, integers, strings);
  if (labels.empty())
    n.reject("the node has no class labels");
  return labels;
}

Tensor chooseLabels(Node &n, Tensor scores, ArrayRef<int64_t> labels) {
  Tensor classes = Routine::map(
      n, {scores.dim(0)}, n.getI64Type(), [&](Routine &r, const Index &i) {
        Routine::Variable best = r.variable(n.scalar(0));
        r.loop(1, scores.dim(1), [&](const Expr &k) {
          best.set(select(scores({i[0], k}) > scores({i[0], n.index(*best)}),
                          n.scalar(k), *best));
        });
        return *best;
      });
  return take(n, makeTable(n, labels), classes);
}

} // namespace lapidary
