#ifndef LAPIDARY_CODEGEN_CPU_OBJECTEMITTER_H
#define LAPIDARY_CODEGEN_CPU_OBJECTEMITTER_H

#include "codegen_x86/Cpu.h"
#include "codegen_x86/System.h"

#include "llvm/IR/Module.h"
#include "llvm/Support/MemoryBuffer.h"

namespace lapidary::x86 {

using Object = std::unique_ptr<llvm::MemoryBuffer>;

/// Optimizes `module` and compiles it for `cpu`, to a position-independent
/// object. `listing` gets the optimized IR and `assembly` the assembly.
llvm::Expected<Object> emitObject(llvm::Module &module, const Cpu &cpu,
                                  System system,
                                  llvm::raw_ostream *listing = nullptr,
                                  llvm::raw_pwrite_stream *assembly = nullptr);

/// Compiles code that is not hot, for any x86-64 CPU: it may run before the
/// CPU has been checked.
Object emitBaselineObject(llvm::Module &module, System system);

} // namespace lapidary::x86

#endif // LAPIDARY_CODEGEN_CPU_OBJECTEMITTER_H
