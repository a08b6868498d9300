// Attention's operands have the shape [batch, heads, length, size]. These
// functions bring tensors to it and back by views, which cost no copy.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_ATTENTION_HEADS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_ATTENTION_HEADS_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// The heads of `x`, the input `name`, which is [batch, length, heads * size].
Tensor splitHeads(Node &n, Tensor x, const Expr &heads, StringRef name);
/// The inverse of `splitHeads`.
Tensor joinHeads(Node &n, Tensor x);

/// The inputs `past_key` and `past_value`: both, or neither.
std::array<std::optional<Tensor>, 2> readPast(Node &n, Value key, Value value);
/// Returns `past`, the input `name`, which must be like `x` but for its length.
Tensor requirePast(Node &n, Tensor past, Tensor x, StringRef name);
/// `x`, after `past` if there is one.
Tensor appendToPast(Node &n, std::optional<Tensor> past, Tensor x,
                    StringRef name);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_ATTENTION_HEADS_H
