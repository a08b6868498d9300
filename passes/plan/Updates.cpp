#include "passes/plan/Updates.h"

#include "dialects/nn/Formula.h"
#include "dialects/nn/Storage.h"

namespace lapidary {

using namespace nn;

Index Update::findOverwritten() const {
  MapOp map = carry;
  Index bytes = {0, map.getShape().front()};
  if (auto rows = map->getAttrOfType<ExprListAttr>(rowsAttrName))
    bytes = Index(rows.getValue());
  for (Expr &bound : bytes)
    bound *= product(map.getShape().drop_front()) *
             getStorageSize(getElementType(map));
  return bytes;
}

/// Whether a branch keeps `a` and `b` from both running.
static bool excludeEachOther(Operation *a, Operation *b) {
  Region *side = a->getParentRegion();
  while (!side->getParentOp()->isAncestor(b))
    side = side->getParentRegion();
  return isa<IfOp>(side->getParentOp()) && !side->findAncestorOpInRegion(*b);
}

/// Whether nothing but `carry` reads `tensor` in a run that comes to it.
static bool isReadOnlyBy(Value tensor, MapOp carry) {
  return llvm::all_of(tensor.getUsers(), [&](Operation *user) {
    if (auto reshape = dyn_cast<ReshapeOp>(user))
      return isReadOnlyBy(reshape, carry);
    return user == getCarriedLoad(carry) || excludeEachOther(user, carry);
  });
}

std::optional<Update> findUpdate(OpOperand &use, OpOperand &output) {
  auto function = cast<func::FuncOp>(output.getOwner()->getParentOp());
  BlockArgument state;
  if (auto fed = function.getResultAttrOfType<IntegerAttr>(
          output.getOperandNumber(), feedsAttrName))
    state = function.getArgument(fed.getInt());
  if (state && getPrefix(use.get()) == state)
    return Update{state};

  MapOp carry = findCarry(skipReshapes(use.get()));
  if (!carry)
    return std::nullopt;
  auto cache =
      dyn_cast<BlockArgument>(skipReshapes(getCarriedLoad(carry).getSource()));
  if (!cache || cache.getOwner() != &function.front() ||
      !isReadOnlyBy(cache, carry))
    return std::nullopt;
  // A state may get longer, so its rows must lie one after another.
  if (state ? cache != state || getCarriedAxis(carry) != 0 : isState(cache))
    return std::nullopt;
  return Update{cache, carry};
}

} // namespace lapidary
