#ifndef LAPIDARY_DIALECTS_EXEC_SCHEDULEOPS_H
#define LAPIDARY_DIALECTS_EXEC_SCHEDULEOPS_H

#include "dialects/exec/ExecOps.h"

#include "llvm/ADT/StringMap.h"

#include "dialects/exec/StageKind.h.inc"

namespace lapidary::exec {

/// The three lists of a stage, as they are being chosen.
struct Tiling {
  /// Adds loops whose steps are a block each.
  void addOuter(ArrayRef<Expr> extents) {
    for (const Expr &extent : extents)
      add(extent, 1, 1);
  }
  /// Adds loops that are run whole, a step at a time.
  void addInner(ArrayRef<Expr> extents) {
    for (const Expr &extent : extents)
      add(extent, extent, 1);
  }
  void add(const Expr &extent, const Expr &inBlock, int64_t inTile) {
    loops.push_back(extent);
    block.push_back(inBlock);
    tile.push_back(inTile);
  }

  Shape loops, block;
  SmallVector<int64_t> tile;
};

} // namespace lapidary::exec

#define GET_OP_CLASSES
#include "dialects/exec/ScheduleOps.h.inc"

namespace lapidary::exec {

/// Builds a schedule, with `b` inside it for `addStages`, and notes what it
/// updates.
ScheduleOp buildSchedule(ImplicitLocOpBuilder &b, KernelOp kernel,
                         StringRef variant, ArrayRef<Expr> guards,
                         function_ref<void()> addStages);

/// The schedules for `variant`, by the name of their kernel.
llvm::StringMap<SmallVector<ScheduleOp, 1>> getSchedules(ModuleOp module,
                                                         StringRef variant);

} // namespace lapidary::exec

#endif // LAPIDARY_DIALECTS_EXEC_SCHEDULEOPS_H
