// The circular functions and their inverses.

#include "dialects/nn/Angle.h"
#include "dialects/nn/Exp.h"
#include "dialects/nn/FloatBits.h"
#include "passes/optimize/math/Functions.h"

namespace lapidary {

constexpr double halfPi = std::numbers::pi / 2;

Scalar expandCircular(Operation *op, Scalar x) {
  // pi / 2 in pieces. Below the limit, the multiples of all but the last are
  // exact, and they have bits enough for the float that is nearest to a zero.
  static constexpr std::array forFloat32 = {halfPiHigh, halfPiLow};
  static constexpr std::array forFloat64 = {
      halfPiHigh, 0x1.10b46p-30, 0x1.1a62632p-54, 0x1.145c06e0e6895p-82};
  Scalar a = abs(x), isHuge = a >= byWidth(x, 0x1p26, 0x1p22);

  Scalar rest = a.to(x.getBuilder().getF64Type());
  Scalar shifter = rest.like(getShifter(rest));
  Scalar shifted = mulAdd(rest, rest.like(1 / halfPi), shifter);
  Scalar quarters = shifted - shifter;
  for (double piece : byWidth<ArrayRef<double>>(x, forFloat32, forFloat64))
    rest = mulAdd(quarters, rest.like(-piece), rest);
  Scalar usual = Angle{rest, toBits(shifted)}.evaluate(op, x);
  return select(isHuge, x.with(x.getBuilder().clone(*op)->getResult(0)), usual);
}

/// `asin(a)` where `isSmall`, which says that `a < 1/2`. Elsewhere it is
/// `acos(a) / 2`, which is `asin(sqrt((1 - a) / 2))`.
static Scalar getFoldedArcsine(Scalar a, Scalar isSmall) {
  Scalar folded = mulAdd(a, a.like(-0.5), a.like(0.5));
  Scalar s = select(isSmall, a, sqrt(folded));
  Scalar square = select(isSmall, a * a, folded);
  // s <= 1 / 2
  return mulAdd(
      s * square,
      polynomial(
          square,
          {0.0422084369, 0.0241540447, 0.0454756729, 0.0749525428, 0.166667536},
          {0.0319555205238844, -0.01628890383229391, 0.01957054398315826,
           0.006512094671496097, 0.012172993081834423, 0.013884641181567361,
           0.017359766973368617, 0.022371753776331712, 0.030381959321998584,
           0.044642856823664756, 0.07500000000342881, 0.16666666666665383}),
      s);
}

Scalar expandAsin(Scalar x) {
  Scalar a = abs(x), isSmall = a < 0.5, arc = getFoldedArcsine(a, isSmall);
  return timesSignOf(
      select(isSmall, arc, mulAdd(arc, x.like(-2), x.like(halfPi))), x);
}

Scalar expandAcos(Scalar x) {
  Scalar a = abs(x), isSmall = a < 0.5;
  Scalar arc = timesSignOf(getFoldedArcsine(a, isSmall), x);
  Scalar end = select(x < 0, x.like(std::numbers::pi), x.like(0));
  return select(isSmall, halfPi - arc, mulAdd(arc, x.like(2), end));
}

Scalar expandAtan(Scalar x) {
  Scalar a = abs(x), isLarge = a > 1;
  Scalar t = select(isLarge, 1 / a, a), square = t * t;
  // t <= 1
  Scalar arc = mulAdd(
      t * square,
      polynomial(square,
                 {0.00292005879, -0.0163653251, 0.0432075039, -0.0755183399,
                  0.106658213, -0.14211008, 0.199937671, -0.333331525},
                 {1.3280416555625119e-05, -0.0001526588968982885,
                  0.0008333730386198462,  -0.002890042154762127,
                  0.007205177953121817,   -0.013911103471117488,
                  0.021994366345145885,   -0.029910367089110965,
                  0.036645338443878954,   -0.042193196660468654,
                  0.04722367851599218,    -0.0525353040876626,
                  0.058805303039693266,   -0.06666404476757717,
                  0.07692279894031641,    -0.09090907008224036,
                  0.11111111007366367,    -0.14285714282588857,
                  0.1999999999995176,     -0.3333333333333307}),
      t);
  return timesSignOf(select(isLarge, halfPi - arc, arc), x);
}

} // namespace lapidary
