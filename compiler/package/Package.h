#ifndef LAPIDARY_COMPILER_PACKAGE_PACKAGE_H
#define LAPIDARY_COMPILER_PACKAGE_PACKAGE_H

#include "compiler/CompiledModel.h"
#include "compiler/package/bindings/Bindings.h"
#include "support/ScratchDirectory.h"

namespace lapidary {

enum class LibraryKind : uint8_t { Static, Shared };

/// Joins a model's code and weights with the runtime, inside `scratch`. Returns
/// the files that a user needs, the library last.
llvm::Expected<Paths> buildLibrary(CompiledModel model, LibraryKind kind,
                                   ScratchDirectory &scratch);

/// Writes those, NAME.h, lapidary.h and the bindings into `directory`, where
/// the library appears last. `prepare` is told its path before any file
/// appears.
llvm::Error
packageModel(CompiledModel model, LibraryKind kind,
             llvm::ArrayRef<Binding> bindings, llvm::StringRef directory,
             llvm::function_ref<llvm::Error(llvm::StringRef)> prepare);

/// Makes a shared library of the public functions alone, for this machine,
/// inside `scratch`, and returns its path.
llvm::Expected<std::string> buildApiLibrary(ScratchDirectory &scratch);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_PACKAGE_PACKAGE_H
