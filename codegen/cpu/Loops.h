// Turns the stages of an `exec.schedule` into loops of vector code. Every size
// of a block or a tile, and every piece of scratch memory, is the schedule's.

#ifndef LAPIDARY_CODEGEN_CPU_LOOPS_H
#define LAPIDARY_CODEGEN_CPU_LOOPS_H

#include "codegen/cpu/Reductions.h"

namespace lapidary::cpu {

/// Adds code for `kernel` to `module`, as the `lapidary_kernel` `name`. Fails
/// if one of its `schedules` does not suit it.
LogicalResult emitKernel(exec::KernelOp kernel,
                         ArrayRef<exec::ScheduleOp> schedules, const Cpu &cpu,
                         StringRef name, ModuleOp module);

// Each of these emits a last stage, and with it the one before it, if there is
// one. It returns false, and emits nothing, if they do not suit the kernel.

bool emitStatements(Emitter &e, exec::StageOp stage);
bool emitRows(Emitter &e, exec::StageOp stage, exec::StageOp keepTerms);
bool emitAttention(Emitter &e, exec::StageOp stage);
bool emitWindow(Emitter &e, exec::StageOp stage);
bool emitProduct(Emitter &e, exec::StageOp stage, exec::StageOp packColumns);

/// Some neighbouring columns of a kernel's last loop.
struct Columns {
  Expr start;
  int64_t count;
  /// Whether some of them may be past the end.
  bool masked = false;
};

/// The vectors that cover `columns` in the row of `row`.
Points coverColumns(Emitter &e, const Point &row, const Columns &columns,
                    int64_t lanes);

/// Cuts the kernel's last loop into tiles of `width` columns, and calls `body`
/// for tile `tile`: once for whole tiles, and once for a last, partial one.
void forColumnTile(Emitter &e, const Expr &tile, int64_t width,
                   function_ref<void(const Columns &)> body);

/// Runs `reduce` for a register tile of `rows` by `columns`, and then the rest
/// of the formula. `locate` gives a row's indices, but for the last.
void emitTile(Emitter &e, exec::StageOp stage, nn::ReduceOp reduce,
              int64_t rows, function_ref<Index(const Expr &)> locate,
              const Columns &columns, const ReductionOptions &options);

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_LOOPS_H
