#ifndef LAPIDARY_PASSES_PASSES_H
#define LAPIDARY_PASSES_PASSES_H

#include "dialects/exec/ExecOps.h"
#include "dialects/target/Target.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace lapidary {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/Passes.h.inc"

/// Whether the registry has a lowering for an op, such as "onnx.Add".
bool hasLowering(StringRef opName);

} // namespace lapidary

#endif // LAPIDARY_PASSES_PASSES_H
