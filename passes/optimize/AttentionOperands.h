// What exporters compute in memory for an attention, though its kernel has no
// need of that: repeated heads, scaled keys, rotated queries and whole masks.

#ifndef LAPIDARY_PASSES_OPTIMIZE_ATTENTIONOPERANDS_H
#define LAPIDARY_PASSES_OPTIMIZE_ATTENTIONOPERANDS_H

#include "dialects/nn/NNOps.h"

namespace lapidary {

/// Has the `attend` of `map` compute those itself. Returns the map that then
/// holds it: where the heads come in groups, those are a loop of their own.
nn::MapOp absorbOperands(nn::MapOp map);

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_ATTENTIONOPERANDS_H
