// Exponentials and logarithms that keep their digits where the plain formulas
// would cancel or overflow.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_EXPONENTIALS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_EXPONENTIALS_H

#include "dialects/nn/Scalar.h"

#include <cmath>

namespace lapidary {

/// `log(1 + x)`. The quotient undoes the rounding of the sum.
inline Scalar log1p(Scalar x) {
  Scalar sum = 1 + x;
  return select((sum == 1) | (x == INFINITY), x, log(sum) * (x / (sum - 1)));
}

/// `exp(x) - 1`. The quotient undoes the rounding of the power.
inline Scalar expm1(Scalar x) {
  Scalar power = exp(x), rest = power - 1;
  return select(power == 1, x,
                select(abs(x) < 1, rest * (x / log(power)), rest));
}

/// `log(exp(x) + exp(y))`.
inline Scalar logAddExp(Scalar x, Scalar y) {
  // Equal infinities have no difference.
  Scalar gap = select(x == y, x.like(0), abs(x - y));
  return max(x, y) + log1p(exp(-gap));
}

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_EXPONENTIALS_H
