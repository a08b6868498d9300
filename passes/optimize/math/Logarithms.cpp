// The logarithm, and the functions that are built on it.

#include "dialects/nn/Exp.h"
#include "dialects/nn/FloatBits.h"
#include "passes/optimize/math/Functions.h"

namespace lapidary {

LogParts splitNormal(Scalar x) {
  Scalar least = toBits(x.like(std::numbers::sqrt2 / 2));
  Scalar moved = toBits(x) + (toBits(x.like(1)) - least);
  // Before AVX-512, x86 cannot convert 64-bit lanes to floats.
  double shifter = getShifter(x);
  Scalar shifted =
      fromBits(shiftDown(moved, getFractionBits(x)) | toBits(x.like(shifter)));
  return {fromBits((moved & getFractionMask(x)) + least),
          shifted - (shifter + getExponentBias(x))};
}

LogParts splitPositive(Scalar x) {
  int lift = getFractionBits(x);
  Scalar isSubnormal = x < getLeastNormal(x);
  auto [mantissa, n] =
      splitNormal(select(isSubnormal, x * std::ldexp(1.0, lift), x));
  return {mantissa, n - select(isSubnormal, x.like(lift), x.like(0))};
}

/// `log(1 + f)`, where `sqrt(1/2) <= 1 + f <= sqrt(2)`.
static Scalar logNearOne(Scalar f) {
  if (f.getType().isF32()) {
    Scalar curvature = polynomial(f, {-0.076221168, 0.129047036, -0.132429793,
                                      0.141817763, -0.166090772, 0.200019762,
                                      -0.250015825, 0.333333254, -0.499999881});
    return mulAdd(curvature * f, f, f);
  }
  // It is 2 atanh(s), whose first term is f - s f.
  Scalar s = f / (f + 2), square = s * s;
  return mulAdd(
      s,
      mulAdd(square,
             polynomial(square, {0.14798284848010995, 0.15313829907004917,
                                 0.18183572428958875, 0.22222198427844156,
                                 0.2857142874369447, 0.3999999999940933,
                                 0.6666666666666735}),
             -f),
      f);
}

/// `log((1 + f) * 2^n)`.
static Scalar joinLog(Scalar f, Scalar n) {
  auto [ln2High, ln2Low] = splitLn2(f);
  return mulAdd(n, f.like(ln2High), mulAdd(n, f.like(ln2Low), logNearOne(f)));
}

/// `value` where `x` is positive and finite, and else `log(x)`.
static Scalar withEdgesOfLog(Scalar x, Scalar value) {
  Scalar outside = select(x == 0, x.like(-INFINITY), x.like(NAN));
  return select(x > 0, select(x < INFINITY, value, x), outside);
}

Scalar expandLog(Scalar x) {
  auto [mantissa, n] = splitPositive(x);
  return withEdgesOfLog(x, joinLog(mantissa - 1, n));
}

/// `log((1 + x) * 2^doublings)`. The rounded sum gives only the exponent.
static Scalar logOfOnePlus(Scalar x, std::optional<Scalar> doublings = {}) {
  Scalar sum = 1 + x;
  auto [mantissa, n] = splitNormal(sum);
  // This is 4 / 2^n, which is normal for every n.
  Scalar scale = fromBits(toBits(mantissa) - toBits(sum) + toBits(x.like(4)));
  Scalar quarter = x.like(0.25);
  Scalar f = mulAdd(x * scale, quarter, mulAdd(scale, quarter, x.like(-1)));
  return withEdgesOfLog(sum, joinLog(f, doublings ? n + *doublings : n));
}

Scalar expandLog1p(Scalar x) { return select(x == 0, x, logOfOnePlus(x)); }

/// `log(1 + excess)`, where that sum tends to `2 * x`. For a large `x` it is
/// taken to be so, as `excess` may have overflowed.
static Scalar logOfNearlyTwice(Scalar x, Scalar excess) {
  Scalar isLarge = x > 0x1p28;
  return logOfOnePlus(select(isLarge, x - 1, excess),
                      select(isLarge, x.like(1), x.like(0)));
}

Scalar expandAsinh(Scalar x) {
  Scalar a = abs(x), square = a * a;
  return timesSignOf(logOfNearlyTwice(a, a + square / (1 + sqrt(1 + square))),
                     x);
}

Scalar expandAcosh(Scalar x) {
  Scalar d = select(x < 1, x.like(NAN), x - 1);
  return logOfNearlyTwice(x, d + sqrt(mulAdd(d, d, d + d)));
}

Scalar expandAtanh(Scalar x) {
  Scalar a = abs(x);
  return timesSignOf(0.5 * logOfOnePlus((a + a) / (1 - a)), x);
}

} // namespace lapidary
