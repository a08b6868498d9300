#include "dialects/nn/Exp.h"

#include "dialects/nn/FloatBits.h"

#include "mlir/IR/Matchers.h"

namespace lapidary {

std::pair<double, double> splitLn2(Scalar x) {
  return byWidth(x, std::pair(0.693359375, std::numbers::ln2 - 0.693359375),
                 std::pair(0x1.62e42feep-1, 0x1.a39ef35793c76p-33));
}

Scalar polynomial(Scalar x, ArrayRef<double> coefficients) {
  Scalar sum = x.like(coefficients.front());
  for (double coefficient : coefficients.drop_front())
    sum = mulAdd(sum, x, x.like(coefficient));
  return sum;
}

Scalar polynomial(Scalar x, ArrayRef<double> forFloat32,
                  ArrayRef<double> forFloat64) {
  return polynomial(x, byWidth(x, forFloat32, forFloat64));
}

Scalar expCurvature(Scalar r) {
  // Minimax fits, for the relative error of `exp(r) - 1`.
  return polynomial(
      r, {0.00138825236, 0.00836655684, 0.0416672006, 0.166665435, 0.49999997},
      {2.0875320435719e-09, 2.5109040364960794e-08, 2.755740281031735e-07,
       2.7557244212790738e-06, 2.480158717219556e-05, 0.00019841269886109865,
       0.001388888888896261, 0.008333333333321641, 0.041666666666666505,
       0.16666666666666677, 0.5});
}

Scalar ExpParts::getFraction() const {
  Scalar one = rest.like(1);
  return mulAdd(mulAdd(expCurvature(rest), rest, one), rest, one);
}

Scalar ExpParts::getFractionMinusOne() const {
  // The square of a tiny `rest` would underflow, which is slow on some CPUs.
  return mulAdd(expCurvature(rest) * rest, rest, rest);
}

Scalar ExpParts::getPower() const { return fromExponent(exponent); }

ExpParts splitExp(Scalar x, int offset) {
  auto [ln2High, ln2Low] = splitLn2(x);
  double shifter = getShifter(x) + getExponentBias(x) + offset;
  Scalar shifted = mulAdd(x, x.like(std::numbers::log2e), x.like(shifter));
  Scalar n = shifted - shifter;
  return {mulAdd(n, x.like(-ln2Low), mulAdd(n, x.like(-ln2High), x)),
          toBits(shifted)};
}

Scalar powerOfTwo(Scalar n, int offset) {
  return fromExponent(n + (127 + offset));
}

Scalar expOfSmall(Scalar x, Scalar factor) {
  // Only the last product can be subnormal. Masked attention scores take a
  // factor of 0 instead, since underflow is slow on some CPUs.
  ExpParts parts = splitExp(max(x, lowestExponent), 64);
  return parts.getFraction() * parts.getPower() *
         select(x < lowestExponent, x.like(0), factor * 0x1p-64);
}

Scalar roughExp(Scalar x) {
  // The power of two has a bias that makes it 0 at the lower bound, and the
  // polynomial makes up for that.
  constexpr int bias = 100;
  constexpr double shifter = 0x1.8p23 + bias, unit = 1 << (127 - bias);
  Scalar bounded = max(x, -bias * std::numbers::ln2);
  Scalar log2e = x.like(std::numbers::log2e);
  Scalar shifted = mulAdd(bounded, log2e, x.like(shifter));
  Scalar rest = mulAdd(bounded, log2e, shifter - shifted);
  // A minimax fit of 2^rest for |rest| <= 1 / 2.
  return polynomial(rest, {0.0550091019 * unit, 0.24221098 * unit,
                           0.693282888 * unit, unit}) *
         fromExponent(toBits(shifted));
}

std::optional<double> getModerateFactor(Operation *op) {
  APFloat constant(0.0F);
  if (!isa_and_present<arith::MulFOp, arith::DivFOp>(op) ||
      !matchPattern(op->getOperand(1), m_ConstantFloat(&constant)))
    return std::nullopt;
  double factor = constant.convertToDouble();
  if (factor >= 1.0 / 32 && factor <= 32)
    return isa<arith::DivFOp>(op) ? 1 / factor : factor;
  return std::nullopt;
}

} // namespace lapidary
