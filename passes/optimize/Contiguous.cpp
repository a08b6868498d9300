#include "passes/optimize/Contiguous.h"

#include "dialects/nn/TensorBuilder.h"

namespace lapidary {

using namespace nn;

bool isDenseAlong(LoadOp load, unsigned loop) {
  return linearize(load.getIndices(), getShape(load.getSource()))
             .getStride(loop) == 1;
}

void makeContiguous(MapOp map, LoadOp load, unsigned loop) {
  TensorBuilder b(map);
  b.setLoc(load->getParentOp()->getLoc());
  Tensor source = b.tensor(load.getSource());
  if (isDenseAlong(load, loop))
    return;
  auto order = llvm::to_vector(llvm::seq(source.rank()));
  std::ranges::stable_partition(order, [&](int64_t dim) {
    return !load.getIndices()[dim].usesLoop(loop);
  });
  if (llvm::is_sorted(order))
    return;
  Index index;
  for (int64_t dim : order)
    index.push_back(load.getIndices()[dim]);
  load.getSourceMutable().assign(b.transpose(source, order).getValue());
  load.setIndices(index);
}

} // namespace lapidary
