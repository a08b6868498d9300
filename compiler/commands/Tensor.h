#ifndef LAPIDARY_COMPILER_COMMANDS_TENSOR_H
#define LAPIDARY_COMPILER_COMMANDS_TENSOR_H

#include "mlir/IR/AsmState.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace lapidary {

/// A tensor for a model's input was rejected, or the run on it was.
class InputError : public llvm::ErrorInfo<InputError, llvm::StringError> {
public:
  static inline char ID = 0;
  explicit InputError(const llvm::Twine &message)
      : ErrorInfo(message, llvm::inconvertibleErrorCode()) {}
};

/// The value of an input or an output.
struct Tensor {
  /// May be empty.
  std::string name;
  /// ONNX's type code.
  int32_t dtype = 0;
  std::vector<int64_t> shape;
  /// Row-major, little-endian, and aligned for the element type.
  mlir::AsmResourceBlob bytes;
};

} // namespace lapidary

#endif // LAPIDARY_COMPILER_COMMANDS_TENSOR_H
