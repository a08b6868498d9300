#include "passes/legalize/core/Caches.h"

#include "dialects/nn/Formula.h"
#include "dialects/nn/Labels.h"
#include "dialects/nn/State.h"
#include "passes/legalize/core/Graph.h"

namespace lapidary {

bool isInput(Tensor x) {
  return isa<BlockArgument>(nn::skipReshapes(x.getValue()));
}

Tensor carryOver(Node &n, Tensor past, int64_t axis, const Expr &length,
                 function_ref<std::array<Expr, 2>()> findRows,
                 TensorBuilder::Formula formula) {
  Shape shape(past.shape()), rows;
  shape[axis] = length;
  if (isInput(past) &&
      n.getOp()->getParentOfType<func::FuncOp>()->hasAttr(nn::statesAttrName))
    for (const Expr &row : findRows())
      rows.push_back(min(max(row, 0), length));
  Tensor copy = n.map(shape, past.getElementType(), formula);
  if (!isInput(past))
    return copy;
  Operation *op = copy.getValue().getDefiningOp();
  op->setAttr(nn::roleAttrName, n.getStringAttr("copy of the past"));
  op->setAttr(nn::carriesAttrName, n.getI64IntegerAttr(axis));
  if (!rows.empty())
    op->setAttr(nn::rowsAttrName, n.getAttr<nn::ExprListAttr>(ArrayRef(rows)));
  return copy;
}

Expr readExtreme(Node &n, Tensor x, nn::Combiner extreme) {
  StringAttr role = n.getStringAttr(
      extreme == nn::Combiner::Min ? "first position" : "last position");
  for (Operation *user : x.getValue().getUsers()) {
    Operation *map = user->getParentOfType<nn::MapOp>();
    if (map && map->getAttr(nn::roleAttrName) == role &&
        n.getGraph().getScope().findScope([&](const Scope &scope) {
          return &scope.getBlock() == map->getBlock();
        }))
      return n.sizes(n.tensor(map->getResult(0)), role).front();
  }
  Tensor found = n.map({}, [&](const Index &) {
    return n.reduce(extreme, x.shape(),
                    [&](const Index &i) { return x(i).to(n.getI64Type()); });
  });
  found.getValue().getDefiningOp()->setAttr(nn::roleAttrName, role);
  return n.sizes(found, role).front();
}

} // namespace lapidary
