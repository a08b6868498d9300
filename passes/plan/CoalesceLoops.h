#ifndef LAPIDARY_PASSES_PLAN_COALESCELOOPS_H
#define LAPIDARY_PASSES_PLAN_COALESCELOOPS_H

#include "dialects/exec/ExecOps.h"

namespace lapidary {

/// Drops the loops of extent 1 from `kernel` and its reductions, and joins
/// neighbours that every expression steps through as one. Rows get longer, and
/// kernels that differed only in how a shape was cut become equal.
void coalesceLoops(exec::KernelOp kernel);

} // namespace lapidary

#endif // LAPIDARY_PASSES_PLAN_COALESCELOOPS_H
