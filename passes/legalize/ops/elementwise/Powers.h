#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_POWERS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_POWERS_H

#include "dialects/nn/Scalar.h"

namespace lapidary {

/// A float to the power of an attribute. The usual ones have shorter formulas.
inline Scalar power(Scalar x, double exponent) {
  if (exponent == 1)
    return x;
  if (exponent == 2)
    return x * x;
  if (exponent == 0.5)
    return sqrt(x);
  if (exponent == 0.75)
    return sqrt(x) * sqrt(sqrt(x));
  // Rounding the exponent would move the result by many ULP.
  Scalar base = static_cast<float>(exponent) == exponent
                    ? x
                    : x.to(x.getBuilder().getF64Type());
  return base.apply<math::PowFOp>(base.like(exponent)).to(x.getType());
}

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_POWERS_H
