#ifndef LAPIDARY_COMPILER_PORTPARTS_H
#define LAPIDARY_COMPILER_PORTPARTS_H

#include "compiler/CompiledModel.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace lapidary {

/// Groups the arguments and the results of a legalized function, which are
/// plain tensors, into the inputs and outputs that users see.
void describePorts(mlir::func::FuncOp function, Signature &signature);

/// Adds the states of `function`, once they are laid out, to a signature that
/// has all its ports.
void describeStates(mlir::func::FuncOp function, Signature &signature);

/// Undoes `withStatePorts`.
void removeStatePorts(Signature &signature);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_PORTPARTS_H
