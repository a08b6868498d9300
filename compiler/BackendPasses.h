// The passes that go through the back end which the module's machine names.

#ifndef LAPIDARY_COMPILER_BACKENDPASSES_H
#define LAPIDARY_COMPILER_BACKENDPASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace lapidary {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/BackendPasses.h.inc"

} // namespace lapidary

#endif // LAPIDARY_COMPILER_BACKENDPASSES_H
