#include "codegen/cpu/Jit.h"

#include "codegen/Lowering.h"
#include "codegen/Objects.h"
#include "codegen/cpu/Loops.h"

#include "llvm/ExecutionEngine/Orc/LLJIT.h"

#include "runtime/program.h"

namespace lapidary::cpu {

using Runner = Jit::Runner;

static llvm::Expected<Runner>
load(ModuleOp module, ArrayRef<exec::KernelOp> kernels, const Cpu &cpu) {
  llvm::LLVMContext context;
  auto code = translateToLLVM(module, context);
  if (!code)
    return code.takeError();
  llvm::Expected<Object> object = emitObject(**code, cpu.machine, cpu.variant);
  if (!object)
    return object.takeError();
  auto jit = llvm::orc::LLJITBuilder()
                 .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                 .create();
  if (!jit)
    return jit.takeError();
  (*jit)->getMainJITDylib().addToLinkOrder(
      *(*jit)->getProcessSymbolsJITDylib());
  if (llvm::Error error = (*jit)->addObjectFile(std::move(*object)))
    return error;

  std::vector<lapidary_kernel> entries;
  for (exec::KernelOp kernel : kernels) {
    auto address = (*jit)->lookup(kernel.getSymName());
    if (!address)
      return address.takeError();
    entries.push_back(address->toPtr<lapidary_kernel>());
  }
  return [entries, owner = std::shared_ptr(std::move(*jit))](
             size_t kernel, ArrayRef<void *> buffers) {
    return entries[kernel](buffers.data(), /*sizes=*/nullptr, /*part=*/0,
                           /*parts=*/1, /*oneStream=*/0) == 0;
  };
}

FailureOr<Runner> Jit::compile(ArrayRef<exec::KernelOp> kernels) const {
  Location location = kernels.front()->getLoc();
  target::MachineAttr machine =
      llvm::cantFail(backend.describe(*getContext(), {}));
  Cpu cpu{backend, machine, machine.getVariants().front()};
  OwningOpRef<ModuleOp> schedules = ModuleOp::create(location),
                        module = ModuleOp::create(location);
  auto b = ImplicitLocOpBuilder::atBlockEnd(location, schedules->getBody());
  for (exec::KernelOp kernel : kernels)
    if (failed(emitKernel(kernel, chooseSchedules(b, kernel, cpu), cpu,
                          kernel.getSymName(), *module)))
      return failure();
  llvm::Expected<Runner> runner = load(*module, kernels, cpu);
  if (!runner)
    return emitError(location, "cannot fold constants: ")
           << toString(runner.takeError());
  return *runner;
}

} // namespace lapidary::cpu
