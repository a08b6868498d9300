#ifndef LAPIDARY_DIALECTS_EXEC_EXECOPS_H
#define LAPIDARY_DIALECTS_EXEC_EXECOPS_H

#include "dialects/nn/NNOps.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/SymbolTable.h"

#include "dialects/exec/ExecDialect.h.inc"

#define GET_OP_CLASSES
#include "dialects/exec/ExecOps.h.inc"

namespace lapidary::exec {

/// Each buffer and each weight starts at a multiple of this.
constexpr int64_t bufferAlignment = 64;

/// A flat buffer of `element` in host memory.
MemRefType getBufferType(Type element);

/// The buffer that `buffer` is a view of, or `buffer` itself.
Value getRoot(Value buffer);

/// The one program of a module in this dialect.
ProgramOp getProgram(ModuleOp module);

/// The launches of the program, those in branches and loops too. A launch's
/// place in this list is the number of its step.
SmallVector<LaunchOp> getLaunches(ModuleOp module);

} // namespace lapidary::exec

#endif // LAPIDARY_DIALECTS_EXEC_EXECOPS_H
