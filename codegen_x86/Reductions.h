#ifndef LAPIDARY_CODEGEN_X86_REDUCTIONS_H
#define LAPIDARY_CODEGEN_X86_REDUCTIONS_H

#include "codegen_x86/Emitter.h"

namespace lapidary::x86 {

struct ReductionOptions {
  /// How many steps go into one iteration of the innermost loop.
  int64_t unroll = 1;
  /// Called at the top of each such iteration, with the reduction's indices.
  function_ref<void(ArrayRef<Expr>)> onIteration;
};

/// Runs `reduce` for all of `points` in one nest of loops, with an accumulator
/// for each, and gives each point its result. Loads that points share are made
/// once, so this is the inner loop of every register tile.
void emitReductions(Emitter &e, nn::ReduceOp reduce,
                    MutableArrayRef<Point> points,
                    const ReductionOptions &options = {});

} // namespace lapidary::x86

#endif // LAPIDARY_CODEGEN_X86_REDUCTIONS_H
