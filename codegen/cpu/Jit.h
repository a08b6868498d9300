#ifndef LAPIDARY_CODEGEN_CPU_JIT_H
#define LAPIDARY_CODEGEN_CPU_JIT_H

#include "dialects/exec/ExecOps.h"

#include <functional>

namespace lapidary::x86 {

/// Compiles kernels that use no symbols into this process. The result runs the
/// kernel of a given number on buffers, and tells whether it succeeded.
///
/// The code is for x86-64-v2 on any machine, so all compute the same bits.
FailureOr<std::function<bool(size_t, ArrayRef<void *>)>>
compileInProcess(ArrayRef<exec::KernelOp> kernels);

} // namespace lapidary::x86

#endif // LAPIDARY_CODEGEN_CPU_JIT_H
