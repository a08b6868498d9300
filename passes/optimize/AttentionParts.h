#ifndef LAPIDARY_PASSES_OPTIMIZE_ATTENTIONPARTS_H
#define LAPIDARY_PASSES_OPTIMIZE_ATTENTIONPARTS_H

#include "dialects/nn/Sizes.h"

namespace lapidary {

/// Where a run may have few queries for many keys, as in decoding, the heads
/// alone are too few tasks for the threads. So a new map attends to each part
/// of the keys, and `map` joins the parts. A run with many queries has one.
void splitKeys(nn::MapOp map, const nn::Sizes &sizes);

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_ATTENTIONPARTS_H
