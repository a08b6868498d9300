#include "passes/legalize/ops/fused/FusedNormalizations.h"

#include "dialects/nn/Storage.h"
#include "dialects/onnx/ContribOps.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/elementwise/Activations.h"
#include "passes/legalize/ops/products/Products.h"
#include "passes/legalize/ops/reductions/Normalizations.h"

namespace lapidary {

static Tensor addSkip(Node &n, Tensor x, Tensor skip,
                      std::optional<Tensor> bias) {
  return addBias(n, addBias(n, x, skip, "skip"), bias, "bias");
}

static Results
lowerSkipLayerNormalization(Node &n, onnx::MsSkipLayerNormalizationOp op) {
  Tensor sum = addSkip(n, n.input(op.getInput()), n.input(op.getSkip()),
                       n.optionalInput(op.getBias()));
  Results results =
      normalizeLayer(n, sum, -1, n.input(op.getGamma()),
                     n.optionalInput(op.getBeta()), op.getEpsilon());
  results.push_back(sum);
  return results;
}

static Results lowerSkipSimplifiedLayerNormalization(
    Node &n, onnx::MsSkipSimplifiedLayerNormalizationOp op) {
  Tensor sum = addSkip(n, n.input(op.getInput()), n.input(op.getSkip()),
                       n.optionalInput(op.getBias()));
  Results results =
      normalizeByRms(n, sum, -1, n.input(op.getGamma()), op.getEpsilon());
  // It takes the mean to be 0.
  Tensor mean = n.zeros(results[1].shape(), n.getF32Type());
  return {results[0], mean, results[1], sum};
}

static Results
lowerSimplifiedLayerNormalization(Node &n,
                                  onnx::MsSimplifiedLayerNormalizationOp op) {
  return normalizeByRms(n, n.input(op.getX()), op.getAxis(),
                        n.input(op.getScale()), op.getEpsilon());
}

static Tensor countKept(Node &n, std::optional<Tensor> mask,
                        const Shape &tokens) {
  if (mask)
    mask = requireShape(n, *mask, tokens, "mask");
  return n.map({tokens[0]}, [&](const Index &i) {
    if (!mask)
      return Scalar::integer(n, n.getI32Type(), 0);
    return n.sum({tokens[1]}, [&](const Index &k) {
      return ((*mask)({i[0], k[0]}) == 1).to(n.getI32Type());
    });
  });
}

Results
embedAndNormalize(Node &n, const Embeddings &inputs, Tensor gamma, Tensor beta,
                  const APFloat &epsilon,
                  function_ref<Tensor(Value table, Tensor rows)> decode) {
  Tensor wordIds = n.input(inputs.wordIds);
  n.requireRank(wordIds, 2, 2, "input_ids");
  Shape tokens(wordIds.shape());
  SmallVector<Tensor> terms;
  auto embed = [&](Value table, StringRef name, std::optional<Tensor> ids,
                   StringRef idsName) {
    if (ids)
      n.requireBroadcast(*ids, tokens, idsName);
    Tensor rows =
        gatherRows(n, n.input(table), name, tokens, [&](const Index &i) {
          return ids ? n.broadcastLoad(*ids, i) : n.scalar(i[1]);
        });
    if (!terms.empty())
      n.requireEqual(rows.dim(2), terms[0].dim(2),
                     "'" + name +
                         "' and 'word_embedding' differ in their width");
    terms.push_back(decode(table, rows));
  };
  embed(inputs.words, "word_embedding", wordIds, "input_ids");
  embed(inputs.positions, "position_embedding",
        inputs.positionIds ? n.optionalInput(inputs.positionIds) : std::nullopt,
        "position_ids");
  std::optional<Tensor> segmentIds = n.optionalInput(inputs.segmentIds);
  if (segmentIds.has_value() != n.optionalInput(inputs.segments).has_value())
    n.reject("'segment_ids' and 'segment_embedding' must be given together");
  if (segmentIds)
    embed(inputs.segments, "segment_embedding", segmentIds, "segment_ids");

  Tensor sum = n.map(terms[0].shape(), [&](const Index &i) {
    Scalar both = terms[0](i) + terms[1](i);
    return segmentIds ? both + terms[2](i) : both;
  });
  return {normalizeLayer(n, sum, -1, gamma, beta, epsilon).front(),
          countKept(n, n.optionalInput(inputs.mask), tokens), sum};
}

static Results
lowerEmbedLayerNormalization(Node &n, onnx::MsEmbedLayerNormalizationOp op) {
  Embeddings inputs = {.wordIds = op.getInputIds(),
                       .words = op.getWordEmbedding(),
                       .segmentIds = op.getSegmentIds(),
                       .segments = op.getSegmentEmbedding(),
                       .positionIds = op.getPositionIds(),
                       .positions = op.getPositionEmbedding(),
                       .mask = op.getMask()};
  return embedAndNormalize(n, inputs, n.input(op.getGamma()),
                           n.input(op.getBeta()), op.getEpsilon(),
                           [](Value, Tensor rows) { return rows; });
}

/// The GroupNorm of an image `x`, with the attributes and parameters of `op`.
template <typename OpT>
static Tensor normalizeImage(Node &n, OpT op, Tensor x) {
  n.requireRank(x, 4, 4, "X");
  if (op.getActivation() != 0 && op.getActivation() != 1)
    n.reject("'activation' is {0}, but must be 0 or 1", op.getActivation());
  bool isChannelsLast = op.getChannelsLast() != 0;
  Type real = getComputeType(x.getElementType());
  Tensor y =
      normalizeGroups(n, isChannelsLast ? toChannelsFirst(n, x) : x,
                      requireAtLeast(n, "groups", op.getGroups(), 1),
                      n.convert(n.input(op.getGamma()), real),
                      n.convert(n.input(op.getBeta()), real), op.getEpsilon());
  if (op.getActivation() == 1)
    y = n.map(y.shape(), [&](const Index &i) { return y(i) * sigmoid(y(i)); });
  return isChannelsLast ? toChannelsLast(n, y) : y;
}

static Tensor lowerGroupNorm(Node &n, onnx::MsGroupNormOp op) {
  return normalizeImage(n, op, n.input(op.getX()));
}

static Results lowerSkipGroupNorm(Node &n, onnx::MsSkipGroupNormOp op) {
  // What has only [channels] or [batch, channels] is the same for all pixels.
  auto spread = [&](Tensor x) {
    if (x.rank() != 1 && x.rank() != 2)
      return x;
    Shape shape = {x.rank() == 2 ? x.dim(0) : 1, 1, 1, 1};
    shape[op.getChannelsLast() != 0 ? 3 : 1] = x.dim(-1);
    return n.reshape(x, shape);
  };
  std::optional<Tensor> bias = n.optionalInput(op.getBias());
  if (bias)
    bias = spread(*bias);
  Tensor sum =
      addSkip(n, n.input(op.getX()), spread(n.input(op.getSkip())), bias);
  return {normalizeImage(n, op, sum), sum};
}

void addFusedNormalizations(Registry &ops) {
  using namespace onnx;
  ops.add<MsEmbedLayerNormalizationOp>(lowerEmbedLayerNormalization);
  ops.add<MsGroupNormOp>(lowerGroupNorm);
  ops.add<MsSimplifiedLayerNormalizationOp>(lowerSimplifiedLayerNormalization);
  ops.add<MsSkipGroupNormOp>(lowerSkipGroupNorm);
  ops.add<MsSkipLayerNormalizationOp>(lowerSkipLayerNormalization);
  ops.add<MsSkipSimplifiedLayerNormalizationOp>(
      lowerSkipSimplifiedLayerNormalization);
}

} // namespace lapidary
