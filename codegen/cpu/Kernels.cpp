#include "codegen/cpu/Kernels.h"

#include "codegen/Lowering.h"
#include "codegen/cpu/Schedules.h"

namespace lapidary::x86 {

void emitKernel(exec::KernelOp kernel, const Cpu &cpu, StringRef name,
                ModuleOp module) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), module.getBody());
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  auto function = LLVM::LLVMFuncOp::create(
      b, name,
      LLVM::LLVMFunctionType::get(
          b.getI32Type(), {pointer, pointer, b.getI64Type(), b.getI64Type()}));
  function.setVisibility_(LLVM::Visibility::Hidden);
  function.addEntryBlock(b);
  // The two tables are the kernel's to read alone, so loads from them can leave
  // loops.
  for (unsigned table : {0, 1})
    function.setArgAttr(table, LLVM::LLVMDialect::getNoAliasAttrName(),
                        b.getUnitAttr());

  Emitter e(kernel, cpu, function);
  if (kernel.isRoutine())
    scheduleRoutine(e);
  else if (!scheduleProduct(e) && !scheduleWindow(e))
    scheduleRows(e);
  e.finish();
}

} // namespace lapidary::x86
