#ifndef LAPIDARY_COMPILER_PACKAGE_LINKER_H
#define LAPIDARY_COMPILER_PACKAGE_LINKER_H

#include "support/ScratchDirectory.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/TargetParser/Triple.h"

namespace lapidary {

/// The object files of the model `name`, which are to become its library.
struct LinkJob {
  ScratchDirectory &scratch;
  llvm::Triple triple;
  llvm::StringRef name;
  llvm::ArrayRef<std::string> objects;
  /// Whether the program is to define the symbols that the objects lack.
  bool hasImports = false;
};

/// Each returns the files that it makes in the scratch directory, the library
/// last. Their bytes depend on no directory's name, and on no clock.
llvm::Expected<Paths> writeStaticLibrary(const LinkJob &job);
llvm::Expected<Paths> linkSharedLibrary(const LinkJob &job);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_PACKAGE_LINKER_H
