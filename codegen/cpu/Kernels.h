#ifndef LAPIDARY_CODEGEN_CPU_KERNELS_H
#define LAPIDARY_CODEGEN_CPU_KERNELS_H

#include "codegen_x86/Cpu.h"
#include "dialects/exec/ExecOps.h"

#include "mlir/IR/BuiltinOps.h"

namespace lapidary::x86 {

/// Adds vector code for `kernel` to `module`, as the `lapidary_kernel` `name`.
void emitKernel(exec::KernelOp kernel, const Cpu &cpu, StringRef name,
                ModuleOp module);

} // namespace lapidary::x86

#endif // LAPIDARY_CODEGEN_CPU_KERNELS_H
