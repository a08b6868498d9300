#ifndef LAPIDARY_CODEGEN_CPU_JIT_H
#define LAPIDARY_CODEGEN_CPU_JIT_H

#include "codegen/cpu/CpuBackend.h"
#include "dialects/exec/KernelJit.h"

namespace lapidary::cpu {

/// Compiles kernels into this process with `backend`, which is this machine's.
/// The code is for its lowest level on any machine, so all compute the same
/// bits.
class Jit : public exec::KernelJit {
public:
  Jit(Dialect *dialect, const CpuBackend &backend)
      : KernelJit(dialect), backend(backend) {}

  FailureOr<Runner> compile(ArrayRef<exec::KernelOp> kernels) const override;

private:
  const CpuBackend &backend;
};

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_JIT_H
