// Products of bfloat16 whose weights lie in pairs, for an instruction that
// takes them so. A variant that lacks it splits the pairs for the plain row. So
// does one that has it, for a tile in which it would flush a number to 0.

#ifndef LAPIDARY_CODEGEN_CPU_PAIRS_H
#define LAPIDARY_CODEGEN_CPU_PAIRS_H

#include "codegen/cpu/Emitter.h"

namespace lapidary::cpu {

/// The rows of a tile as floats, for a run of the innermost steps. A broadcast
/// cannot convert as it loads, and would take a turn of a vector unit.
struct WidenedRows {
  Value scratch;
  Expr begin;
};

/// Widens `count` steps, at most `widenedSteps`, from `begin` on. `points` are
/// the tile's, with the indices of the outer steps.
WidenedRows widenRows(Emitter &e, const DotUse &use, ArrayRef<Point> points,
                      const Expr &begin, const Expr &count, Value scratch);

/// Adds the step at `points` to `sums` by the plain row. `rows` may be null.
CodeBuilder::Values accumulatePairs(Emitter &e, const DotUse &use,
                                    const WidenedRows *rows,
                                    MutableArrayRef<Point> points,
                                    ValueRange sums);

/// The least exponent, as it is stored, of the columns of `row` that are not 0,
/// in `count` of the outermost steps from `begin` on.
Value findLeastExponent(Emitter &e, const DotUse &use, ArrayRef<Point> row,
                        const Expr &begin, const Expr &count);

/// What stands for that where the `dot` is known to have no tiny weights.
Value getUsualExponent(Emitter &e);

/// These keep the least magnitudes but 0 of `vectors`, which have the bits of
/// so many `lanes` of bfloat16.
CodeBuilder::Values startLeast(Emitter &e, int64_t lanes);
CodeBuilder::Values keepLeast(Emitter &e, ValueRange vectors, ValueRange least);

/// The same of the rows of the tile at `points`, in `count` of the outermost
/// steps from `begin` on.
CodeBuilder::Values findLeastOfRows(Emitter &e, const DotUse &use,
                                    ArrayRef<Point> points, const Expr &begin,
                                    const Expr &count);

/// 1 if a factor, a product or a sum may be subnormal, given the columns' least
/// exponent; else 0.
Expr mayFlush(Emitter &e, ValueRange leastOfRows, Value ofColumns);

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_PAIRS_H
