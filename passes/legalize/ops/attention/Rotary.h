// Rotary position embeddings.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_ATTENTION_ROTARY_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_ATTENTION_ROTARY_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// The angles by which each token's pairs of elements turn, as two tensors of
/// [batch or 1, length, pairs].
struct Rotation {
  Tensor cos, sin;

  /// Takes the rows of two tables for the position of each [batch, token].
  static Rotation lookUp(Node &n, Tensor cos, Tensor sin, ArrayRef<Expr> tokens,
                         TensorBuilder::Formula position);

  /// Turns the first elements of each head of `x`. A pair is two neighbours if
  /// they are `interleaved`, else one element from each half.
  Tensor apply(Node &n, Tensor x, bool interleaved) const;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_ATTENTION_ROTARY_H
