// Shorter formulas, for the results of approximate products.

#include "dialects/nn/Exp.h"
#include "dialects/nn/FloatBits.h"
#include "passes/optimize/math/Functions.h"

namespace lapidary {

/// Within 1.4e-4.
Scalar expandRoughErf(Scalar argument) {
  // |argument| <= 2.7. Beyond that it passes 1, and keeps rising.
  std::array coefficients = {6.47814157e-06, -0.000202303373, 0.00271874464,
                             -0.0209720716,  0.105208853,     -0.371614548,
                             1.12759531};
  // They take in the factor that Gelu has there, or its divisor.
  Operation *op = argument.getValue().getDefiningOp();
  std::optional<double> found = getModerateFactor(op);
  Scalar x = found ? argument.with(op->getOperand(0)) : argument;
  double factor = found.value_or(1);
  double power = factor;
  for (double &coefficient : llvm::reverse(coefficients)) {
    coefficient *= power;
    power *= factor * factor;
  }
  return clampMagnitude(x * polynomial(x * x, coefficients), 1);
}

/// `scale * tanh(scale * x) / x`. Its product with `x` is within `1.3e-4 *
/// scale` until it passes `scale`, and then keeps rising.
static Scalar getRoughSlope(Scalar x, double scale) {
  double s2 = scale * scale, s4 = s2 * s2;
  Scalar square = min(x * x, 64 / s2);
  return polynomial(square, {0.000721657339 * s4 * s2, 0.104092303 * s4, s2}) /
         polynomial(square, {0.0133305316 * s4, 0.437292941 * s2, 1});
}

Scalar expandRoughTanh(Scalar x) {
  return clampMagnitude(x * getRoughSlope(x, 1), 1);
}

Scalar expandRoughSigmoid(Scalar x) {
  return min(max(mulAdd(x, getRoughSlope(x, 0.5), x.like(0.5)), 0), 1);
}

} // namespace lapidary
