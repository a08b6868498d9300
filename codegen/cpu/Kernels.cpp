#include "codegen/cpu/Loops.h"
#include "codegen/cpu/Transposes.h"
#include "dialects/nn/Formula.h"

namespace lapidary::cpu {

using exec::StageKind;

static bool emitStages(Emitter &e, ArrayRef<exec::StageOp> stages) {
  exec::StageOp last = stages.back(),
                before = stages.size() > 1 ? stages.front() : nullptr;
  StageKind kind = last.getKind();
  auto mayFollow = [&](StageKind first) {
    return !before || (stages.size() == 2 && before.getKind() == first &&
                       before.getLoops() == last.getLoops() &&
                       before.getBlock() == last.getBlock());
  };
  if (e.kernel.isRoutine())
    return kind == StageKind::Statements && !before && emitStatements(e, last);
  if (nn::findReduction(e.kernel, nn::Combiner::Attend))
    return (kind == StageKind::AttendTiles || kind == StageKind::AttendRows) &&
           !before && emitAttention(e, last);
  if (kind == StageKind::Product)
    return mayFollow(StageKind::PackColumns) && emitProduct(e, last, before);
  if (kind == StageKind::Transpose)
    return !before && emitTranspose(e, last);
  if (kind == StageKind::Window)
    return !before && emitWindow(e, last);
  return kind == StageKind::Rows && mayFollow(StageKind::KeepTerms) &&
         emitRows(e, last, before);
}

LogicalResult emitKernel(exec::KernelOp kernel,
                         ArrayRef<exec::ScheduleOp> schedules, const Cpu &cpu,
                         StringRef name, ModuleOp module) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), module.getBody());
  Type pointer = b.getType<LLVM::LLVMPointerType>(), number = b.getI64Type();
  auto function = LLVM::LLVMFuncOp::create(
      b, name,
      LLVM::LLVMFunctionType::get(b.getI32Type(),
                                  {pointer, pointer, number, number, number}));
  function.setVisibility_(LLVM::Visibility::Hidden);
  function.addEntryBlock(b);
  // The two tables are the kernel's to read alone, so loads from them can leave
  // loops.
  for (unsigned table : {0, 1})
    function.setArgAttr(table, LLVM::LLVMDialect::getNoAliasAttrName(),
                        b.getUnitAttr());

  Emitter e(kernel, cpu, function);
  e.codec.hasBrainRounding = cpu.roundsBrainFloats(kernel);
  for (exec::ScheduleOp schedule : schedules) {
    bool suits = true;
    e.when(e.getGuards(schedule),
           [&] { suits = emitStages(e, schedule.getStages()); });
    if (!suits)
      return schedule.emitOpError() << "does not suit its kernel";
  }
  e.finish();
  return success();
}

} // namespace lapidary::cpu
