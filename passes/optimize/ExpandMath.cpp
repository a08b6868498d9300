// The polynomials are minimax fits on the stated ranges. They keep their bounds
// with or without FMA.

#include "dialects/nn/Exp.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Precision.h"
#include "passes/Passes.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

namespace lapidary {

#define GEN_PASS_DEF_EXPANDMATH
#include "passes/Passes.h.inc"

static Scalar toBits(Scalar x) { return x.bitsAs(x.getBuilder().getI32Type()); }
static Scalar fromBits(Scalar x) {
  return x.bitsAs(x.getBuilder().getF32Type());
}

static Scalar withSignOf(Scalar magnitude, Scalar x) {
  return fromBits(toBits(magnitude) | (toBits(x) & INT32_MIN));
}

/// `x * 2^n`, where both it and `x` are normal.
static Scalar scaleNormal(Scalar x, Scalar n) {
  return fromBits(toBits(x) + (n << 23));
}

/// Whether `x` is `-abs(y)`, as the exponents of Sigmoid and Softmax are.
static bool isNeverPositive(Value x) {
  auto negation = x.getDefiningOp<arith::NegFOp>();
  return negation && negation.getOperand().getDefiningOp<math::AbsFOp>();
}

static Scalar expandExp(Scalar x) {
  if (isNeverPositive(x))
    return expOfSmall(x, x.like(1));
  auto [fraction, bits] = splitExp(min(max(x, lowestExponent), 89));
  Scalar n = (bits << 10) >> 10, half = n >> 1;
  return fraction * powerOfTwo(half, 0) * powerOfTwo(n - half, 0);
}

static Scalar expandErf(Scalar x) {
  // The lower bound changes no result. It keeps subnormal numbers, which are
  // slow, out of the polynomials.
  Scalar t = min(max(abs(x), 0x1p-30), 4);
  // |x| <= 1
  Scalar small = mulAdd(
      x,
      polynomial(t * t, {7.88912294e-05, -0.00080208428, 0.00518953567,
                         -0.0268544443, 0.112836003, -0.37612626, 0.128379166}),
      x);
  // ln(erfc(t)) for 1 <= t <= 4, beyond which erf rounds to 1.
  auto [fraction, n] = splitExp(
      polynomial(t, {0.000185574347, -0.00293961074, 0.021805333, -0.103037402,
                     -0.638225615, -1.12704003, -0.000353713753}));
  return select(t >= 1, withSignOf(1 - scaleNormal(fraction, n), x), small);
}

static Scalar expandTanh(Scalar x) {
  Scalar t = min(abs(x), 10), square = t * t;
  // |x| <= 0.625
  Scalar small =
      mulAdd(t * square,
             polynomial(square, {-0.00571704051, 0.0206505824, -0.0537434965,
                                 0.133314908, -0.333332837}),
             t);
  auto [fraction, n] = splitExp(t + t);
  return withSignOf(
      select(t >= 0.625, 1 - 2 / (scaleNormal(fraction, n) + 1), small), x);
}

static Scalar expandLog(Scalar x) {
  constexpr int64_t bitsOfSqrtHalf = 0x3f3504f3;
  Scalar subnormal = x < 0x1p-126;
  Scalar bits = toBits(select(subnormal, x * 0x1p23, x));
  Scalar exponent = (bits - bitsOfSqrtHalf) >> 23;
  // sqrt(1/2) <= 1 + f < sqrt(2)
  Scalar f = fromBits(bits - (exponent << 23)) - 1;
  Scalar n =
      exponent.to(x.getType()) - select(subnormal, x.like(23), x.like(0));
  Scalar tail = mulAdd(f * f,
                       polynomial(f, {-0.076221168, 0.129047036, -0.132429793,
                                      0.141817763, -0.166090772, 0.200019762,
                                      -0.250015825, 0.333333254, -0.499999881}),
                       n * ln2Low);
  Scalar result = mulAdd(n, x.like(ln2High), f + tail);
  Scalar special =
      select(x == 0, x.like(-INFINITY), select(x < 0, x.like(NAN), x));
  return select((x > 0) & (x < INFINITY), result, special);
}

/// The sine of `x` plus `phase` turns, for any float32 `x`.
static Scalar shiftedSine(Scalar x, double phase) {
  // 1 / 2pi, in pieces of 29 bits. Their products with `x` are exact, so whole
  // turns drop out of each with no error. The last product is below one turn.
  constexpr std::array pieces = {0x1.45f306dp-3, 0x1.9391054p-32,
                                 0x1.4fe13abp-61, 0x1.d1f534dp-90,
                                 0x1.b81b6c5p-119};
  auto round = [](Scalar y) { return y.apply<math::RoundEvenOp>(); };
  Scalar wide = x.to(x.getBuilder().getF64Type());
  SmallVector<Scalar> turns;
  for (double piece : pieces) {
    Scalar product = wide * piece;
    turns.push_back(product - round(product));
  }
  turns.push_back(wide * 0x1.5993c439041fep-150);

  // The nearest zero of the sine is taken off first, since it cancels the rest.
  Scalar halves =
      round(2 * std::accumulate(turns.begin(), turns.end(), wide.like(phase)));
  Scalar zero = halves * 0.5;
  Scalar angle = 2 * std::numbers::pi *
                 std::accumulate(turns.begin(), turns.end(), phase - zero);
  // |angle| <= pi / 2
  Scalar square = angle * angle;
  Scalar sine = mulAdd(angle * square,
                       polynomial(square, {2.60572286e-06, -0.000198095782,
                                           0.00833306593, -0.166666595}),
                       angle);
  return select(zero == round(zero), sine, -sine).to(x.getType());
}

static Scalar expandSin(Scalar x) {
  return select(x == 0, x, shiftedSine(x, 0));
}

static Scalar expandCos(Scalar x) { return shiftedSine(x, 0.25); }

template <typename OpT> static Scalar computeInDouble(Scalar x) {
  return x.to(x.getBuilder().getF64Type()).apply<OpT>().to(x.getType());
}

static Scalar clampMagnitude(Scalar x, double bound) {
  return min(max(x, -bound), bound);
}

/// Within 1.4e-4.
static Scalar expandRoughErf(Scalar argument) {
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

static Scalar expandRoughTanh(Scalar x) {
  return clampMagnitude(x * getRoughSlope(x, 1), 1);
}

/// The argument of the Sigmoid that ends in `quotient`, if it is one, or null.
static Value matchSigmoid(arith::DivFOp quotient) {
  using namespace matchers;
  Value x;
  auto small =
      m_Op<math::ExpOp>(m_Op<arith::NegFOp>(m_Op<math::AbsFOp>(m_Any(&x))));
  auto choice = quotient.getLhs().getDefiningOp<arith::SelectOp>();
  auto test =
      choice ? choice.getCondition().getDefiningOp<arith::CmpFOp>() : nullptr;
  auto sum = quotient.getRhs().getDefiningOp<arith::AddFOp>();
  if (!test || !sum || !matchPattern(choice.getTrueValue(), small))
    return {};
  auto adds = [&](Value one, Value other) {
    return matchPattern(one, m_OneFloat()) && other == choice.getTrueValue();
  };
  return test.getPredicate() == arith::CmpFPredicate::OLT &&
                 test.getLhs() == x &&
                 matchPattern(test.getRhs(), m_AnyZeroFloat()) &&
                 matchPattern(choice.getFalseValue(), m_OneFloat()) &&
                 (adds(sum.getLhs(), sum.getRhs()) ||
                  adds(sum.getRhs(), sum.getLhs()))
             ? x
             : nullptr;
}

/// Whether `op` goes with an approximate product, whose own error is larger
/// than that of the rough formulas.
static bool mayBeRough(Operation *op) {
  auto map = op->getParentOfType<nn::MapOp>();
  return map &&
         llvm::any_of(nn::collect<nn::ReduceOp>(map), [](nn::ReduceOp reduce) {
           return reduce->hasAttr(nn::approximateAttrName);
         });
}

/// Erases `op`, and the arithmetic that nothing else needed.
static void eraseWithOperands(Operation *op) {
  llvm::SmallSetVector<Operation *, 8> unused;
  unused.insert(op);
  while (!unused.empty()) {
    Operation *next = unused.pop_back_val();
    SmallVector<Value> operands(next->getOperands());
    next->erase();
    for (Value operand : operands)
      if (Operation *maker = operand.getDefiningOp();
          maker && maker->use_empty())
        unused.insert(maker);
  }
}

/// A Sigmoid that is only a factor, as in SiLU, needs no exponential. Any other
/// may be a probability, whose small values count.
static void shortenGate(arith::DivFOp quotient) {
  Value argument = matchSigmoid(quotient);
  if (!argument || !quotient.getType().isF32() ||
      !llvm::all_of(quotient->getUsers(), llvm::IsaPred<arith::MulFOp>) ||
      !mayBeRough(quotient))
    return;
  ImplicitLocOpBuilder b(quotient.getLoc(), quotient);
  Scalar x(b, argument);
  Scalar gate = mulAdd(x, getRoughSlope(x, 0.5), x.like(0.5));
  quotient.replaceAllUsesWith(min(max(gate, 0), 1).getValue());
  eraseWithOperands(quotient);
}

using Expansion = Scalar (*)(Scalar);

/// A shorter formula that `op` may have, or null.
static Expansion findRoughExpansion(Operation *op) {
  Expansion expand =
      isa<math::ErfOp>(op)    ? expandRoughErf
      : isa<math::TanhOp>(op) ? expandRoughTanh
      : isa<math::ExpOp>(op) && isNeverPositive(op->getOperand(0)) ? roughExp
                                                                   : nullptr;
  return expand && mayBeRough(op) ? expand : nullptr;
}

namespace {

struct ExpandMath : impl::ExpandMathBase<ExpandMath> {
  void runOnOperation() override {
    getOperation().walk(shortenGate);
    getOperation().walk([](Operation *op) {
      Expansion expand =
          TypeSwitch<Operation *, Expansion>(op)
              .Case([](math::ExpOp) { return expandExp; })
              .Case([](math::ErfOp) { return expandErf; })
              .Case([](math::TanhOp) { return expandTanh; })
              .Case([](math::LogOp) { return expandLog; })
              .Case([](math::SinOp) { return expandSin; })
              .Case([](math::CosOp) { return expandCos; })
              .Case<math::AcosOp, math::AcoshOp, math::AsinOp, math::AsinhOp,
                    math::AtanOp, math::AtanhOp, math::CoshOp, math::SinhOp,
                    math::TanOp>(
                  [](auto call) { return computeInDouble<decltype(call)>; })
              .Default(Expansion());
      if (!expand || !op->getResult(0).getType().isF32())
        return;
      if (Expansion rough = findRoughExpansion(op))
        expand = rough;
      ImplicitLocOpBuilder b(op->getLoc(), op);
      op->getResult(0).replaceAllUsesWith(expand({b, op->getOperand(0)}));
      op->erase();
    });
  }
};

} // namespace
} // namespace lapidary
