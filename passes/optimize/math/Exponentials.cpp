// The exponential, and the functions that are built on it.

#include "dialects/nn/Exp.h"
#include "dialects/nn/FloatBits.h"
#include "passes/optimize/math/Functions.h"

namespace lapidary {

bool isNeverPositive(Value x) {
  auto negation = x.getDefiningOp<arith::NegFOp>();
  return negation && negation.getOperand().getDefiningOp<math::AbsFOp>();
}

Scalar scaleInTwoSteps(Scalar fraction, Scalar exponent) {
  Scalar half = shiftDown(exponent, 1);
  return fraction * fromExponent(half) * fromExponent(exponent - half);
}

/// Where `exp(x) / 2` has just overflowed.
static double getHighestExponent(Scalar x) { return byWidth(x, 89.5, 710.5); }

/// Where 1 is lost beside `exp(x)`, and `exp(-x)` beside 1.
static double getSaturation(Scalar x) { return byWidth(x, 20, 40); }

Scalar expandExp(Scalar x) {
  if (isNeverPositive(x) && x.getType().isF32())
    return expOfSmall(x, x.like(1));
  ExpParts parts = splitExp(
      min(max(x, byWidth(x, lowestExponent, -746.0)), getHighestExponent(x)),
      getExponentBias(x));
  return scaleInTwoSteps(parts.getFraction(), parts.exponent);
}

/// `(exp(x) - 1) * 2^offset`, where `exp(x) * 2^offset` is normal.
static Scalar scaledExpm1(Scalar x, int offset = 0) {
  ExpParts parts = splitExp(x, offset);
  Scalar power = parts.getPower();
  return mulAdd(power, parts.getFractionMinusOne(),
                power - std::ldexp(1.0, offset));
}

/// `value`, or `x` itself where that is so small that a part of it may be
/// subnormal.
static Scalar unlessTiny(Scalar x, Scalar value) {
  return select(abs(x) < 0x1p-60, x, value);
}

Scalar expandExpm1(Scalar x) {
  Scalar bounded = max(x, -getSaturation(x));
  if (isNeverPositive(x))
    return -abs(scaledExpm1(bounded));
  return unlessTiny(x,
                    4 * scaledExpm1(min(bounded, getHighestExponent(x)), -2));
}

Scalar expandSigmoid(Scalar x) {
  // With both terms scaled up, only the quotient can be subnormal. At the lower
  // bound the power is 0, since underflow is slow on some CPUs.
  constexpr int offset = 64;
  double lowest = -(getExponentBias(x) + offset) * std::numbers::ln2;
  ExpParts parts = splitExp(min(max(x, lowest), getSaturation(x)), offset);
  Scalar scaled = parts.getFraction() * parts.getPower();
  return scaled / (scaled + std::ldexp(1.0, offset));
}

Scalar expandErf(Scalar x) {
  // Erf is linear below this. Scaling its value there keeps subnormal numbers,
  // which are slow, out of the polynomials.
  constexpr double linear = 0x1p-30;
  Scalar u = min(max(-abs(x), byWidth(x, -4, -6)), -linear);
  // ln(erfc(-u)), down to the bound, beyond which erf rounds to 1.
  Scalar logarithm =
      mulAdd(u,
             polynomial(u,
                        {-9.37747336e-06, -0.000118784657, -0.000637147285,
                         -0.00167537946, -0.000169298364, 0.0191478897,
                         0.102776311, -0.636619568, 0.128379166},
                        {3.2265881634901133e-15,  1.4663788485159445e-13,
                         3.0850732053190748e-12,  3.9787547669208856e-11,
                         3.5033133727827065e-10,  2.2105259344693645e-09,
                         1.0111128800912312e-08,  3.231992234865375e-08,
                         5.964933968115972e-08,   -2.464755174959382e-08,
                         -5.924942937413061e-07,  -2.0665225919599297e-06,
                         -3.164097926653624e-06,  3.143728697873641e-06,
                         2.9558898255998263e-05,  6.441220473578581e-05,
                         -2.5907535147616228e-05, -0.0005901332326845641,
                         -0.0016962078153319573,  -0.00020919487065456803,
                         0.01912844699203422,     0.1027726033012901,
                         -0.6366197723675907,     0.12837916709551256}),
             u);
  return scaledExpm1(logarithm) * clampMagnitude(x * (-1 / linear), 1);
}

/// `(exp(abs(x)) - 1) / 4`, which is finite while Sinh and Cosh are.
static Scalar getQuarterRise(Scalar x) {
  return scaledExpm1(min(abs(x), getHighestExponent(x)), -2);
}

Scalar expandSinh(Scalar x) {
  Scalar quarter = getQuarterRise(x), half = quarter + quarter;
  return unlessTiny(x, timesSignOf(half + quarter / (half + 0.5), x));
}

Scalar expandCosh(Scalar x) {
  Scalar quarter = getQuarterRise(x) + 0.25;
  return (quarter + quarter) + 0.125 / quarter;
}

Scalar expandTanh(Scalar x) {
  // `a` is `n ln(2) / 2 + h`, and the tangent of the first term is
  // `(2^n - 1) / (2^n + 1)`. That flattens as fast as the error of `h` grows,
  // so one piece of ln 2 is enough.
  Scalar a = min(abs(x), getSaturation(x) / 2);
  double shifter = getShifter(x) + getExponentBias(x);
  Scalar shifted = mulAdd(a, x.like(2 * std::numbers::log2e), x.like(shifter));
  Scalar h = mulAdd(shifted - shifter, x.like(-std::numbers::ln2 / 2), a);
  // tanh(h), for |h| <= ln(2) / 4.
  Scalar square = h * h;
  Scalar t = mulAdd(h * square,
                    polynomial(square, {0.131105199, -0.33331272},
                               {0.0034446618774762894, -0.008857295696481356,
                                0.02186937036548188, -0.0539682527779591,
                                0.1333333333278179, -0.3333333333333248}),
                    h);
  Scalar power = fromExponent(toBits(shifted));
  Scalar below = power - 1, above = power + 1;
  return timesSignOf(mulAdd(above, t, below) / mulAdd(below, t, above), x);
}

} // namespace lapidary
