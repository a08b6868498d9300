// ONNX Runtime's attention ops.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_ATTENTION_CONTRIBATTENTION_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_ATTENTION_CONTRIBATTENTION_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// The attributes and the optional inputs of ONNX Runtime's Attention, which
/// its other attention ops have in part.
struct AttentionOptions {
  int64_t heads = 0;
  /// By default 1 / sqrt(size).
  std::optional<double> scale;
  bool isCausal = false;
  /// Which keys count: their range, or a 1 for each.
  std::optional<Tensor> mask;
  /// What the mask adds to the other keys' scores.
  double maskedScore = 0;
  std::optional<Tensor> bias;
  /// How much of the past is filled, if it has room for the present too.
  std::optional<Tensor> pastLength;
  /// How many elements of a head turn with their position; 0 stands for all.
  std::optional<int64_t> rotarySize;
  /// The sizes of the queries, keys and values of all heads, if they differ.
  std::optional<ArrayRef<int64_t>> hiddenSizes;
};

/// Attention within `packed`, which holds each token's queries, keys and values
/// side by side. Gives the result and the present, which like `past` is
/// [2, batch, heads, length, size].
Results attendWithin(Node &n, Tensor packed, std::optional<Tensor> past,
                     const AttentionOptions &options);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_ATTENTION_CONTRIBATTENTION_H
