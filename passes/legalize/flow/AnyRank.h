// Tensors that may have many ranks, as an input with no declared shape does.
// Compiling each node for each combination of them, as `Node::decide` would,
// gives much code, and none of it is fused.

#ifndef LAPIDARY_PASSES_LEGALIZE_FLOW_ANYRANK_H
#define LAPIDARY_PASSES_LEGALIZE_FLOW_ANYRANK_H

#include "passes/legalize/flow/Versions.h"

namespace lapidary {

/// The results of `convert`. If just one of `inputs` has no rank, the whole
/// graph is converted for each rank of it, and those that it takes are kept.
Data convertForEachRank(Node &n, ArrayRef<Datum> inputs,
                        GraphConverter convert);

/// Whether the node's operands may have more than a few combinations of ranks.
bool hasManyRanks(Node &n);

/// Applies `lower`, whose operands broadcast together, once for all their
/// ranks: each is given leading axes of size 1, up to its highest rank.
Datum broadcastAnyRank(Node &n, function_ref<Tensor()> lower);

/// The unranked `x`, with leading axes of size 1 up to `rank`, which it must
/// not exceed.
Tensor padToRank(Node &n, const Datum &x, int64_t rank);

/// Rejects one of several cases of a node or a graph if the rank of a result
/// could not be kept at run time. The other cases then still compile.
void requireStorableRanks(const Node &n, ArrayRef<Datum> results);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_FLOW_ANYRANK_H
