#include "passes/legalize/ops/attention/DotProductAttention.h"

#include "dialects/nn/Storage.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/reductions/Normalizations.h"

#include <cmath>

namespace lapidary {

Expr getGroupSize(Node &n, const Expr &heads, const Expr &keyHeads) {
  if (heads == keyHeads)
    return 1;
  Expr group = floorDiv(heads, max(keyHeads, 1));
  n.require(group * keyHeads - heads,
            "the heads of the queries do not divide among those of the keys",
            heads, keyHeads);
  return group;
}

Scalar scaleScore(Node &n, Scalar sum, std::optional<double> scale,
                  const Expr &size) {
  if (!scale && size.getConstant())
    scale = 1 / std::sqrt(size.getOffset());
  return scale ? sum * *scale
               : sum * (1 / sqrt(n.scalar(size).to(sum.getType())));
}

static Tensor scoreKeys(Node &n, Tensor query, Tensor key,
                        std::optional<double> scale) {
  n.requireRank(query, 4, 4, "query");
  n.requireRank(key, 4, 4, "key");
  n.requireEqual(query.dim(0), key.dim(0),
                 "the queries and the keys differ in their batch size");
  Expr size = n.requireEqual(query.dim(3), key.dim(3),
                             "the queries and the keys differ in their size");
  Expr group = getGroupSize(n, query.dim(1), key.dim(1));

  Shape shape = {query.dim(0), key.dim(1), group, query.dim(2), key.dim(2)};
  return n.map(shape, [&](const Index &i) {
    Scalar sum = n.dot(
        {size},
        [&](const Index &k) {
          return query({i[0], i[1] * group + i[2], i[3], k[0]});
        },
        [&](const Index &k) { return key({i[0], i[1], i[4], k[0]}); });
    return scaleScore(n, sum, scale, size);
  });
}

DotProductAttention::DotProductAttention(Node &n, Tensor query, Tensor key,
                                         Tensor value,
                                         std::optional<double> scale)
    : n(n), value(value), scores(scoreKeys(n, query, key, scale)),
      ungrouped{query.dim(0), query.dim(1), query.dim(2), key.dim(2)} {
  n.requireRank(value, 4, 4, "value");
  for (auto [axis, what] :
       llvm::enumerate(std::array{"batch size", "heads", "length"}))
    n.requireEqual(key.shape()[axis], value.shape()[axis],
                   Twine("the keys and the values differ in their ") + what);
}

void DotProductAttention::modify(
    function_ref<Scalar(Scalar, const Index &)> formula) {
  scores = n.map(scores.shape(), [&](const Index &i) {
    return formula(scores(i), {i[0], i[1] * scores.dim(2) + i[2], i[3], i[4]});
  });
}

void DotProductAttention::cap(double limit) {
  if (limit > 0)
    modify([&](Scalar x, const Index &) { return tanh(x / limit) * limit; });
}

void DotProductAttention::addBias(Tensor bias, StringRef name) {
  // Not knowing whether a row is broadcast would cost a gather for each score.
  if (bias.rank() > 0 && bias.dim(-1) != 1) {
    Shape exact(bias.shape());
    exact.back() = ungrouped.back();
    bias = requireShape(n, bias, exact, name);
  }
  n.requireBroadcast(bias, ungrouped, name);
  modify([&](Scalar x, const Index &i) {
    return x + n.broadcastLoad(bias, i).to(x.getType());
  });
}

void DotProductAttention::hide(TensorBuilder::Formula isHidden, double lowest) {
  modify([&](Scalar x, const Index &i) {
    return select(isHidden(i), x.like(lowest), x);
  });
}

void DotProductAttention::hideFuture(const Expr &past) {
  // A single query that comes last, as in decoding, has no future.
  if (!isAtMost(ungrouped[3] - 1, past))
    hide(
        [&](const Index &i) { return n.scalar(i[3]) > n.scalar(past + i[2]); });
}

void DotProductAttention::normalize(std::optional<Tensor> sinks) {
  if (!sinks) {
    scores = softmax(n, scores, 4);
    return;
  }
  Shape column(scores.shape());
  Expr keys = std::exchange(column.back(), 1);
  Tensor further = n.map(column, scores.getElementType(), [&](const Index &i) {
    return (*sinks)(i[1] * scores.dim(2) + i[2]).to(scores.getElementType());
  });
  scores =
      sliceAxis(n, softmax(n, n.concat({scores, further}, 4), 4), 4, 0, keys);
}

/// Lays the result out with each token's heads together, as the product that
/// follows attention reads them.
Tensor DotProductAttention::weighValues() const {
  Type real = getComputeType(scores.getElementType());
  Tensor values = getComputeType(value.getElementType()) == real
                      ? value
                      : n.convert(value, real);
  Expr batch = ungrouped[0], queries = ungrouped[2], size = value.dim(3);
  Shape shape = {batch, queries, scores.dim(1), scores.dim(2), size};
  Tensor y = n.map(shape, [&](const Index &i) {
    return n.dot(
        {ungrouped[3]},
        [&](const Index &k) { return scores({i[0], i[2], i[3], i[1], k[0]}); },
        [&](const Index &k) { return values({i[0], i[2], k[0], i[4]}); });
  });
  return n.transpose(n.reshape(y, {batch, queries, ungrouped[1], size}),
                     {0, 2, 1, 3});
}

} // namespace lapidary
