#include "passes/optimize/Rereading.h"

#include "dialects/nn/Formula.h"

namespace lapidary {

using namespace nn;

SmallVector<LoadOp> findLoads(Value tensor) {
  SmallVector<LoadOp> loads;
  for (Operation *user : tensor.getUsers()) {
    if (auto load = dyn_cast<LoadOp>(user); load && !load.getPadding())
      loads.push_back(load);
    if (auto reshape = dyn_cast<ReshapeOp>(user);
        reshape && getElementType(reshape) == getElementType(tensor))
      loads.append(findLoads(reshape));
  }
  return loads;
}

bool isGather(LoadOp load) {
  return !load.getVariables().empty() && isa<MapOp>(load->getParentOp());
}

void reread(LoadOp site, ArrayRef<Expr> shape, Reader read) {
  TensorBuilder b(site);
  // The builder numbers them as `site` does.
  for (Value variable : site.getVariables())
    b.index({b, variable});
  Shape extents = getLoopExtents(site);
  Index index(site.getIndices());
  if (ArrayRef<Expr> seen = getShape(site.getSource()); seen != shape)
    index = delinearize(linearize(index, seen), shape, extents);

  Operation *before = site->getPrevNode();
  site.replaceAllUsesWith(read(b, index).getValue());
  // The builder knew no extents to simplify with.
  for (Operation *op = site; op != before; op = op->getPrevNode())
    reindex(op, loopIndices(extents.size()));
  site.erase();
}

} // namespace lapidary
