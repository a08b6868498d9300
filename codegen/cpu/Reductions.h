#ifndef LAPIDARY_CODEGEN_CPU_REDUCTIONS_H
#define LAPIDARY_CODEGEN_CPU_REDUCTIONS_H

#include "codegen/cpu/Instructions.h"

namespace lapidary::cpu {

/// A part of the outermost steps of a `dot`. The slices of one tile run in
/// order, and each adds its sums to those before it.
struct Slice {
  Expr begin, count;
  /// The count of all but the last.
  Expr longest;
  /// Where the tile's sums wait for the next slice.
  Value sums;
};

struct ReductionOptions {
  /// How many steps go into one iteration of the innermost loop.
  int64_t unroll = 1;
  /// Whether there is no register to load one step's operands during another.
  bool fillsRegisters = false;
  /// For a window, how many taps further on each point is than the one before.
  int64_t slide = 0;
  /// Called at the top of each such iteration, with the reduction's indices.
  function_ref<void(ArrayRef<Expr>)> onIteration;
  /// How many of the innermost loops run between two of those calls.
  size_t silentLoops = 0;
  /// Called with each point within the reduction, once it has been added.
  function_ref<void(Point &)> onTerm;
  /// For a product, its row of the table. The loops are then the row's steps.
  const DotUse *use = nullptr;
  /// For columns that are in scratch memory.
  const PackedColumns *packed = nullptr;
  /// Scratch memory for the tile's rows, if the plain row is to widen pairs.
  Value widenedRows;
  /// For a row with a fallback: the least exponent of the slice's columns.
  Value leastExponent;
  std::optional<Slice> slice;
  /// Guards that are known to hold at all the points.
  Index assumed;
};

/// Runs `reduce` for all of `points` in one nest of loops, with an accumulator
/// for each, and gives each point its result. Loads that points share are made
/// once, so this is the inner loop of every register tile.
void emitReductions(Emitter &e, nn::ReduceOp reduce,
                    MutableArrayRef<Point> points,
                    const ReductionOptions &options = {});

/// The result of `reduce` at `point`, which has one lane. The lanes go along
/// the reduction's innermost loop.
Value reduceInLanes(Emitter &e, nn::ReduceOp reduce, Point &point,
                    const ReductionOptions &options = {});

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_REDUCTIONS_H
