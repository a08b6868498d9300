// Converts the nodes of a graph or a subgraph, each by its lowering.

#ifndef LAPIDARY_PASSES_LEGALIZE_FLOW_BLOCKS_H
#define LAPIDARY_PASSES_LEGALIZE_FLOW_BLOCKS_H

#include "passes/legalize/core/Datum.h"

namespace lapidary {

/// Converts `block` in the current scope, and returns the operands of its
/// terminator. It judges all nodes that it can before it throws a `Failure`.
Data convertBlock(Node &n, Block &block, ArrayRef<Datum> arguments = {});

/// What a lowering returns whose results need not be tensors with a rank.
Results giveData(Node &n, ArrayRef<Datum> results);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_FLOW_BLOCKS_H
