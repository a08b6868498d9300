// A model's names may hold any bytes. They reach generated source only escaped,
// in comments, or reduced to letters and digits behind a prefix that no keyword
// has.

#ifndef LAPIDARY_COMPILER_PACKAGE_BINDINGS_NAMES_H
#define LAPIDARY_COMPILER_PACKAGE_BINDINGS_NAMES_H

#include "compiler/CompiledModel.h"

namespace lapidary {

/// Whether a user may choose `name` as the NAME of a library.
bool isLibraryName(llvm::StringRef name);

/// Makes a NAME of `text`, one that hides nothing of the system's.
std::string toLibraryName(llvm::StringRef text);

/// A line for each input and output, with `separator` between them. It is
/// harmless in a line comment of any language.
std::string listPorts(const Signature &signature, llvm::StringRef separator);

/// Gives each port an identifier that starts with `prefix`. They differ in more
/// than their case.
std::vector<std::string> nameParameters(llvm::StringRef prefix,
                                        llvm::ArrayRef<Port> ports);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_PACKAGE_BINDINGS_NAMES_H
