#ifndef LAPIDARY_COMPILER_PACKAGE_LINKER_H
#define LAPIDARY_COMPILER_PACKAGE_LINKER_H

#include "compiler/package/ScratchDirectory.h"

#include "llvm/ADT/ArrayRef.h"

namespace lapidary {

/// Each makes the library of the model `name` from the files `objects`, inside
/// `scratch`, and returns its path. The bytes depend on no directory's name,
/// and on no clock.
llvm::Expected<std::string>
writeStaticLibrary(ScratchDirectory &scratch, llvm::StringRef name,
                   llvm::ArrayRef<std::string> objects);
llvm::Expected<std::string>
linkSharedLibrary(ScratchDirectory &scratch, llvm::StringRef name,
                  llvm::ArrayRef<std::string> objects);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_PACKAGE_LINKER_H
