#ifndef LAPIDARY_DIALECTS_NN_ANGLE_H
#define LAPIDARY_DIALECTS_NN_ANGLE_H

#include "dialects/nn/Scalar.h"

namespace lapidary {

/// An angle's magnitude as `quarters * pi / 2 + rest`, where `abs(rest)` is at
/// most `pi / 4`.
struct Angle {
  /// A float64, whatever the angle is.
  Scalar rest;
  /// An int64, of which the last two bits count.
  Scalar quarters;

  /// What `op`, a `math.sin`, `math.cos` or `math.tan`, gives for the angle
  /// `x`.
  Scalar evaluate(Operation *op, Scalar x) const;
};

/// pi / 2 in two parts. The first has 27 bits.
constexpr double halfPiHigh = 0x1.921fb54p+0, halfPiLow = 0x1.10b4611a62633p-30;

} // namespace lapidary

#endif // LAPIDARY_DIALECTS_NN_ANGLE_H
