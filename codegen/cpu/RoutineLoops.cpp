#include "codegen/Statements.h"
#include "codegen/cpu/Borders.h"
#include "codegen/cpu/Loops.h"

namespace lapidary::cpu {

/// The borders of the loads that every task makes, unless few tasks are within.
static Index findTaskBorders(Emitter &e, ArrayRef<Expr> task) {
  constexpr int64_t fewestTasks = 4;
  auto loads = llvm::to_vector(e.kernel.getOps<nn::LoadOp>());
  Index borders;
  if (!task.empty() &&
      e.kernel.getTypical(e.kernel.getExtents()[task.size() - 1]) >=
          fewestTasks)
    for (unsigned loop : llvm::seq(task.size()))
      borders.append(findBorders(e, loads, task, loop, 1));
  return borders;
}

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
    auto emitVectors = [&](const Index &assumed) {
      e.loop(first, min(first + vectorsPerTask, vectors, e.getExtents()),
             vectors, [&](const Expr &vector) {
               forColumnTile(e, vector, lanes, [&](const Columns &columns) {
                 Point row{.index = task, .assumed = assumed};
                 emitTask(e, coverColumns(e, row, columns, lanes).front());
               });
             });
    };
    Index borders = findTaskBorders(e, ArrayRef(task).drop_back());
    splitAtBorders(
        e, borders, [&] { emitVectors(borders); }, [&] { emitVectors({}); });
  });
  return true;
}

} // namespace lapidary::cpu
