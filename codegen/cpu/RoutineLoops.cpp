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

/// Fetches the vectors that the task after `index` loads, and this one does
/// not. A long body leaves the processor no view of the next one's loads.
static void prefetchNextTask(Emitter &e, const Index &index) {
  size_t rank = index.size();
  if (rank < 2)
    return;
  Index next = index;
  next[rank - 2] += 1;
  SmallVector<std::pair<Value, Expr>> loaded, wanted;
  for (auto load : e.kernel.getOps<nn::LoadOp>())
    if (const Expr &offset = load.getIndices()[0];
        load.getVariables().empty() && offset.getStride(rank - 1) == 1) {
      loaded.emplace_back(load.getSource(), offset.at(index));
      wanted.emplace_back(load.getSource(), offset.at(next));
    }
  for (const auto &vector : wanted)
    if (!llvm::is_contained(loaded, vector))
      e.prefetch(e.getAddress(vector.first, vector.second));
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
                 prefetchNextTask(
                     e, join({ArrayRef(task).drop_back(), columns.start}));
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
