#ifndef LAPIDARY_CODEGEN_CPU_LOCKSTEP_H
#define LAPIDARY_CODEGEN_CPU_LOCKSTEP_H

#include "dialects/exec/ExecOps.h"

namespace lapidary::cpu {

/// Whether neighbouring tasks of a routine take one path, and read and write
/// neighbouring elements of its results, so that they can be a vector's lanes.
bool runsInLockstep(exec::KernelOp kernel);

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_LOCKSTEP_H
