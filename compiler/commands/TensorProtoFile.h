#ifndef LAPIDARY_COMPILER_COMMANDS_TENSORPROTOFILE_H
#define LAPIDARY_COMPILER_COMMANDS_TENSORPROTOFILE_H

#include "compiler/commands/Tensor.h"

#include "llvm/Support/MemoryBufferRef.h"

namespace lapidary {

/// Reads a serialized `onnx.TensorProto`, whose elements may be raw or typed.
/// The buffer's identifier is its path.
llvm::Expected<Tensor> parseTensorProto(llvm::MemoryBufferRef file);

llvm::Expected<std::string> serializeTensorProto(const Tensor &tensor);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_COMMANDS_TENSORPROTOFILE_H
