// The float32 exponential as plain arithmetic, for `nn-expand-math` and for the
// kernels that compute a softmax themselves.

#ifndef LAPIDARY_DIALECTS_NN_EXP_H
#define LAPIDARY_DIALECTS_NN_EXP_H

#include "dialects/nn/Scalar.h"

#include <numbers>

namespace lapidary {

// ln 2 in two parts. The first is short, so that its multiples are exact.
constexpr double ln2High = 0.693359375, ln2Low = std::numbers::ln2 - ln2High;

/// Below this, `exp` rounds to 0.
constexpr double lowestExponent = -104;

/// The coefficients go from the highest power down.
Scalar polynomial(Scalar x, ArrayRef<double> coefficients);

/// `exp(x)` as `fraction * 2^n`, with `n` in the last bits of an integer.
std::pair<Scalar, Scalar> splitExp(Scalar x);

/// `2^(n + offset)`, which must be normal.
Scalar powerOfTwo(Scalar n, int offset);

/// `exp(x) * factor`, for `x` up to 40. `factor` is a power of two from 2^-62
/// to 1.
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
