// Exponentials and logarithms that keep their digits where the plain formulas
// would cancel or overflow.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_EXPONENTIALS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_EXPONENTIALS_H

#include "dialects/nn/Scalar.h"

namespace lapidary {

/// `log(1 + x)`.
inline Scalar log1p(Scalar x) { return x.apply<math::Log1pOp>(); }

/// `exp(x) - 1`.
inline Scalar expm1(Scalar x) { return x.apply<math::ExpM1Op>(); }

/// `log(exp(x) + exp(y))`.
inline Scalar logAddExp(Scalar x, Scalar y) {
  // Equal infinities have no difference.
  Scalar gap = select(x == y, x.like(0), abs(x - y));
  return max(x, y) + log1p(exp(-gap));
}

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_EXPONENTIALS_H
