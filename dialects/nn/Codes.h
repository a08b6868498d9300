// A code is an integer of 8, 4 or 2 bits that stands for a weight. Those of
// fewer than 8 bits share a byte, in slots from its low bits on.

#ifndef LAPIDARY_DIALECTS_NN_CODES_H
#define LAPIDARY_DIALECTS_NN_CODES_H

#include "dialects/nn/TensorBuilder.h"

namespace lapidary::nn {

/// The code in `slot` of `byte`, which is unsigned, as an int32.
Scalar extractCode(TensorBuilder &b, Scalar byte, const Expr &slot,
                   int64_t bits);

/// The byte that has the low bits of `code(slot)` in each slot.
Scalar joinCodes(int64_t bits, function_ref<Scalar(int64_t)> code);

/// An int32 that is a widened byte, or what `extractCode` makes of a load.
struct StoredCode {
  static std::optional<StoredCode> match(Value value);

  /// Whether each value that it may have is one of the integer type `type`.
  bool fits(Type type) const;

  mutable LoadOp load;
  int64_t bits;
  bool isUnsigned;
  /// The place of its lowest bit in the byte.
  Expr shift;
};

} // namespace lapidary::nn

#endif // LAPIDARY_DIALECTS_NN_CODES_H
