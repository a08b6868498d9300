#include "codegen/Statements.h"
#include "codegen/cpu/Loops.h"

namespace lapidary::cpu {

bool emitStatements(Emitter &e, exec::StageOp stage) {
  Shape tasks(e.kernel.getExtents());
  auto lanes = static_cast<int64_t>(stage.getLanes());
  if (stage.getLoops() != ArrayRef(tasks) ||
      (lanes > 1 && !runsInLockstep(e.kernel)))
    return false;
  if (lanes == 1) {
    e.forEachTask(tasks, [&](const Index &task) { emitTask(e, {task}); });
    return true;
  }

  Expr vectorsPerTask = ceilDiv(stage.getBlock().back(), lanes);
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
  return true;
}

} // namespace lapidary::cpu
