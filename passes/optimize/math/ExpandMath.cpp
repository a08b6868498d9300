#include "dialects/nn/Exp.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Precision.h"
#include "passes/Passes.h"
#include "passes/optimize/math/Functions.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace lapidary {

#define GEN_PASS_DEF_EXPANDMATH
#include "passes/Passes.h.inc"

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
  return map && op->getResult(0).getType().isF32() &&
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

static void expandWholeSigmoid(arith::DivFOp quotient) {
  Value argument = matchSigmoid(quotient);
  if (!argument)
    return;
  // A rough Sigmoid that is only a factor, as in SiLU, needs no exponential.
  // Any other may be a probability, whose small values count.
  bool isRough = mayBeRough(quotient);
  if (isRough &&
      !llvm::all_of(quotient->getUsers(), llvm::IsaPred<arith::MulFOp>))
    return;
  auto expand = isRough ? expandRoughSigmoid : expandSigmoid;
  ImplicitLocOpBuilder b(quotient.getLoc(), quotient);
  quotient.replaceAllUsesWith(expand({b, argument}).getValue());
  eraseWithOperands(quotient);
}

/// The arithmetic for `op`, whose first operand is `x`, or null if it stays.
static Value expand(Operation *op, Scalar x) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](math::ExpOp) {
        return isNeverPositive(x) && mayBeRough(op) ? roughExp(x)
                                                    : expandExp(x);
      })
      .Case([&](math::ErfOp) {
        return mayBeRough(op) ? expandRoughErf(x) : expandErf(x);
      })
      .Case([&](math::TanhOp) {
        return mayBeRough(op) ? expandRoughTanh(x) : expandTanh(x);
      })
      .Case([&](math::ExpM1Op) { return expandExpm1(x); })
      .Case([&](math::SinhOp) { return expandSinh(x); })
      .Case([&](math::CoshOp) { return expandCosh(x); })
      .Case([&](math::LogOp) { return expandLog(x); })
      .Case([&](math::Log1pOp) { return expandLog1p(x); })
      .Case([&](math::AsinhOp) { return expandAsinh(x); })
      .Case([&](math::AcoshOp) { return expandAcosh(x); })
      .Case([&](math::AtanhOp) { return expandAtanh(x); })
      .Case([&](math::PowFOp power) {
        return expandPow(x, x.with(power.getRhs()));
      })
      .Case<math::SinOp, math::CosOp, math::TanOp>(
          [&](Operation *) { return expandCircular(op, x); })
      .Case([&](math::AsinOp) { return expandAsin(x); })
      .Case([&](math::AcosOp) { return expandAcos(x); })
      .Case([&](math::AtanOp) { return expandAtan(x); })
      .Default(Value());
}

namespace {

struct ExpandMath : impl::ExpandMathBase<ExpandMath> {
  void runOnOperation() override {
    getOperation().walk(expandWholeSigmoid);
    getOperation().walk([](Operation *op) {
      if (!isa<math::MathDialect>(op->getDialect()))
        return;
      ImplicitLocOpBuilder b(op->getLoc(), op);
      if (Value result = expand(op, {b, op->getOperand(0)})) {
        op->getResult(0).replaceAllUsesWith(result);
        op->erase();
      }
    });
  }
};

} // namespace
} // namespace lapidary
