// A step of a register tile, by a row of the table other than the plain one.

#ifndef LAPIDARY_CODEGEN_CPU_INSTRUCTIONS_H
#define LAPIDARY_CODEGEN_CPU_INSTRUCTIONS_H

#include "codegen/cpu/Emitter.h"

namespace lapidary::cpu {

/// `value` with `lanes` lanes, of which the first are its own.
Scalar resize(Emitter &e, Value value, int64_t lanes);

/// Emits no instruction, but keeps LLVM from grouping the loads after it with
/// those before.
void separateLoads(Emitter &e);

/// The innermost loop that is not within one step.
unsigned getLastLoop(Emitter &e, const DotUse &use);

/// How many vectors a row has, of a tile whose `points` lie row by row.
size_t countVectors(Emitter &e, ArrayRef<Point> points);

/// Calls `body` for each index of `loops`, the first of which runs only for
/// `count` from `begin` on.
CodeBuilder::Values
forEachStep(Emitter &e, ArrayRef<Expr> loops, const Expr &begin,
            const Expr &count, ValueRange initial,
            function_ref<CodeBuilder::Values(const Index &, ValueRange)> body);

/// A word for each column, in the step at `point`.
LLVM::LoadOp loadColumns(Emitter &e, const DotUse &use, Point &point);

/// Adds the step at `point`, which has the words `columns`, to `sum`, by an
/// instruction that takes one row.
Value accumulateVector(Emitter &e, const DotUse &use, Point &point,
                       Value columns, Value sum);

/// The steps in which a vector of columns has an excess, as int32.
struct ExcessList {
  /// Their innermost indices.
  Value steps;
  /// Where in those each run of innermost steps starts.
  Value starts;
};

/// A slice of a tile's columns in scratch memory. Each step has a vector for
/// each instruction: the whole depth of one column, and then of the next.
struct PackedColumns {
  /// Where step 0 would be.
  Value origin;
  /// How many vectors of sums a row of the tile has.
  int64_t vectors;
  /// For a guarded row: a sum of this magnitude or less may have lost to
  /// flushing more than to its roundings.
  Value doubtful;
  /// For the plain row: the factor whose values these are.
  Value factor;
  /// For small pairs: a list for each vector.
  SmallVector<ExcessList, 4> excess;
};

/// Copies `count` of the outermost steps, from `begin` on, of the columns of
/// `row` to `scratch`.
PackedColumns packColumns(Emitter &e, const DotUse &use, ArrayRef<Point> row,
                          const Expr &begin, const Expr &count, Value scratch);

/// The sums of a tile, in the small matrices that one instruction adds to. A
/// tile that lacks rows for the last of them repeats its last row.
class MatrixTile {
public:
  using Values = CodeBuilder::Values;

  /// `points` lie row by row.
  MatrixTile(Emitter &e, const DotUse &use, const PackedColumns &columns,
             ArrayRef<Point> points);

  Values getZeros(Type type) const;
  /// Adds the step `taps`, at which the tile has the points `inner`.
  Values accumulate(ArrayRef<Expr> taps, MutableArrayRef<Point> inner,
                    ValueRange sums) const;
  /// The sums of each point.
  Values unpack(ValueRange sums) const;
  /// Whether one of the sums is too small to trust, or NaN.
  Scalar isDoubtful(ValueRange sums) const;

private:
  Emitter &e;
  const DotUse &use;
  const PackedColumns &columns;
  ArrayRef<Point> points;
  /// Of one instruction.
  int64_t height, width;
  /// The tile's rows, and its instructions down and across.
  int64_t rows, down, across;
};

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_INSTRUCTIONS_H
