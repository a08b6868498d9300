// Arithmetic that is narrower than the model's own, which a user has asked for.

#ifndef LAPIDARY_DIALECTS_NN_PRECISION_H
#define LAPIDARY_DIALECTS_NN_PRECISION_H

#include "llvm/ADT/StringRef.h"

namespace lapidary::nn {

/// Of a `dot` or an `attend`: it need be no more accurate than its factors
/// would be in bfloat16. Subnormal numbers may count as 0, a long sum needs no
/// compensation, and Winograd's algorithm no check.
constexpr llvm::StringLiteral approximateAttrName = "nn.approximate";

} // namespace lapidary::nn

#endif // LAPIDARY_DIALECTS_NN_PRECISION_H
