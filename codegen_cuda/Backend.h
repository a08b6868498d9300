#ifndef LAPIDARY_CODEGEN_CUDA_BACKEND_H
#define LAPIDARY_CODEGEN_CUDA_BACKEND_H

#include "codegen/Backend.h"

namespace lapidary::cuda {

class Backend final : public lapidary::Backend {
public:
  StringRef getName() const override { return "cuda"; }
  llvm::Triple::ArchType getArchitecture() const override {
    return llvm::Triple::x86_64;
  }
  void addDialects(DialectRegistry &registry) const override;
  llvm::Expected<target::MachineAttr>
  describe(MLIRContext &context, const TargetOptions &options) const override;
  LogicalResult schedule(ModuleOp module) const override;
  Requirements getRequirements(ModuleOp module) const override;
  OwningOpRef<Operation *> emit(ModuleOp module,
                                target::VariantAttr variant) const override;
  llvm::Expected<KernelCode> generate(const CodeJob &job) const override;
};

} // namespace lapidary::cuda

#endif // LAPIDARY_CODEGEN_CUDA_BACKEND_H
