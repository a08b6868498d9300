#ifndef LAPIDARY_CODEGEN_X86_SYSTEM_H
#define LAPIDARY_CODEGEN_X86_SYSTEM_H

#include "llvm/TargetParser/Triple.h"

#include <cstdint>

namespace lapidary {

/// What a library is for. It decides the calling convention, and whether the
/// objects are ELF or COFF.
enum class System : uint8_t { Linux, Windows };

inline llvm::Triple getTriple(System system) {
  return llvm::Triple(system == System::Linux ? "x86_64-unknown-linux-gnu"
                                              : "x86_64-w64-windows-gnu");
}

} // namespace lapidary

#endif // LAPIDARY_CODEGEN_X86_SYSTEM_H
