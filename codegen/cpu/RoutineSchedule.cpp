#include "codegen/Statements.h"
#include "codegen/cpu/Schedules.h"
#include "dialects/nn/Demand.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

namespace lapidary::x86 {

/// Whether neighbouring tasks take the same path, and write to neighbours.
static bool runsInLockstep(exec::KernelOp kernel) {
  ArrayRef<Expr> extents = kernel.getExtents();
  if (extents.empty() || !extents.back().getConstant())
    return false;
  unsigned column = extents.size() - 1;
  return llvm::all_of(nn::collect<Operation *>(kernel), [&](Operation *op) {
    return TypeSwitch<Operation *, bool>(op)
        .Case<nn::VariableOp, nn::ReadOp, scf::ForOp, scf::WhileOp>(
            [](Operation *) { return false; })
        .Case([](nn::ReduceOp reduce) { return !!nn::getDemand(reduce); })
        .Case([&](scf::IfOp branch) {
          return !nn::getLoopsUsed(branch.getCondition()).test(column);
        })
        .Case([&](nn::WriteOp write) {
          return write.getVariables().empty() &&
                 write.getIndices()[0].getStride(column) == 1;
        })
        .Default(true);
  });
}

void scheduleRoutine(Emitter &e) {
  Shape tasks(e.kernel.getExtents());
  if (!runsInLockstep(e.kernel))
    return e.forEachTask(tasks,
                         [&](const Index &task) { emitTask(e, {task}); });

  constexpr int64_t vectorsPerTask = 16;
  int64_t lanes = e.cpu.getLanes(e.getF32Type());
  Expr vectors = ceilDiv(tasks.back(), lanes);
  tasks.back() = ceilDiv(vectors, vectorsPerTask);
  e.forEachTask(tasks, [&](const Index &task) {
    Expr first = task.back() * vectorsPerTask;
    e.loop(first, min(first + vectorsPerTask, vectors, e.getExtents()), vectors,
           [&](const Expr &vector) {
             forColumnTile(e, vector, lanes, [&](const Columns &columns) {
               emitTask(e, coverColumns(e, {task}, columns, lanes).front());
             });
           });
  });
}

} // namespace lapidary::x86
