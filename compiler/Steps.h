#ifndef LAPIDARY_COMPILER_STEPS_H
#define LAPIDARY_COMPILER_STEPS_H

#include "compiler/CompiledModel.h"

#include "mlir/IR/BuiltinOps.h"

namespace lapidary {

/// The text that names the nodes at `location`, for an error message.
std::string describeNodes(mlir::Location location);

/// A step for each launch, whose kernel is numbered as it lies in the module.
std::vector<Step> describeSteps(mlir::ModuleOp module);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_STEPS_H
