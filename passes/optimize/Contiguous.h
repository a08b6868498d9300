#ifndef LAPIDARY_PASSES_OPTIMIZE_CONTIGUOUS_H
#define LAPIDARY_PASSES_OPTIMIZE_CONTIGUOUS_H

#include "dialects/nn/NNOps.h"

namespace lapidary {

/// Whether `load` reads neighbouring elements in the steps of `loop`.
bool isDenseAlong(nn::LoadOp load, unsigned loop);

/// Makes that so, if need be with a copy of the source before `map`. The copy
/// belongs to the node of the reduction that holds `load`.
void makeContiguous(nn::MapOp map, nn::LoadOp load, unsigned loop);

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_CONTIGUOUS_H
