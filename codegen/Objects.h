// From LLVM IR to objects, for a CPU whose back end has described a machine.

#ifndef LAPIDARY_CODEGEN_OBJECTS_H
#define LAPIDARY_CODEGEN_OBJECTS_H

#include "codegen/MachineCode.h"
#include "dialects/target/Target.h"

#include "llvm/IR/Module.h"

namespace lapidary {

/// Optimizes `module` and compiles it for `variant`. `listing` gets the
/// optimized IR and `assembly` the assembly.
llvm::Expected<Object> emitObject(llvm::Module &module,
                                  target::MachineAttr description,
                                  target::VariantAttr variant,
                                  llvm::raw_ostream *listing = nullptr,
                                  llvm::raw_pwrite_stream *assembly = nullptr);

/// Compiles code that is not hot, for any CPU of the architecture: it may run
/// before the CPU has been checked.
Object emitBaselineObject(llvm::Module &module, const llvm::Triple &triple,
                          llvm::StringRef features = "");

} // namespace lapidary

#endif // LAPIDARY_CODEGEN_OBJECTS_H
