#include "codegen/Statements.h"
#include "codegen/cpu/Borders.h"
#include "codegen/cpu/Lockstep.h"
#include "codegen/cpu/Loops.h"
#include "dialects/nn/Formula.h"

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

/// Fetches the vectors that the task after `index` loads or writes, and this
/// one does not. A long body leaves the processor no view of the next one's
/// loads.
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
  for (auto write : e.kernel.getOps<nn::WriteOp>())
    if (isa<BlockArgument>(write.getBuffer()) && write.getVariables().empty())
      e.prefetchToWrite(
          e.getAddress(write.getBuffer(), write.getIndices()[0].at(next)));
}

/// Statements take no mask. So the tasks of a last tile that only the run can
/// count go in single vectors, and then one by one.
static void emitColumns(Emitter &e, const Columns &columns, int64_t lanes,
                        function_ref<void(const Expr &, int64_t)> emitLanes) {
  if (!columns.masked) {
    // Round a loop, LLVM takes apart a vector that is no power of two.
    bool carries = !nn::collect<nn::VariableOp>(e.kernel).empty();
    for (int64_t left = columns.count; left > 0;) {
      int64_t count = carries ? int64_t{1} << llvm::Log2_64(left) : left;
      emitLanes(columns.start + (columns.count - left), count);
      left -= count;
    }
    return;
  }
  const Expr &length = e.kernel.getExtents().back();
  Expr vectors =
      columns.count == lanes ? 0 : floorDiv(length - columns.start, lanes);
  e.loop(vectors, [&](const Expr &vector) {
    emitLanes(columns.start + vector * lanes, lanes);
  });
  e.loop(columns.start + vectors * lanes, length, length,
         [&](const Expr &task) { emitLanes(task, 1); });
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

  int64_t width = stage.getTile().back();
  Expr length = tasks.back(), tiles = ceilDiv(length, width);
  Expr tilesPerTask = ceilDiv(stage.getBlock().back(), width);
  tasks.back() = ceilDiv(tiles, tilesPerTask);
  e.forEachTask(tasks, [&](const Index &task) {
    Expr first = task.back() * tilesPerTask;
    auto emitVectors = [&](const Index &assumed) {
      auto emitLanes = [&](const Expr &start, int64_t count) {
        Point row{.index = join({ArrayRef(task).drop_back(), start}),
                  .assumed = assumed};
        prefetchNextTask(e, row.index);
        emitTask(e, e.spread(row, count));
      };
      e.loop(first, min(first + tilesPerTask, tiles, e.getExtents()), tiles,
             [&](const Expr &tile) {
               forColumnTile(e, tile, width, [&](const Columns &columns) {
                 emitColumns(e, columns, lanes, emitLanes);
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
