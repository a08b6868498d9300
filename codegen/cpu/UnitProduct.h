// Products by a `MatrixUnit`. A task is one tile's worth of rows by a block of
// columns. It copies the rows to scratch memory, a slice at a time, since those
// of a convolution are scattered and may be padding. The columns are read from
// their panels as they lie, and the sums wait in scratch memory for the
// epilogue.

#ifndef LAPIDARY_CODEGEN_CPU_UNITPRODUCT_H
#define LAPIDARY_CODEGEN_CPU_UNITPRODUCT_H

#include "codegen/cpu/Emitter.h"

namespace lapidary::cpu {

void scheduleUnitProduct(ImplicitLocOpBuilder &b, const ProductForm &form,
                         const DotUse &use);

/// Returns false, and emits nothing, if `stage` does not suit the kernel.
bool emitUnitProduct(Emitter &e, exec::StageOp stage, const ProductForm &form,
                     const DotUse &use);

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_UNITPRODUCT_H
