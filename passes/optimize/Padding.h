// Copies of a product's operands with more elements than they have.

#ifndef LAPIDARY_PASSES_OPTIMIZE_PADDING_H
#define LAPIDARY_PASSES_OPTIMIZE_PADDING_H

#include "dialects/nn/NNOps.h"

namespace lapidary {

/// Copies what `load` reads with its padding round it, as `element`s, and drops
/// the guards. It does nothing to a load that is too irregular.
void padInMemory(nn::MapOp map, nn::LoadOp load, Type element);

/// Lengthens the innermost loop of `dot` to `length`, with zeros in copies of
/// both factors. It does nothing, and says so, unless each is a stored factor
/// that has that loop as a dimension.
bool fillDepth(nn::MapOp map, nn::ReduceOp dot, int64_t length);

/// Where an image has few channels and lies in planes, makes the taps of a line
/// the innermost loop of `dot`, in whole `group`s, unless that takes more
/// terms. The further taps have weights of 0, so the factors must be integers.
void groupAlongLines(nn::MapOp map, nn::ReduceOp dot, int64_t group);

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_PADDING_H
