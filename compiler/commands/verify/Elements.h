#ifndef LAPIDARY_COMPILER_COMMANDS_VERIFY_ELEMENTS_H
#define LAPIDARY_COMPILER_COMMANDS_VERIFY_ELEMENTS_H

#include "compiler/commands/Values.h"
#include "dialects/onnx/Dtype.h"

namespace lapidary::verify {

/// A tensor's elements as numbers, whatever their type. A complex tensor has
/// one more axis, of its real and imaginary parts.
class Elements {
public:
  explicit Elements(const HostTensor &tensor);

  /// A `long double` holds every int64 and every float64 exactly.
  long double operator[](int64_t position) const;

  /// The element as a user would write it. This also reads strings.
  std::string format(int64_t position) const;

  std::vector<int64_t> indexOf(int64_t position) const;
  /// Where `index`, in a shape that this one broadcasts to, falls in this one.
  std::optional<int64_t> positionOf(llvm::ArrayRef<int64_t> index) const;

  bool holdsStrings() const;

  const HostTensor &tensor;
  const Dtype &dtype;
  std::vector<int64_t> shape;
  int64_t count;

private:
  int64_t bits;
  const llvm::fltSemantics *semantics;
};

/// What a value's numbers are like.
struct Survey {
  /// Of those that are finite.
  long double largestMagnitude = 0;
  bool hasNan = false;
  bool hasInfinity = false;
};

/// Adds to what is known of other values.
Survey survey(const PortValue &value, Survey result = {});

} // namespace lapidary::verify

#endif // LAPIDARY_COMPILER_COMMANDS_VERIFY_ELEMENTS_H
