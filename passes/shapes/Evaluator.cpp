#include "passes/shapes/Evaluator.h"

#include "dialects/nn/Constants.h"
#include "dialects/nn/Scalar.h"
#include "dialects/nn/Storage.h"

#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

namespace lapidary {

using Known = Evaluator::Known;

/// Shape arithmetic is short. What is longer is left to run time.
constexpr int maxDepth = 200;
constexpr int64_t maxReductionLength = 64, maxComplexity = 200;

static Known fromConstant(TypedAttr constant) {
  auto integer = dyn_cast_if_present<IntegerAttr>(constant);
  if (!integer || integer.getValue().getBitWidth() > 64)
    return {constant, std::nullopt};
  const APInt &bits = integer.getValue();
  return {constant, bits.getBitWidth() == 1 ? int64_t{bits.isOne()}
                                            : bits.getSExtValue()};
}

static Known fromExpr(const std::optional<Expr> &expr, Type type) {
  if (expr && expr->getComplexity() > maxComplexity)
    return {};
  if (!expr || !expr->getConstant())
    return {{}, expr};
  APInt bits(64, expr->getOffset());
  return fromConstant(
      IntegerAttr::get(type, bits.sextOrTrunc(type.getIntOrFloatBitWidth())));
}

/// Applies the folder of `op` to constants. It may give a value of the formula.
static OpFoldResult fold(Operation *op, ArrayRef<Known> operands) {
  SmallVector<Attribute> constants;
  for (const Known &operand : operands)
    constants.push_back(operand.constant);
  // A folder may rewrite its op.
  OwningOpRef<Operation *> copy = op->clone();
  SmallVector<OpFoldResult> results;
  if (failed(copy.get()->fold(constants, results)) || results.empty())
    return {};
  return results.front();
}

static Expr truncatingDiv(const Expr &lhs, const Expr &rhs) {
  return floorDiv(max(lhs, 0), rhs) - floorDiv(max(-lhs, 0), rhs);
}

static std::optional<Expr> compareExprs(arith::CmpIPredicate predicate,
                                        const Expr &a, const Expr &b) {
  using enum arith::CmpIPredicate;
  switch (predicate) {
  case eq:
    return isEqual(a, b);
  case ne:
    return 1 - isEqual(a, b);
  case slt:
    return isLess(a, b);
  case sle:
    return 1 - isLess(b, a);
  case sgt:
    return isLess(b, a);
  case sge:
    return 1 - isLess(a, b);
  default:
    return std::nullopt;
  }
}

/// Applies an integer op to expressions, with a bool as 0 or 1.
static std::optional<Expr> applyToExprs(Operation *op, ArrayRef<Expr> x) {
  // An expression must not overflow, so such constants stay out of them.
  if (llvm::any_of(x, [](const Expr &expr) {
        return expr.getOffset() > maxSize || expr.getOffset() < -maxSize;
      }))
    return std::nullopt;
  bool onBools = op->getOperand(0).getType().isInteger(1);
  auto when = [](bool valid, const Expr &result) {
    return valid ? std::optional(result) : std::nullopt;
  };
  return TypeSwitch<Operation *, std::optional<Expr>>(op)
      .Case([&](arith::AddIOp) { return x[0] + x[1]; })
      .Case([&](arith::SubIOp) { return x[0] - x[1]; })
      .Case([&](arith::MulIOp) { return x[0] * x[1]; })
      .Case([&](arith::DivSIOp) {
        return when(isAtMost(0, x[1]), truncatingDiv(x[0], x[1]));
      })
      .Case([&](arith::RemSIOp) {
        return when(isAtMost(0, x[1]), x[0] - x[1] * truncatingDiv(x[0], x[1]));
      })
      .Case([&](arith::MinSIOp) { return min(x[0], x[1]); })
      .Case([&](arith::MaxSIOp) { return max(x[0], x[1]); })
      .Case([&](arith::CmpIOp cmp) {
        return compareExprs(cmp.getPredicate(), x[0], x[1]);
      })
      .Case([&](arith::SelectOp) { return select(x[0], x[1], x[2]); })
      .Case([&](arith::AndIOp) { return when(onBools, min(x[0], x[1])); })
      .Case([&](arith::OrIOp) { return when(onBools, max(x[0], x[1])); })
      .Case([&](arith::XOrIOp) {
        return when(onBools, select(x[0], 1 - x[1], x[1]));
      })
      .Case([&](arith::ExtUIOp) { return when(onBools, x[0]); })
      .Case([&](arith::ExtSIOp) { return x[0]; })
      // Exporters pass sizes through int32, and so take them to fit.
      .Case([&](arith::TruncIOp cast) {
        return when(cast.getType().isInteger(32), x[0]);
      })
      .Default([](Operation *) { return std::nullopt; });
}

Known Evaluator::evaluateLoad(nn::LoadOp load, Frame &frame) {
  for (const Expr &guard : load.getGuards()) {
    Expr value = guard.at(frame.index);
    if (isAtMost(value, -1))
      return evaluate(load.getPadding(), frame);
    if (!isAtMost(0, value))
      return {};
  }
  auto bind = [&](const Atom &atom) -> std::optional<Expr> {
    if (atom.kind != Atom::Operand)
      return std::nullopt;
    return evaluate(load.getVariables()[atom.id], frame).expr;
  };
  Index index;
  for (const Expr &i : load.getIndices())
    index.push_back(i.at(frame.index).substitute(bind));
  return getElement(load.getSource(), index);
}

Known Evaluator::evaluateReduce(nn::ReduceOp reduce, const Frame &frame) {
  using enum nn::Combiner;
  nn::Combiner combiner = reduce.getCombiner();
  std::optional<int64_t> length = product(reduce.getExtents()).getConstant();
  if (!length || *length > maxReductionLength ||
      !llvm::is_contained({Add, Mul, Max, Min}, combiner))
    return {};
  if (*length == 0)
    return fromConstant(getIdentity(combiner, reduce.getType()));

  std::optional<Expr> total;
  for (int64_t step = 0; step < *length; ++step) {
    Frame inner = frame;
    llvm::append_range(inner.index, delinearize(step, reduce.getExtents()));
    std::optional<Expr> next = evaluate(reduce.getYielded()[0], inner).expr;
    if (!next)
      return {};
    if (!total)
      total = next;
    else if (combiner == Add || combiner == Mul)
      total = combiner == Add ? *total + *next : *total * *next;
    else
      total = combiner == Max ? max(*total, *next) : min(*total, *next);
    if (total->getComplexity() > maxComplexity)
      return {};
  }
  return fromExpr(total, reduce.getType());
}

Known Evaluator::evaluateOp(Operation *op, Frame &frame) {
  Type type = op->getResult(0).getType();
  if (auto load = dyn_cast<nn::LoadOp>(op))
    return evaluateLoad(load, frame);
  if (auto reduce = dyn_cast<nn::ReduceOp>(op))
    return evaluateReduce(reduce, frame);
  if (auto index = dyn_cast<nn::IndexOp>(op))
    return fromExpr(index.getValue().at(frame.index), type);
  if (auto check = dyn_cast<nn::CheckIndexOp>(op)) {
    Known index = evaluate(check.getIndex(), frame);
    bool inRange = index.expr && isAtMost(0, *index.expr) &&
                   isAtMost(*index.expr, check.getSize() - 1);
    return inRange ? index : Known();
  }
  if (auto choice = dyn_cast<arith::SelectOp>(op))
    if (Known condition = evaluate(choice.getCondition(), frame);
        condition.constant)
      return evaluate(condition.expr == 1 ? choice.getTrueValue()
                                          : choice.getFalseValue(),
                      frame);

  SmallVector<Known> operands;
  Index exprs;
  for (Value operand : op->getOperands()) {
    const Known &known = operands.emplace_back(evaluate(operand, frame));
    if (!known)
      return {};
    if (known.expr)
      exprs.push_back(*known.expr);
  }
  if (llvm::all_of(operands,
                   [](const Known &known) { return known.constant; })) {
    OpFoldResult folded = fold(op, operands);
    if (auto value = dyn_cast_if_present<Value>(folded))
      return evaluate(value, frame);
    return fromConstant(
        dyn_cast_if_present<TypedAttr>(dyn_cast_if_present<Attribute>(folded)));
  }
  if (exprs.size() != operands.size())
    return {};
  return fromExpr(applyToExprs(op, exprs), type);
}

Known Evaluator::evaluate(Value value, Frame &frame) {
  if (auto found = frame.values.find(value); found != frame.values.end())
    return found->second;
  Known known = evaluateOp(value.getDefiningOp(), frame);
  frame.values[value] = known;
  return known;
}

Known Evaluator::getElement(Value tensor, ArrayRef<Expr> index) {
  std::optional<int64_t> position =
      linearize(index, nn::getShape(tensor)).getConstant();
  return position ? getElement(tensor, *position) : Known();
}

Known Evaluator::computeElement(Value tensor, int64_t position) {
  if (auto constant = tensor.getDefiningOp<nn::ConstantOp>())
    return fromConstant(lapidary::getElement(constant.getValue(), position));
  if (auto reshape = tensor.getDefiningOp<nn::ReshapeOp>())
    return nn::getElementType(reshape.getSource()) == nn::getElementType(tensor)
               ? getElement(reshape.getSource(), position)
               : Known();

  ArrayRef<Expr> shape = nn::getShape(tensor);
  Index index =
      shape.size() == 1 ? Index{position} : delinearize(position, shape);
  if (auto concat = tensor.getDefiningOp<nn::ConcatOp>()) {
    Expr &along = index[concat.getAxis()];
    for (Value part : concat.getParts()) {
      const Expr &size = nn::getShape(part)[concat.getAxis()];
      if (isAtMost(along + 1, size))
        return getElement(part, index);
      along += -size;
    }
  }
  auto map = tensor.getDefiningOp<nn::MapOp>();
  if (!map)
    return {};
  Frame frame{index};
  Known known = evaluate(map.getYielded(), frame);
  if (Type element = nn::getElementType(tensor); known && isRounded(element)) {
    // How the narrower floats overflow is for their codec to say.
    if (!isHalf(element))
      return {};
    double exact = cast<FloatAttr>(known.constant).getValueAsDouble();
    known.constant =
        FloatAttr::get(known.constant.getType(),
                       FloatAttr::get(element, exact).getValueAsDouble());
  }
  return known;
}

Known Evaluator::getElement(Value tensor, int64_t position) {
  if (auto found = elements.find({tensor, position}); found != elements.end())
    return found->second;
  // A list of sizes whose length depends on a branch is a map of one axis.
  ArrayRef<Expr> shape = nn::getShape(tensor);
  std::optional<int64_t> count = product(shape).getConstant();
  bool isKnowable =
      count ? position < *count && !isa<BlockArgument>(tensor)
            : shape.size() == 1 && tensor.getDefiningOp<nn::MapOp>();
  if (depth >= maxDepth || position < 0 || !isKnowable)
    return {};
  llvm::SaveAndRestore deeper(depth, depth + 1);
  Known known = computeElement(tensor, position);
  if (known.expr && known.expr->usesSymbols())
    symbolicSources.insert(tensor.getLoc());
  elements[{tensor, position}] = known;
  return known;
}

} // namespace lapidary
