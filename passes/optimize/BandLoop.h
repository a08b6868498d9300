#ifndef LAPIDARY_PASSES_OPTIMIZE_BANDLOOP_H
#define LAPIDARY_PASSES_OPTIMIZE_BANDLOOP_H

#include "passes/optimize/Chain.h"

namespace lapidary {

/// Gives the users of `chain` the result of a loop that runs it in `bands`, of
/// which there is at least one. The loop's symbols join `sizes`, and are
/// numbered on from `symbolCount`.
nn::LoopOp writeBandLoop(const Chain &chain, const Expr &bands,
                         nn::Sizes &sizes, unsigned &symbolCount);

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_BANDLOOP_H
