#include "codegen_cuda/Kernels.h"

#include "codegen/Lowering.h"
#include "codegen_cuda/Schedules.h"
#include "dialects/nn/Formula.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"

namespace lapidary::cuda {

void addDeviceDialects(DialectRegistry &registry) {
  registry.insert<gpu::GPUDialect, NVVM::NVVMDialect>();
  registerGPUDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}

/// The runtime aligns whole buffers, so only a view can start out of line.
static int64_t getAlignment(Value buffer) {
  auto view = buffer.getDefiningOp<exec::ViewOp>();
  return view ? view.getOffset().getAlignment(getAlignment(view.getSource()))
              : vectorBytes;
}

/// For each kernel, the alignment that each buffer has in all its launches.
static llvm::StringMap<SmallVector<int64_t>> findAlignments(ModuleOp module) {
  llvm::StringMap<SmallVector<int64_t>> alignments;
  for (auto kernel : module.getOps<exec::KernelOp>())
    alignments[kernel.getSymName()].assign(kernel.getBody()->getNumArguments(),
                                           vectorBytes);
  module.walk([&](exec::LaunchOp launch) {
    for (auto [alignment, buffer] :
         llvm::zip_equal(alignments[launch.getKernel()], launch.getBuffers()))
      alignment = std::min(alignment, getAlignment(buffer));
  });
  return alignments;
}

LogicalResult checkKernels(ModuleOp module) {
  // Parameters may take 4 KiB, and one is for the failure flag.
  constexpr size_t limit = 4096 / sizeof(int64_t) - 1;
  LogicalResult result = success();
  for (auto kernel : module.getOps<exec::KernelOp>()) {
    size_t count =
        kernel.getBody()->getNumArguments() + kernel.getSizes().size();
    if (count <= limit)
      continue;
    InFlightDiagnostic error =
        emitError(kernel.getLoc())
        << "it depends on " << count
        << " tensors and dynamic sizes, but a CUDA kernel takes at most "
        << limit;
    error.attachNote() << "divide its inputs among several nodes";
    result = error;
  }
  return result;
}

DeviceModule emitKernels(ModuleOp module, const Gpu &gpu,
                         ProductFilter usesLibrary) {
  ImplicitLocOpBuilder b(module.getLoc(), module.getContext());
  auto code = gpu::GPUModuleOp::create(b, "kernels");
  DeviceModule device{code.getOperation()};
  llvm::StringMap<SmallVector<int64_t>> alignments = findAlignments(module);
  for (auto kernel : module.getOps<exec::KernelOp>()) {
    auto emit = [&](StringRef suffix, function_ref<void(Emitter &)> schedule) {
      std::string name = (kernel.getSymName() + suffix).str();
      Emitter e(kernel, gpu, alignments[kernel.getSymName()], name, code);
      schedule(e);
      e.finish();
      return Entry{name, e.blocks, e.threads};
    };
    KernelPlan &plan = device.plans.emplace_back(kernel.getSymbols());
    plan.entry = emit("", [&](Emitter &e) {
      if (kernel.isRoutine())
        scheduleTasks(e);
      else if (scheduleAttention(e) || scheduleProduct(e))
        device.gainsFromAmpere = true;
      else if (!scheduleReductions(e) && !scheduleTranspose(e))
        scheduleElements(e);
    });
    std::optional<LibraryProduct> product = LibraryProduct::match(kernel);
    if (!product || !usesLibrary(*product))
      continue;
    plan.product = product;
    if (Value stored = product->unfinished)
      plan.epilogue =
          emit("_epilogue", [&](Emitter &e) { scheduleElements(e, stored); });
  }
  return device;
}

} // namespace lapidary::cuda
