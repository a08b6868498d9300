#ifndef LAPIDARY_CODEGEN_X86_BACKEND_H
#define LAPIDARY_CODEGEN_X86_BACKEND_H

#include "codegen/cpu/CpuBackend.h"

namespace lapidary::x86 {

class Backend final : public cpu::CpuBackend {
public:
  StringRef getName() const override { return "x86-64"; }
  llvm::Triple::ArchType getArchitecture() const override {
    return llvm::Triple::x86_64;
  }
  std::string getLevelName(int64_t level) const override {
    return "x86-64-v" + std::to_string(level);
  }
  std::string getVariantName(int64_t level, int64_t extensions) const override;
  bool runsHere(const Variant &variant) const override;
  llvm::Expected<target::MachineAttr>
  describe(MLIRContext &context, const TargetOptions &options) const override;
  Scalar emitDot(target::DotAttr dot, Scalar sums, Scalar lhs,
                 Scalar rhs) const override;
  Scalar widenSums(Scalar pairs) const override;
  bool masksNarrowLoads(target::VariantAttr variant) const override {
    return variant.getLevel() >= 4;
  }
  std::optional<Scalar>
  packBytes(const std::array<Scalar, 4> &words) const override;
  const cpu::MatrixUnit *getMatrixUnit() const override;
  std::unique_ptr<cpu::Probe>
  makeProbe(int level, ArrayRef<Variant> variants) const override;
};

} // namespace lapidary::x86

#endif // LAPIDARY_CODEGEN_X86_BACKEND_H
