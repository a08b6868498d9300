// ONNX Runtime's quantized attention, embeddings and LSTM: the float layers,
// with other products and tables.

#include "dialects/onnx/ContribOps.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/attention/ContribAttention.h"
#include "passes/legalize/ops/attention/DotProductAttention.h"
#include "passes/legalize/ops/fused/FusedNormalizations.h"
#include "passes/legalize/ops/products/Products.h"
#include "passes/legalize/ops/quantization/Quantization.h"
#include "passes/legalize/ops/recurrent/Recurrence.h"

namespace lapidary {

static Results lowerAttention(Node &n, onnx::MsQAttentionOp op) {
  if (op.getPastPresentShareBuffer() != 0)
    n.reject("'past_present_share_buffer' is {0}, but this operator has no "
             "input for the length of the past",
             op.getPastPresentShareBuffer());
  Tensor x = n.input(op.getInput()), w = n.input(op.getWeight());
  n.requireRank(x, 3, 3, "input");
  n.requireRank(w, 2, 2, "weight");
  auto ofX = Quantization::of(n, op.getInputScale(), op.getInputZeroPoint());
  auto ofW = Quantization::of(n, op.getWeightScale(), op.getWeightZeroPoint(),
                              perColumn(n, w));
  Tensor packed = addBias(n, QuantizedProduct(n, x, ofX, w, ofW).getReals(n),
                          n.input(op.getBias()), "bias");

  AttentionOptions options;
  options.heads = op.getNumHeads();
  if (std::optional<APFloat> scale = op.getScale())
    options.scale = getScaleUnlessZero(*scale);
  options.isCausal = op.getUnidirectional() == 1;
  options.mask = n.optionalInput(op.getMaskIndex());
  options.maskedScore = op.getMaskFilterValue().convertToDouble();
  if (op.getDoRotary() == 1)
    options.rotarySize = 0;
  return attendWithin(n, packed, n.optionalInput(op.getPast()), options);
}

static Results lowerEmbeddings(Node &n, onnx::MsQEmbedLayerNormalizationOp op) {
  Embeddings inputs = {.wordIds = op.getInputIds(),
                       .words = op.getWordEmbeddingQuant(),
                       .segmentIds = op.getSegmentIds(),
                       .segments = op.getSegmentEmbedding(),
                       .positions = op.getPositionEmbeddingQuant(),
                       .mask = op.getMask()};
  auto getQuantization = [&](Value table) {
    if (table == inputs.words)
      return Quantization::of(n, op.getWordEmbeddingScale(),
                              op.getWordEmbeddingZeroPoint());
    if (table == inputs.positions)
      return Quantization::of(n, op.getPositionEmbeddingScale(),
                              op.getPositionEmbeddingZeroPoint());
    if (!n.optionalInput(op.getSegmentEmbeddingScale()))
      n.reject("'segment_embedding' is given without its scale");
    return Quantization::of(n, op.getSegmentEmbeddingScale(),
                            op.getSegmentEmbeddingZeroPoint());
  };
  Tensor gamma = dequantize(
      n, n.input(op.getGammaQuant()),
      Quantization::of(n, op.getGammaScale(), op.getGammaZeroPoint()));
  Tensor beta =
      dequantize(n, n.input(op.getBetaQuant()),
                 Quantization::of(n, op.getBetaScale(), op.getBetaZeroPoint()));
  Results results = embedAndNormalize(
      n, inputs, gamma, beta, op.getEpsilon(), [&](Value table, Tensor rows) {
        return dequantize(n, rows, getQuantization(table));
      });
  return {results[0], results[1]};
}

namespace {

/// The weights of a quantized LSTM: [directions, depth, 4 * hidden], with a
/// scale and a zero point for each direction, or for each of its columns.
struct LstmWeights {
  /// Quantizes `rows`, and multiplies them by a direction's weights.
  Tensor operator()(Tensor rows, int64_t direction) const {
    auto ofDirection = [&](Tensor x, StringRef name) {
      n.requireRank(x, 1, 3, name);
      n.requireEqual(x.dim(0), weights.dim(0),
                     "'" + name + "' and the weights differ in directions");
      return n.reshape(sliceAxis(n, x, 0, direction, 1),
                       x.shape().drop_front());
    };
    Tensor w = ofDirection(weights, "W");
    auto ofW = Quantization::of(
        n, scale, zeroPoint, [&](Tensor parameter, StringRef name) {
          return perColumn(n, w)(ofDirection(parameter, name), name);
        });
    auto [x, ofX] = quantizeDynamically(n, rows);
    return QuantizedProduct(n, x, ofX, w, ofW).getReals(n);
  }

  Node &n;
  Tensor weights;
  Value scale, zeroPoint;
};

} // namespace

static Results lowerLstm(Node &n, onnx::MsDynamicQuantizeLSTMOp op) {
  constexpr int64_t gates = 4;
  LstmLayer layer = LstmLayer::of(op);
  Tensor w = n.input(op.getW()), r = n.input(op.getR());
  n.requireRank(w, 3, 3, "W");
  n.requireRank(r, 3, 3, "R");
  Expr hidden = r.dim(1), directions = layer.countDirections();
  w = requireShape(n, w, {directions, w.dim(1), gates * hidden}, "W");
  r = requireShape(n, r, {directions, hidden, gates * hidden}, "R");
  return runLstm(n, layer, hidden,
                 LstmWeights{n, w, op.getWScale(), op.getWZeroPoint()},
                 LstmWeights{n, r, op.getRScale(), op.getRZeroPoint()});
}

void addQuantizedLayers(Registry &ops) {
  ops.add<onnx::MsQAttentionOp>(lowerAttention)
      .condition("`past_present_share_buffer` is 0.");
  ops.add<onnx::MsQEmbedLayerNormalizationOp>(lowerEmbeddings);
  ops.add<onnx::MsDynamicQuantizeLSTMOp>(lowerLstm);
}

} // namespace lapidary
