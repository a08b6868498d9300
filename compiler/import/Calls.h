#ifndef LAPIDARY_COMPILER_IMPORT_CALLS_H
#define LAPIDARY_COMPILER_IMPORT_CALLS_H

#include "compiler/import/nodes/Scope.h"

namespace lapidary::importer {

/// A function's body as one call sees it.
struct BoundBody {
  /// The function, with values in place of its references to attributes.
  FunctionProto function;
  /// The caller's values that graph attributes read, by their names within.
  llvm::SmallVector<std::pair<std::string, mlir::Value>, 0> captures;
};

/// Binds the attributes of `call`, a node of `caller`, in `function`. Those
/// that it leaves out have the defaults of the function, or of `schema` if the
/// function is an operator's body.
llvm::Expected<BoundBody> bindCall(const Node &call, const Scope &caller,
                                   FunctionProto function,
                                   const OpSchema *schema = nullptr);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_CALLS_H
