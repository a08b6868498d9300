#include "codegen/cpu/Jit.h"

#include "codegen/Lowering.h"
#include "codegen/Objects.h"
#include "codegen/cpu/Families.h"
#include "codegen/cpu/Loops.h"
#include "dialects/nn/Formula.h"

#include "llvm/ExecutionEngine/Orc/LLJIT.h"

#include "runtime/program.h"

namespace lapidary::cpu {

using Runner = Jit::Runner;

namespace {

/// How to do the work of one kernel.
struct Call {
  /// The kernel that has the code.
  StringRef name;
  SmallVector<int64_t> sizes;
  lapidary_kernel entry = nullptr;
};

} // namespace

static llvm::Expected<Runner> load(ModuleOp module, SmallVector<Call, 0> calls,
                                   const Cpu &cpu) {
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

  for (Call &call : calls) {
    auto address = (*jit)->lookup(call.name);
    if (!address)
      return address.takeError();
    call.entry = address->toPtr<lapidary_kernel>();
  }
  return [calls = std::move(calls), owner = std::shared_ptr(std::move(*jit))](
             size_t kernel, ArrayRef<void *> buffers) {
    const Call &call = calls[kernel];
    return call.entry(buffers.data(), call.sizes.data(), /*part=*/0,
                      /*parts=*/1, /*oneStream=*/0) == 0;
  };
}

/// Whether code for any sizes gives the same bits, and loses less time in one
/// run than LLVM would take for the kernel's own.
static bool mayShareCode(exec::KernelOp kernel) {
  constexpr int64_t mostOperations = 1 << 26;
  Expr operations;
  for (Operation *op : nn::collect<Operation *>(kernel)) {
    // The order of a sum follows from its length, if that is known.
    if (auto reduce = dyn_cast<nn::ReduceOp>(op);
        reduce && isa<FloatType>(reduce.getType()) &&
        reduce.getCombiner() != nn::Combiner::Max &&
        reduce.getCombiner() != nn::Combiner::Min)
      return false;
    if (op != kernel)
      operations += product(nn::getLoopExtents(op));
  }
  return !nn::findDot(kernel) && isAtMost(operations, mostOperations);
}

FailureOr<Runner> Jit::compile(ArrayRef<exec::KernelOp> kernels) const {
  Location location = kernels.front()->getLoc();
  target::MachineAttr machine =
      llvm::cantFail(backend.describe(*getContext(), {}));
  Cpu cpu{backend, machine, machine.getVariants().front()};
  OwningOpRef<ModuleOp> schedules = ModuleOp::create(location),
                        module = ModuleOp::create(location);
  auto b = ImplicitLocOpBuilder::atBlockEnd(location, schedules->getBody());
  llvm::MapVector<exec::KernelOp, Call> calls;
  for (exec::KernelOp kernel : kernels)
    calls[kernel].name = kernel.getSymName();
  SmallVector<exec::KernelOp> emitted;
  for (const Family &family :
       findFamilies(llvm::filter_to_vector(kernels, mayShareCode),
                    {/*isOfWidths=*/false})) {
    Generalization general = family.generalize(/*model=*/0);
    exec::KernelOp shared = emitted.emplace_back(general.kernel.release());
    b.insert(shared);
    for (auto [member, sizes] : llvm::zip_equal(family.members, general.values))
      calls[member.kernel] = {shared.getSymName(), sizes};
  }
  llvm::copy_if(kernels, std::back_inserter(emitted),
                std::not_fn(mayShareCode));
  for (exec::KernelOp kernel : emitted)
    if (failed(emitKernel(kernel, chooseSchedules(b, kernel, cpu), cpu,
                          kernel.getSymName(), *module)))
      return failure();
  llvm::Expected<Runner> runner =
      load(*module, llvm::to_vector<0>(llvm::make_second_range(calls)), cpu);
  if (!runner)
    return emitError(location, "cannot fold constants: ")
           << toString(runner.takeError());
  return *runner;
}

} // namespace lapidary::cpu
