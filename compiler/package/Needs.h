#ifndef LAPIDARY_COMPILER_PACKAGE_NEEDS_H
#define LAPIDARY_COMPILER_PACKAGE_NEEDS_H

#include "compiler/Compile.h"

namespace lapidary {

/// What a library needs of the machine and the program that run it.
struct Needs : Requirements {
  /// The oldest that will do.
  std::string system;
  std::vector<Library> libraries;
  std::vector<std::string> files;
  /// The functions that the application must define.
  std::vector<std::string> symbols;
};

Needs listNeeds(const CompileOptions &options, const Signature &signature);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_PACKAGE_NEEDS_H
