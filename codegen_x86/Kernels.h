#ifndef LAPIDARY_CODEGEN_X86_KERNELS_H
#define LAPIDARY_CODEGEN_X86_KERNELS_H

#include "codegen_x86/Cpu.h"
#include "dialects/exec/ExecOps.h"

#include "mlir/Pass/Pass.h"

namespace lapidary::x86 {

/// Adds vector code for `kernel` to `module`, as the `lapidary_kernel` `name`.
void emitKernel(exec::KernelOp kernel, const Cpu &cpu, StringRef name,
                ModuleOp module);

/// `convert-exec-to-x86` replaces each kernel of a module with its vector code,
/// for reading and testing.
std::unique_ptr<Pass> createConvertExecToX86();

} // namespace lapidary::x86

#endif // LAPIDARY_CODEGEN_X86_KERNELS_H
