// ONNX Runtime's norms, with the sums before them and the activations after.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_FUSED_FUSEDNORMALIZATIONS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_FUSED_FUSEDNORMALIZATIONS_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// The inputs that EmbedLayerNormalization shares with its quantized form.
struct Embeddings {
  Value wordIds, words, segmentIds, segments;
  /// Null for positions that count from 0.
  Value positionIds;
  Value positions, mask;
};

/// Gives the normalized sum of each token's embeddings, the number of tokens
/// that each sequence's mask keeps, and the plain sum. `decode` makes floats of
/// the rows that were taken from a table.
Results
embedAndNormalize(Node &n, const Embeddings &inputs, Tensor gamma, Tensor beta,
                  const APFloat &epsilon,
                  function_ref<Tensor(Value table, Tensor rows)> decode);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_FUSED_FUSEDNORMALIZATIONS_H
