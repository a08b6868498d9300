// The names of the system's files that a library's files would hide, since the
// folder that holds these is searched first.

#ifndef LAPIDARY_COMPILER_PACKAGE_BINDINGS_TAKENNAMES_H
#define LAPIDARY_COMPILER_PACKAGE_BINDINGS_TAKENNAMES_H

#include "llvm/ADT/StringRef.h"

namespace lapidary {

/// Whether NAME.h is Lapidary's header, one of ISO C's, or one that those of C
/// and C++ include. Hiding it breaks programs that never name it.
bool isBasicHeader(llvm::StringRef name);

/// Whether NAME.h is any header of POSIX, glibc or the C compilers, or a common
/// one of Windows', or whether Windows has a device or a DLL of the name.
bool isSystemName(llvm::StringRef name);

/// Whether `name` is a keyword, or a module that is built in or that the
/// wrapper loads, by itself or through numpy.
bool isTakenInPython(llvm::StringRef name);

/// Whether `name` is one of the other modules of Python's standard library.
bool isPythonModule(llvm::StringRef name);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_PACKAGE_BINDINGS_TAKENNAMES_H
