#include "passes/optimize/TiedWeights.h"

#include "dialects/nn/Constants.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Storage.h"

namespace lapidary {

using namespace nn;

/// Moves `op` to just after `source`, and that likewise if it is a reshape.
static void moveUp(Operation *op, Value source) {
  if (auto reshape = source.getDefiningOp<ReshapeOp>())
    moveUp(reshape, reshape.getSource());
  op->moveAfter(source.getDefiningOp());
}

void redirectGathers(Value original, Value copy, ArrayRef<Expr> shape,
                     Reader read) {
  Value root = skipReshapes(original);
  auto gathers = llvm::filter_to_vector(findLoads(root), isGather);
  if (gathers.empty() || getElementType(root) != getElementType(original))
    return;
  moveUp(copy.getDefiningOp(), original);
  for (LoadOp gather : gathers)
    reread(gather, shape, read);
}

void redirectGathersToPanels(LoadOp load, SmallVector<unsigned> loops,
                             Value panels, ArrayRef<Expr> packed) {
  Shape extents = getLoopExtents(load), whole(getShape(load.getSource()));
  Expr offset = linearize(load.getIndices(), whole);
  llvm::sort(loops, [&](unsigned lhs, unsigned rhs) {
    return offset.getStride(lhs).value_or(0).getOffset() >
           offset.getStride(rhs).value_or(0).getOffset();
  });
  Shape shape;
  Index steps;
  for (unsigned loop : loops) {
    shape.push_back(extents[loop]);
    steps.push_back(Expr::loop(loop));
  }
  if (offset != linearize(steps, shape) || product(shape) != product(whole))
    return;
  redirectGathers(load.getSource(), panels, shape,
                  [&](TensorBuilder &b, const Index &i) {
                    Index at(extents.size()), index;
                    for (auto [loop, k] : llvm::zip_equal(loops, i))
                      at[loop] = k;
                    for (const Expr &e : packed)
                      index.push_back(e.at(at));
                    return b.load(panels, index);
                  });
}

/// Whether `other` has the bits of the transpose of `table`, a matrix.
static bool isTranspose(ConstantOp other, ConstantOp table) {
  if (other == table || getElementType(other) != getElementType(table) ||
      !llvm::equal(getShape(other), llvm::reverse(getShape(table))))
    return false;
  AsmResourceBlob lhs = viewBytes(table.getValue()),
                  rhs = viewBytes(other.getValue());
  int64_t size = getStorageSize(getElementType(table));
  int64_t rows = getShape(table)[0].getOffset(),
          columns = getShape(table)[1].getOffset();
  for (int64_t row : llvm::seq(rows))
    for (int64_t column : llvm::seq(columns))
      if (lhs.getData().slice((row * columns + column) * size, size) !=
          rhs.getData().slice((column * rows + row) * size, size))
        return false;
  return true;
}

void redirectGathersToTransposes(Operation *function) {
  auto matrices = llvm::filter_to_vector(
      collect<ConstantOp>(function), [](ConstantOp constant) {
        return getShape(constant).size() == 2 &&
               isa<DenseResourceElementsAttr>(constant.getValue());
      });
  for (ConstantOp table : matrices) {
    SmallVector<LoadOp> loads = findLoads(table);
    if (loads.empty() || !llvm::all_of(loads, isGather))
      continue;
    ConstantOp *twin = llvm::find_if(
        matrices, [&](ConstantOp other) { return isTranspose(other, table); });
    if (twin == matrices.end())
      continue;
    (*twin)->moveBefore(&function->getRegion(0).front().front());
    for (LoadOp gather : loads)
      reread(gather, getShape(table), [&](TensorBuilder &b, const Index &i) {
        return b.load(*twin, {i[1], i[0]});
      });
  }
}

} // namespace lapidary
