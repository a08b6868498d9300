#include "dialects/nn/Exp.h"

#include "mlir/IR/Matchers.h"

namespace lapidary {

Scalar polynomial(Scalar x, ArrayRef<double> coefficients) {
  Scalar sum = x.like(coefficients.front());
  for (double coefficient : coefficients.drop_front())
    sum = mulAdd(sum, x, x.like(coefficient));
  return sum;
}

std::pair<Scalar, Scalar> splitExp(Scalar x) {
  // Adding this rounds to an integer, and leaves it in the last bits.
  constexpr double shifter = 0x1.8p23;
  Scalar shifted = mulAdd(x, x.like(std::numbers::log2e), x.like(shifter));
  Scalar n = shifted - shifter;
  Scalar r = mulAdd(n, x.like(-ln2Low), mulAdd(n, x.like(-ln2High), x));
  // A minimax fit for |r| <= ln(2) / 2.
  return {polynomial(r, {0.00138141913, 0.00836891402, 0.0416684076,
                         0.166665196, 0.49999994, 1, 1}),
          shifted.bitsAs(x.getBuilder().getI32Type())};
}

Scalar powerOfTwo(Scalar n, int offset) {
  return ((n + (127 + offset)) << 23).bitsAs(n.getBuilder().getF32Type());
}

Scalar expOfSmall(Scalar x, Scalar factor) {
  // Only the last product can be subnormal. Masked attention scores take a
  // factor of 0 instead, since underflow is slow on some CPUs.
  auto [fraction, n] = splitExp(max(x, lowestExponent));
  return fraction * powerOfTwo(n, 64) *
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
  Builder &types = x.getBuilder();
  // A minimax fit of 2^rest for |rest| <= 1 / 2.
  return polynomial(rest, {0.0550091019 * unit, 0.24221098 * unit,
                           0.693282888 * unit, unit}) *
         (shifted.bitsAs(types.getI32Type()) << 23).bitsAs(x.getType());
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
