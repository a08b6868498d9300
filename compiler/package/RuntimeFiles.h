#ifndef LAPIDARY_COMPILER_PACKAGE_RUNTIMEFILES_H
#define LAPIDARY_COMPILER_PACKAGE_RUNTIMEFILES_H

#include "compiler/CompiledModel.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/MemoryBufferRef.h"

/// The files from runtime/ that are embedded in the compiler. Each buffer's
/// identifier is its file name.
namespace lapidary::runtime {

/// lapidary.h
llvm::MemoryBufferRef header();

/// The runtime for one target.
struct Library {
  /// The objects that the library of every model holds.
  llvm::MemoryBufferRef objects[2];
  /// The symbol of the table that a model points to.
  llvm::StringRef dispatchSymbol;
};

const Library &libraryFor(const CompiledModel &model);

/// Shared libraries that stand in for glibc at link time. They give a library
/// its DT_NEEDED entries, and each symbol its version.
llvm::ArrayRef<llvm::MemoryBufferRef> systemStubs();

} // namespace lapidary::runtime

#endif // LAPIDARY_COMPILER_PACKAGE_RUNTIMEFILES_H
