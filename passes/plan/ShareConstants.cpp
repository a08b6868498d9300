#include "passes/plan/ShareConstants.h"

#include "dialects/nn/Formula.h"

namespace lapidary {

/// The tensors that `op` reads, in order.
static SmallVector<Value> getSources(Operation *op) {
  SmallVector<Value> sources = op->getOperands();
  for (nn::LoadOp load : nn::collect<nn::LoadOp>(op))
    sources.push_back(load.getSource());
  return sources;
}

void shareConstants(func::FuncOp function) {
  DenseSet<Value> constants = nn::findConstants(function);
  DenseMap<llvm::hash_code, SmallVector<Operation *, 1>> known;
  for (Operation &op : llvm::make_early_inc_range(function.front())) {
    if (op.getNumResults() == 0 || !constants.contains(op.getResult(0)))
      continue;
    SmallVector<Operation *, 1> &candidates =
        known[llvm::hash_combine(op.hashProperties(), op.getResult(0).getType(),
                                 llvm::hash_combine_range(getSources(&op)))];
    Operation **same = llvm::find_if(candidates, [&](Operation *earlier) {
      return OperationEquivalence::isEquivalentTo(
          earlier, &op, OperationEquivalence::IgnoreLocations);
    });
    if (same == candidates.end()) {
      candidates.push_back(&op);
    } else {
      op.replaceAllUsesWith(*same);
      op.erase();
    }
  }
}

} // namespace lapidary
