// Ops that hand on a value of any type, or wrap it in an optional.

#include "passes/legalize/core/Graph.h"
#include "passes/legalize/flow/Blocks.h"
#include "passes/legalize/ops/Lowerings.h"

namespace lapidary {

/// The operand of `op`, where one that is left out counts as empty.
static Datum getOperand(Node &n, Operation *op) {
  Value operand = op->getOperand(0);
  return isa<NoneType>(operand.getType()) ? Datum() : n.getGraph().get(operand);
}

/// Every `Datum` says whether it is present, and one that is given as a result
/// of another type than optional is checked for that.
static Results handOn(Node &n, Operation *op) {
  return giveData(n, getOperand(n, op));
}

static Tensor lowerHasElement(Node &n, onnx::OptionalHasElementOp op) {
  Expr present = getOperand(n, op).present;
  return n.map({}, [&](const Index &) { return n.scalar(present) != 0; });
}

void addContainers(Registry &ops) {
  ops.add<onnx::IdentityOp>(handOn).anyRank();
  ops.add<onnx::OptionalOp>(handOn);
  ops.add<onnx::OptionalGetElementOp>(handOn);
  ops.add<onnx::OptionalHasElementOp>(lowerHasElement);
}

} // namespace lapidary
