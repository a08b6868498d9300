// Layers that differ only in their widths share one kernel, to which each
// launch gives its own. LLVM's time then goes by the kinds of layers in a
// model, and not by their number.

#ifndef LAPIDARY_CODEGEN_CPU_SHARING_H
#define LAPIDARY_CODEGEN_CPU_SHARING_H

#include "codegen/cpu/CpuBackend.h"

namespace lapidary::cpu {

/// On a shared kernel. If it is a product, the weights can be read in whole
/// vectors, past the last column. Of a window or a routine, one task has all of
/// a row.
constexpr StringLiteral sharedAttrName = "exec.shared";

inline bool isShared(exec::KernelOp kernel) {
  return kernel->hasAttr(sharedAttrName);
}

/// Gives a kernel its schedules for each variant, after it.
using Scheduler = function_ref<void(exec::KernelOp)>;

/// Replaces families of kernels, which have no schedules yet, by shared ones
/// that have. A kernel that takes much of a run stays as it is.
void shareKernels(ModuleOp module, Scheduler schedule);

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_SHARING_H
