#include "dialects/nn/NNOps.h"

#include "dialects/nn/Formula.h"
#include "dialects/nn/Storage.h"

namespace lapidary::nn {

ArrayRef<Expr> getShape(Value tensor) {
  return cast<TensorType>(tensor.getType()).getShape();
}

Type getElementType(Value tensor) {
  if (auto type = dyn_cast<TensorType>(tensor.getType()))
    return type.getElementType();
  return cast<MemRefType>(tensor.getType()).getElementType();
}

/// Checks that `exprs` name only the loops round `op`, and its `variables`.
static LogicalResult verifyScope(Operation *op, ArrayRef<Expr> exprs,
                                 size_t variables) {
  size_t loops = getLoopExtents(op).size();
  auto isUnbound = [&](const Atom &atom) {
    return (atom.kind == Atom::Loop && atom.id >= loops) ||
           (atom.kind == Atom::Operand && atom.id >= variables);
  };
  for (const Expr &expr : exprs)
    if (expr.contains(isUnbound))
      return op->emitOpError()
             << "uses '" << expr.str() << "' within " << loops
             << " loops and with " << variables << " variables";
  return success();
}

LogicalResult MapOp::verifyRegions() {
  Type expected = getComputeType(getType().getElementType());
  if (!llvm::equal(getBody()->getTerminator()->getOperandTypes(),
                   TypeRange(expected)))
    return emitOpError() << "must yield one " << expected;
  return success();
}

LogicalResult ReshapeOp::verify() {
  if (nn::getElementType(getSource()) != getType().getElementType())
    return emitOpError() << "must keep the element type";
  Expr from = product(getShape(getSource())),
       to = product(getType().getShape());
  if (from != to && (from - to).getConstant())
    return emitOpError() << "turns " << from.str() << " elements into "
                         << to.str();
  return success();
}

LogicalResult ConcatOp::verify() {
  size_t rank = getType().getShape().size();
  if (getAxis() >= rank)
    return emitOpError() << "has axis " << getAxis() << ", but rank " << rank;
  Expr total;
  for (Value part : getParts()) {
    if (getShape(part).size() != rank ||
        nn::getElementType(part) != getType().getElementType())
      return emitOpError() << "cannot have a part of type " << part.getType();
    total += getShape(part)[getAxis()];
  }
  if (total != getType().getShape()[getAxis()])
    return emitOpError() << "has parts that add up to " << total.str();
  return success();
}

LogicalResult LoadOp::verify() {
  auto tensor = dyn_cast<TensorType>(getSource().getType());
  size_t rank = tensor ? tensor.getShape().size() : 1;
  if (getIndices().size() != rank)
    return emitOpError() << "has " << getIndices().size()
                         << " indices for rank " << rank;
  Type expected = getComputeType(nn::getElementType(getSource()));
  if (getType() != expected)
    return emitOpError() << "must give " << expected;
  if (getGuards().empty() == static_cast<bool>(getPadding()))
    return emitOpError() << "must have both guards and padding, or neither";
  return success(
      succeeded(verifyScope(*this, getIndices(), getVariables().size())) &&
      succeeded(verifyScope(*this, getGuards(), 0)));
}

LogicalResult IndexOp::verify() { return verifyScope(*this, getValue(), 0); }

LogicalResult ReduceOp::verifyRegions() {
  if (auto outer = (*this)->getParentOfType<ReduceOp>();
      outer && (!outer.isAttend() || findDot(outer) != *this))
    return emitOpError() << "must not be inside another reduction";
  if (isAttend() && (!findDot(*this) || !getWeightType()))
    return emitOpError() << "must hold a 'dot', and have a 'weight_type'";
  SmallVector<Type> expected(isDot() || isAttend() ? 2 : 1, getType());
  if (!llvm::equal(getYielded().getTypes(), expected))
    return emitOpError() << "must yield " << expected;
  return success();
}

} // namespace lapidary::nn
