#ifndef LAPIDARY_COMPILER_PACKAGE_PACKAGE_H
#define LAPIDARY_COMPILER_PACKAGE_PACKAGE_H

#include "compiler/CompiledModel.h"
#include "compiler/package/ScratchDirectory.h"

namespace lapidary {

enum class LibraryKind : uint8_t { Static, Shared };

/// Joins a model's code and weights with the runtime, inside `scratch`. Returns
/// the path of the library.
llvm::Expected<std::string> buildLibrary(CompiledModel model, LibraryKind kind,
                                         ScratchDirectory &scratch);

/// Writes the library, NAME.h and lapidary.h into `directory`: all or none.
llvm::Error packageModel(CompiledModel model, LibraryKind kind,
                         llvm::StringRef directory);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_PACKAGE_PACKAGE_H
