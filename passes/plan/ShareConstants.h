#ifndef LAPIDARY_PASSES_PLAN_SHARECONSTANTS_H
#define LAPIDARY_PASSES_PLAN_SHARECONSTANTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace lapidary {

/// Keeps one of the tensors that are computed alike from the same constants,
/// outside all branches and loops. So a weight is stored once, however many
/// branches have prepared it for themselves.
void shareConstants(mlir::func::FuncOp function);

} // namespace lapidary

#endif // LAPIDARY_PASSES_PLAN_SHARECONSTANTS_H
