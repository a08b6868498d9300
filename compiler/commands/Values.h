#ifndef LAPIDARY_COMPILER_COMMANDS_VALUES_H
#define LAPIDARY_COMPILER_COMMANDS_VALUES_H

#include "mlir/IR/AsmState.h"
#include "llvm/Support/Error.h"

#include <map>
#include <numeric>
#include <string>
#include <vector>

namespace lapidary {

/// A value for a model's input was rejected, or the run on it was.
class InputError : public llvm::ErrorInfo<InputError, llvm::StringError> {
public:
  static inline char ID = 0;
  explicit InputError(const llvm::Twine &message)
      : ErrorInfo(message, llvm::inconvertibleErrorCode()) {}
};

struct HostTensor {
  /// ONNX's type code.
  int32_t dtype = 0;
  std::vector<int64_t> shape;
  /// Numbers as the C API has them: row-major, little-endian, aligned for their
  /// type, and packed if they have 6, 4 or 2 bits.
  mlir::AsmResourceBlob bytes;
  std::vector<std::string> strings;

  int64_t count() const {
    return static_cast<int64_t>(std::reduce(
        shape.begin(), shape.end(), uint64_t{1}, std::multiplies<uint64_t>()));
  }
};

/// The value of an input or an output.
struct PortValue {
  bool isPresent = true;
  /// The tensor; those of a sequence; or the keys and then the values.
  std::vector<HostTensor> tensors;
};

/// Values by the index of their port.
using PortValues = std::map<size_t, PortValue>;

} // namespace lapidary

#endif // LAPIDARY_COMPILER_COMMANDS_VALUES_H
