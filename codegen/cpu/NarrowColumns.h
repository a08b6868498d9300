// The steps of a register tile whose columns are narrow weights. A few rows
// widen them in registers. For many, a slice is widened once into scratch
// memory.

#ifndef LAPIDARY_CODEGEN_CPU_NARROWCOLUMNS_H
#define LAPIDARY_CODEGEN_CPU_NARROWCOLUMNS_H

#include "codegen/cpu/Instructions.h"

namespace lapidary::cpu {

/// Like `packColumns`, for a row that takes vectors: leaves floats for the
/// plain one, and a byte for each code of a block.
PackedColumns widenColumns(Emitter &e, const ProductForm &form,
                           const DotUse &use, ArrayRef<Point> row,
                           const Expr &begin, const Expr &count, Value scratch);

/// Gives `points`, which are a tile's at the step `taps`, their columns'
/// floats.
void readWidened(Emitter &e, const DotUse &use, const PackedColumns &columns,
                 ArrayRef<Expr> taps, MutableArrayRef<Point> points);

/// Gives them the integer sums of the block `taps`. `columns` may be null.
void sumBlock(Emitter &e, const DotUse &use, const PackedColumns *columns,
              ArrayRef<Expr> taps, MutableArrayRef<Point> points);

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_NARROWCOLUMNS_H
