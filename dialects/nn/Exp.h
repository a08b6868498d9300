// The exponential as plain arithmetic, for `nn-expand-math` and for the
// kernels that compute a softmax themselves.

#ifndef LAPIDARY_DIALECTS_NN_EXP_H
#define LAPIDARY_DIALECTS_NN_EXP_H

#include "dialects/nn/Scalar.h"

#include <numbers>

namespace lapidary {

/// ln 2 in two parts, for the type of `x`. The first is short, so that its
/// product with an exponent is exact.
std::pair<double, double> splitLn2(Scalar x);

/// Below this, `exp` rounds to 0 in float32.
constexpr double lowestExponent = -104;

/// The coefficients go from the highest power down.
Scalar polynomial(Scalar x, ArrayRef<double> coefficients);
/// The one of two polynomials that goes with the type of `x`.
Scalar polynomial(Scalar x, ArrayRef<double> forFloat32,
                  ArrayRef<double> forFloat64);

/// `(exp(r) - 1 - r) / r^2`, for `abs(r) <= ln(2) / 2`.
Scalar expCurvature(Scalar r);

/// `exp(x)` as `exp(rest) * 2^n`, where `abs(rest) <= ln(2) / 2`.
struct ExpParts {
  Scalar rest;
  /// An integer whose last bits are the biased exponent of `2^(n + offset)`.
  Scalar exponent;

  Scalar getFraction() const;
  Scalar getFractionMinusOne() const;
  /// `2^(n + offset)`, which must be normal. One step below that, it is 0.
  Scalar getPower() const;
};

ExpParts splitExp(Scalar x, int offset = 0);

/// `2^(n + offset)` in float32, which must be normal.
Scalar powerOfTwo(Scalar n, int offset);

/// `exp(x) * factor`, for a float32 `x` up to 40. `factor` is a power of two
/// from 2^-62 to 1.
Scalar expOfSmall(Scalar x, Scalar factor);

/// `exp(x)` for `x` up to 40, with a relative error of 1.1e-4. It is exact at
/// 0, and gives 0 from -69 down, so that its products are seldom subnormal.
Scalar roughExp(Scalar x);

/// The constant by which `op` multiplies its first operand, if it is such a
/// product or quotient, and far from the ends of float32's range. Approximate
/// code moves it to where it costs nothing.
std::optional<double> getModerateFactor(Operation *op);

} // namespace lapidary

#endif // LAPIDARY_DIALECTS_NN_EXP_H
