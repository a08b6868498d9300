#ifndef LAPIDARY_COMPILER_PACKAGE_RUNTIMEFILES_H
#define LAPIDARY_COMPILER_PACKAGE_RUNTIMEFILES_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/MemoryBufferRef.h"
#include "llvm/TargetParser/Triple.h"

#include <string>
#include <vector>

/// The files from runtime/ that are embedded in the compiler. Each buffer's
/// identifier is its file name.
namespace lapidary::runtime {

/// lapidary.h
llvm::MemoryBufferRef header();

/// The symbol of what the runtime's sources call `name`, in this release.
std::string symbol(llvm::StringRef name);

/// The objects of the public functions, and all those that `objects` need.
std::vector<llvm::MemoryBufferRef>
objectsFor(llvm::ArrayRef<llvm::MemoryBufferRef> objects,
           const llvm::Triple &triple);

/// The names of the public functions.
std::vector<llvm::StringRef> publicFunctions();

/// What a toolchain would add to a shared library: stand-ins for glibc, which
/// give each symbol its version; or import libraries and an entry point.
std::vector<llvm::MemoryBufferRef> systemFiles(const llvm::Triple &triple);

} // namespace lapidary::runtime

#endif // LAPIDARY_COMPILER_PACKAGE_RUNTIMEFILES_H
