#ifndef LAPIDARY_COMPILER_IMPORT_STATES_H
#define LAPIDARY_COMPILER_IMPORT_STATES_H

#include "compiler/import/Importer.h"

namespace lapidary::importer {

/// Notes in `function` which of its inputs and outputs the `patterns` pair up.
llvm::Error pairStates(mlir::func::FuncOp function,
                       const std::map<std::string, std::string> &patterns);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_STATES_H
