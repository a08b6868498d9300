// Exact products of bytes by a row that saturates unless its weights are small
// pairs. Few pairs of trained weights are not. So a copy of a slice leaves out
// the second weight of those, the excess, and each tile takes one more step for
// each vector that has any.

#ifndef LAPIDARY_CODEGEN_CPU_EXCESS_H
#define LAPIDARY_CODEGEN_CPU_EXCESS_H

#include "codegen/cpu/Instructions.h"

namespace lapidary::cpu {

/// Like `packColumns`. `lists` has room for a number for each vector of the
/// copy, which takes at most `longest` of the outermost steps.
PackedColumns splitExcess(Emitter &e, const DotUse &use, ArrayRef<Point> row,
                          const Expr &begin, const Expr &count,
                          const Expr &longest, Value scratch, Value lists);

/// Adds the copy's step `taps` to the `sums` of `points`.
CodeBuilder::Values accumulateSmallPairs(Emitter &e, const DotUse &use,
                                         const PackedColumns &columns,
                                         ArrayRef<Expr> taps,
                                         MutableArrayRef<Point> points,
                                         ValueRange sums);

/// Adds all that the copy has left out.
CodeBuilder::Values addExcess(Emitter &e, const DotUse &use,
                              const PackedColumns &columns,
                              ArrayRef<Point> points, ArrayRef<Expr> assumed,
                              ValueRange sums);

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_EXCESS_H
