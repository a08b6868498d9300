// Exact products of bytes by a row that saturates unless its weights are small
// pairs. Few pairs of trained weights are not. So a copy of a slice leaves out
// the second weight of those, the excess, and each tile takes one more step for
// each vector that has any.

#ifndef LAPIDARY_CODEGEN_CPU_EXCESS_H
#define LAPIDARY_CODEGEN_CPU_EXCESS_H

#include "codegen/cpu/Instructions.h"

namespace lapidary::cpu {

/// The room that the list of one vector of columns takes, for so many `steps`.
inline Expr countListed(const Expr &steps) { return steps * 2 + 1; }

/// Like `packColumns`, for at most `longest` of the outermost steps. `lists`
/// has room for each vector's.
PackedColumns splitExcess(Emitter &e, const DotUse &use, ArrayRef<Point> row,
                          const Expr &begin, const Expr &count,
                          const Expr &longest, Value scratch, Value lists);

/// Adds the copy's step `taps` to the `sums` of `points`.
CodeBuilder::Values accumulateSmallPairs(Emitter &e, const DotUse &use,
                                         const PackedColumns &columns,
                                         ArrayRef<Expr> taps,
                                         MutableArrayRef<Point> points,
                                         ValueRange sums);

/// Adds what the copy has left out of the run of innermost steps at `outer`.
CodeBuilder::Values addExcess(Emitter &e, const DotUse &use,
                              const PackedColumns &columns,
                              ArrayRef<Point> points, const Index &outer,
                              const Index &assumed, ValueRange sums);

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_EXCESS_H
