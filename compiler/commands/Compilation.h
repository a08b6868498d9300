#ifndef LAPIDARY_COMPILER_COMMANDS_COMPILATION_H
#define LAPIDARY_COMPILER_COMMANDS_COMPILATION_H

#include "compiler/Compile.h"
#include "compiler/commands/Arguments.h"

namespace lapidary {

/// Reads the model's path, and the options that say how to compile it.
llvm::Expected<CompileOptions> readCompileOptions(const Arguments &arguments);

/// Compiles a model and hands it to `package`. Progress goes to a terminal,
/// unless the options send it elsewhere.
llvm::Error
compileAndPackage(CompileOptions options, llvm::raw_ostream &diagnostics,
                  llvm::function_ref<llvm::Error(CompiledModel)> package);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_COMMANDS_COMPILATION_H
