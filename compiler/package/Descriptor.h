#ifndef LAPIDARY_COMPILER_PACKAGE_DESCRIPTOR_H
#define LAPIDARY_COMPILER_PACKAGE_DESCRIPTOR_H

#include "compiler/CompiledModel.h"

#include "llvm/Support/Error.h"

namespace lapidary {

/// Emits the object that defines `NAME_model()`. That returns the records of
/// runtime/descriptor.h, which tie the model's code and weights to the runtime.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
emitDescriptor(const CompiledModel &model, llvm::StringRef weightsSymbol);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_PACKAGE_DESCRIPTOR_H
