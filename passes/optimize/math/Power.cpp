// `x^y` is `exp(y * log(x))`, which magnifies the error of the logarithm up to
// 745 times. So that is computed with more bits than the result has. Before the
// last rounding the error is below half an ULP, so a power that the type can
// hold comes out exactly.

#include "dialects/nn/Exp.h"
#include "dialects/nn/FloatBits.h"
#include "passes/optimize/math/Functions.h"

namespace lapidary {

/// In float64, for a positive and finite float32 `x`.
static Scalar powerOfFloat32(Scalar x, Scalar y) {
  Type wide = x.getBuilder().getF64Type();
  auto [mantissa, n] = splitNormal(x.to(wide));
  // log2((1 + s) / (1 - s)), for |s| <= 3 - sqrt(8).
  Scalar s = (mantissa - 1) / (mantissa + 1);
  Scalar logarithm =
      mulAdd(s,
             polynomial(s * s, {0.34075936014047975, 0.4116711329185591,
                                0.5770836116481888, 0.961796673199286,
                                2.8853900817902045}),
             n);
  Scalar z = clampMagnitude(y.to(wide) * logarithm, 200);
  double shifter = getShifter(z) + getExponentBias(z);
  Scalar shifted = z + shifter;
  // 2^r, for |r| <= 1 / 2.
  Scalar fraction = polynomial(z - (shifted - shifter),
                               {0.00015353366760778977, 0.0013398873681733996,
                                0.009618437344578576, 0.05550332473681785,
                                0.2402264791362117, 0.6931472028524012, 1});
  return (fraction * fromExponent(toBits(shifted))).to(x.getType());
}

namespace {

/// A sum that is left in two parts, the first of which is much the larger.
struct Sum {
  Scalar high, low;
};

} // namespace

/// The logarithm of a float64 to 64 bits, of which `high` has 26.
static Sum getLongLog(Scalar x) {
  auto [mantissa, n] = splitPositive(x);
  // log(1 + f) = 2 atanh(f / (2 + f)) = 2 atanh(h) + 2 atanh(w), where h is the
  // quotient's first bits: so few that its cube is exact.
  Scalar f = mantissa - 1, sum = mantissa + 1;
  Scalar h = keepLeadingBits(f / sum, 14), twice = h + h;
  Scalar fHigh = keepLeadingBits(f, 26);
  Scalar missed = mulAdd(h, fHigh - f, mulAdd(-h, fHigh, f - twice));
  Scalar w = missed / mulAdd(-h, f, sum);

  // The first 11 bits of 2 / 3, which multiply the cube exactly too.
  constexpr double twoThirds = 1365.0 / 2048;
  Scalar square = h * h, cube = square * h, cubic = cube * twoThirds;
  auto [ln2High, ln2Low] = splitLn2(x);
  Scalar tail = mulAdd(w, polynomial(w * w, {2.0 / 3, 2}), n * ln2Low);
  // The rest of 2 atanh(h), for |h| <= 3 - sqrt(8).
  tail = mulAdd(cube,
                polynomial(square, {0.12034967782894289, 0.11668543246730322,
                                    0.13336676321113702, 0.15384545730243565,
                                    0.181818190734884, 0.22222222215338325,
                                    0.28571428571458624, 0.39999999999999936,
                                    0.00016276041666666715}),
                tail);

  Scalar whole = n * ln2High;
  Scalar high = keepLeadingBits((whole + twice) + (cubic + tail), 26);
  return {high, whole - high + twice + cubic + tail};
}

static Scalar expOfSum(Sum z) {
  // A `low` beyond its bound goes with a `high` that is far beyond its own.
  Scalar high = clampMagnitude(z.high, 750);
  Scalar low = clampMagnitude(z.low, 0x1p-10);
  auto [ln2High, ln2Low] = splitLn2(high);
  double shifter = getShifter(high) + 2 * getExponentBias(high);
  Scalar shifted =
      mulAdd(high, high.like(std::numbers::log2e), high.like(shifter));
  Scalar n = shifted - shifter;
  Sum rest = {mulAdd(n, n.like(-ln2High), high),
              mulAdd(n, n.like(-ln2Low), low)};
  Scalar r = rest.high + rest.low, head = 1 + rest.high;
  Scalar lost = (1 - head) + rest.high;
  return scaleInTwoSteps(head + mulAdd(expCurvature(r) * r, r, lost + rest.low),
                         toBits(shifted));
}

/// For a positive and finite `x`.
static Scalar powerOfFloat64(Scalar x, Scalar y) {
  auto [high, low] = getLongLog(x);
  Scalar yHigh = keepLeadingBits(y, 26);
  return expOfSum({yHigh * high, mulAdd(y - yHigh, high, y * low)});
}

static Scalar isWhole(Scalar x) { return x == floor(x); }

Scalar expandPow(Scalar x, Scalar y) {
  // At this bound, every base but 1 has overflowed or vanished.
  Scalar a = abs(x), bounded = clampMagnitude(y, 0x1p64);
  Scalar power = byWidth(x, powerOfFloat32, powerOfFloat64)(a, bounded);
  Scalar ofNegative = select(isWhole(y), power, x.like(NAN));
  // For a base of 0, infinity or NaN.
  Scalar limit = max((a - 1) * y * INFINITY, 0);
  Scalar magnitude =
      select((a > 0) & (a < INFINITY), select(x < 0, ofNegative, power), limit);
  Scalar isOdd = isWhole(y) & !isWhole(y * 0.5);
  return select((y == 0) | (x == 1), x.like(1),
                select(isOdd, timesSignOf(magnitude, x), magnitude));
}

} // namespace lapidary
