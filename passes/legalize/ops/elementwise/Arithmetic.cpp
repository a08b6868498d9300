// Elementwise arithmetic, comparisons and logic.

#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/elementwise/Exponentials.h"

#include <numeric>

namespace lapidary {

static Scalar integerPower(Scalar base, Scalar exponent) {
  Scalar one = base.like(1), result = one, square = base;
  for (unsigned bit = 0; bit < exponent.getWidth(); ++bit) {
    result = select(((exponent >> bit) & 1) != 0, result * square, result);
    square = square * square;
  }
  // Under a negative exponent, every base but 1 and -1 truncates to 0.
  return select((exponent < 0) & (base != 1) & (base != -1), base.like(0),
                result);
}

/// `x^0.5`, which differs from the root at -0 and at minus infinity.
static Scalar halfPower(Scalar x) {
  return select(x == -INFINITY, x.like(INFINITY), sqrt(x + 0));
}

static Tensor lowerPow(Node &n, onnx::PowOp op) {
  Tensor exponents = n.input(op.getY());
  std::optional<double> known =
      exponents.count() == 1 ? n.number(exponents) : std::nullopt;
  return n.elementwise(n.inputs(), [&](ArrayRef<Scalar> operands) {
    Scalar x = operands[0], y = operands[1];
    bool mayBeRoot = x.isFloat() && y.isFloat();
    if (known == 2 || known == 3)
      return known == 2 ? x * x : x * x * x;
    if (known == 0.5 && mayBeRoot)
      return halfPower(x);
    if (!x.isFloat() && !y.isFloat())
      return integerPower(x, y);
    Type real = x.getType() == y.getType() ? x.getType() : n.getF64Type();
    Scalar power = x.to(real).apply<math::PowFOp>(y.to(real));
    if (power.getType() != x.getType())
      power = power.to(n.getDeclaredType());
    if (known)
      return power;
    // An exponent gives the same result whether or not it is a constant.
    if (mayBeRoot)
      power = select(y == 0.5, halfPower(x), power);
    return select(y == 2, x * x, select(y == 3, x * x * x, power));
  });
}

static Scalar lowerMod(onnx::ModOp op, Scalar x, Scalar y) {
  Scalar remainder = x % y;
  if (op.getFmod() != 0)
    return remainder;
  // The result has the sign of `y`, also if it is zero.
  return select(remainder == 0, select(y < 0, y.like(-0.0), y.like(0)),
                select((remainder < 0) ^ (y < 0), remainder + y, remainder));
}

static Tensor lowerClip(Node &n, onnx::ClipOp op) {
  Tensor x = n.input(op.getInput());
  std::optional<Tensor> low = n.optionalInput(op.getMin());
  std::optional<Tensor> high = n.optionalInput(op.getMax());
  if (low)
    low = n.single(*low, "min");
  if (high)
    high = n.single(*high, "max");
  return n.map(x.shape(), [&](const Index &i) {
    Scalar raised = low ? max(x(i), (*low)({})) : x(i);
    return high ? min(raised, (*high)({})) : raised;
  });
}

using Join = Scalar (*)(Scalar, Scalar);

/// Joins the inputs of a node from left to right, in the compute type.
static Tensor joinInputs(Node &n, Join join) {
  // A kernel can take only so many buffers.
  constexpr size_t mostAtOnce = 64;
  SmallVector<Tensor> inputs = n.inputs();
  Tensor result = inputs.front();
  for (size_t next = 1; next < inputs.size(); next += mostAtOnce) {
    SmallVector<Tensor> group = {result};
    llvm::append_range(
        group, ArrayRef(inputs).drop_front(next).take_front(mostAtOnce));
    result = n.elementwise(group, [&](ArrayRef<Scalar> x) {
      return std::accumulate(x.begin() + 1, x.end(), x.front(), join);
    });
  }
  return result;
}

template <typename OpT> static void addVariadic(Registry &ops, Join join) {
  ops.add<OpT>([join](Node &n, OpT) { return joinInputs(n, join); })
      .elementwise();
}

static Tensor lowerMean(Node &n, onnx::MeanOp op) {
  return n.elementwise(joinInputs(n, operator+), [&](ArrayRef<Scalar> sum) {
    return sum.front() / op->getNumOperands();
  });
}

void addArithmetic(Registry &ops) {
  using namespace onnx;
  ops.elementwise<AddOp>([](Scalar x, Scalar y) { return x + y; });
  ops.elementwise<SubOp>([](Scalar x, Scalar y) { return x - y; });
  ops.elementwise<MulOp>([](Scalar x, Scalar y) { return x * y; });
  ops.elementwise<DivOp>([](Scalar x, Scalar y) { return x / y; });
  ops.elementwise<ModOp>(lowerMod);
  ops.add<PowOp>(lowerPow).elementwise();
  addVariadic<SumOp>(ops, operator+);
  addVariadic<MaxOp>(ops, max);
  addVariadic<MinOp>(ops, min);
  ops.add<MeanOp>(lowerMean).elementwise();
  ops.add<ClipOp>(lowerClip).listsFrom(1);

  ops.elementwise<NegOp>([](Scalar x) { return -x; });
  ops.elementwise<AbsOp>([](Scalar x) { return abs(x); });
  ops.elementwise<SignOp>([](Scalar x) {
    Scalar zeroOrNan = x.isFloat() ? x + 0 : x;
    return select(x > 0, x.like(1), select(x < 0, x.like(-1), zeroOrNan));
  });
  ops.elementwise<ReciprocalOp>([](Scalar x) { return 1 / x; });
  ops.elementwise<FloorOp>([](Scalar x) { return floor(x); });
  ops.elementwise<CeilOp>([](Scalar x) { return ceil(x); });
  ops.elementwise<RoundOp>(
      [](Scalar x) { return x.apply<math::RoundEvenOp>(); });
  ops.elementwise<SqrtOp>([](Scalar x) { return sqrt(x); });
  ops.elementwise<ExpOp>([](Scalar x) { return exp(x); });
  ops.elementwise<Expm1Op>([](Scalar x) { return expm1(x); });
  ops.elementwise<LogOp>([](Scalar x) { return log(x); });
  ops.elementwise<Log1pOp>([](Scalar x) { return log1p(x); });
  ops.elementwise<SinOp>([](Scalar x) { return x.apply<math::SinOp>(); });
  ops.elementwise<CosOp>([](Scalar x) { return x.apply<math::CosOp>(); });
  // Until opset 13, the schema allows integers.
  ops.elementwise<ErfOp>([](Scalar x) { return erf(toReal(x)); });

  ops.elementwise<EqualOp>([](Scalar x, Scalar y) { return x == y; });
  ops.elementwise<LessOp>([](Scalar x, Scalar y) { return x < y; });
  ops.elementwise<LessOrEqualOp>([](Scalar x, Scalar y) { return x <= y; });
  ops.elementwise<GreaterOp>([](Scalar x, Scalar y) { return x > y; });
  ops.elementwise<GreaterOrEqualOp>([](Scalar x, Scalar y) { return x >= y; });
  ops.elementwise<IsNaNOp>([](Scalar x) { return isNan(x); });
  ops.elementwise<IsInfOp>([](IsInfOp op, Scalar x) {
    return ((x == INFINITY) & (op.getDetectPositive() != 0)) |
           ((x == -INFINITY) & (op.getDetectNegative() != 0));
  });
  ops.elementwise<NotOp>([](Scalar x) { return !x; });
  ops.elementwise<AndOp>([](Scalar x, Scalar y) { return x & y; });
  ops.elementwise<OrOp>([](Scalar x, Scalar y) { return x | y; });
  ops.elementwise<XorOp>([](Scalar x, Scalar y) { return x ^ y; });
  ops.elementwise<WhereOp>([](Scalar condition, Scalar x, Scalar y) {
    return select(condition, x, y);
  });
}

} // namespace lapidary
