#ifndef LAPIDARY_COMPILER_COMMANDS_PRECISION_TAP_H
#define LAPIDARY_COMPILER_COMMANDS_PRECISION_TAP_H

#include "dialects/nn/TensorBuilder.h"
#include "runtime/program.h"

#include <functional>

namespace lapidary::precision {

/// A place in a model at which it calls the compiler back, with some of its
/// tensors. Unlike an extra output, that also works within a branch or a loop.
/// It must outlive the library's runs, and stay where it is.
class Tap {
public:
  using Handler = std::function<void(const lapidary_operand *inputs,
                                     const lapidary_operand *outputs)>;

  explicit Tap(Handler handler) : handler(std::move(handler)) {}
  Tap(const Tap &) = delete;
  Tap &operator=(const Tap &) = delete;

  /// Adds a call. Each tensor is of float32 or of int64.
  ResultRange call(TensorBuilder &b, ValueRange inputs, TypeRange outputs = {});

private:
  Handler handler;
};

/// `tensor` in float32, read as any other formula would read it.
Value copyAsFloats(TensorBuilder &b, Value tensor);

template <typename T> ArrayRef<T> getElements(const lapidary_operand &operand) {
  return {static_cast<const T *>(operand.data), operand.bytes / sizeof(T)};
}

} // namespace lapidary::precision

#endif // LAPIDARY_COMPILER_COMMANDS_PRECISION_TAP_H
