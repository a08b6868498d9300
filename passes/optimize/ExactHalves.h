#ifndef LAPIDARY_PASSES_OPTIMIZE_EXACTHALVES_H
#define LAPIDARY_PASSES_OPTIMIZE_EXACTHALVES_H

#include "dialects/nn/NNOps.h"

namespace lapidary {

/// Fewer weights than this take less room than the code that widens them.
constexpr int64_t fewestNarrowWeights = 4096;

/// Stores float32 weights in 16 bits where that changes none of them, and their
/// product may wait for memory. Most language models are trained in 16 bits,
/// and only exported in 32; the scales of their blocks then fit as well.
void storeExactHalves(Operation *function);

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_EXACTHALVES_H
