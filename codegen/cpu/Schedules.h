// A schedule decides in which loops, tasks and register tiles a kernel's points
// are visited. Each looks only at the kernel's extents and strides, and at the
// CPU.

#ifndef LAPIDARY_CODEGEN_CPU_SCHEDULES_H
#define LAPIDARY_CODEGEN_CPU_SCHEDULES_H

#include "codegen/cpu/Reductions.h"

namespace lapidary::x86 {

/// Matrix products and convolutions: a `dot` of a broadcast element and a
/// vector of columns. Returns false, and emits nothing, for any other kernel.
bool scheduleProduct(Emitter &e);

/// Depthwise convolutions and pooling: a window that slides over vectors of
/// channels. Returns false, and emits nothing, for any other kernel.
bool scheduleWindow(Emitter &e);

/// A routine: in vectors of tasks where it can be, and else one at a time.
void scheduleRoutine(Emitter &e);

/// Any other kernel, row by row.
void scheduleRows(Emitter &e);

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
void emitTile(Emitter &e, nn::ReduceOp reduce, int64_t rows,
              function_ref<Index(const Expr &)> locate, const Columns &columns,
              const ReductionOptions &options);

} // namespace lapidary::x86

#endif // LAPIDARY_CODEGEN_CPU_SCHEDULES_H
