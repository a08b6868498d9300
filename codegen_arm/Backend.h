#ifndef LAPIDARY_CODEGEN_ARM_BACKEND_H
#define LAPIDARY_CODEGEN_ARM_BACKEND_H

#include "codegen/cpu/CpuBackend.h"

namespace lapidary::arm {

class Backend final : public cpu::CpuBackend {
public:
  StringRef getName() const override { return "aarch64"; }
  llvm::Triple::ArchType getArchitecture() const override {
    return llvm::Triple::aarch64;
  }
  std::string getLevelName(int64_t level) const override;
  llvm::Expected<target::MachineAttr>
  describe(MLIRContext &context, const TargetOptions &options) const override;
  Scalar broadcastFactor(Scalar element, int64_t lanes) const override;
  Scalar emitDot(target::DotAttr dot, Scalar sums, Scalar lhs,
                 Scalar rhs) const override;
};

} // namespace lapidary::arm

#endif // LAPIDARY_CODEGEN_ARM_BACKEND_H
