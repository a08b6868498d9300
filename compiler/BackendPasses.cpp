// The back ends as passes, so that their code can be read and tested.

#include "codegen/Lowering.h"
#include "codegen/cpu/Kernels.h"
#include "codegen_cuda/Kernels.h"
#include "passes/Passes.h"

namespace lapidary {

#define GEN_PASS_DEF_CONVERTEXECTOGPU
#define GEN_PASS_DEF_CONVERTEXECTOX86
#include "passes/Passes.h.inc"

namespace {

struct ConvertExecToX86 : impl::ConvertExecToX86Base<ConvertExecToX86> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    addCodeDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    x86::Cpu cpu = x86::Cpu::atLevel(std::clamp(level.getValue(), 2, 4));
    for (Operation *op :
         llvm::to_vector(llvm::make_pointer_range(*module.getBody()))) {
      if (auto kernel = dyn_cast<exec::KernelOp>(op))
        x86::emitKernel(kernel, cpu, kernel.getSymName(), module);
      op->erase();
    }
  }
};

struct ConvertExecToGpu : impl::ConvertExecToGpuBase<ConvertExecToGpu> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    addCodeDialects(registry);
    cuda::addDeviceDialects(registry);
  }

  void runOnOperation() override {
    if (failed(cuda::checkKernels(getOperation())))
      return signalPassFailure();
    cuda::DeviceModule device = cuda::emitKernels(
        getOperation(), {architecture, tf32},
        [&](const cuda::LibraryProduct &) { return cublas.getValue(); });
    Block &body = *getOperation().getBody();
    body.clear();
    body.push_back(device.code.release());
  }
};

} // namespace

} // namespace lapidary
