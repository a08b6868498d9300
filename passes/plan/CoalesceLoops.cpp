#include "passes/plan/CoalesceLoops.h"

#include "dialects/nn/Formula.h"

namespace lapidary {

/// Coalesces the loops of `op`, a kernel or a reduction, which are numbered
/// from `first`.
template <typename OpT> static void coalesce(OpT op, unsigned first) {
  Index exprs;
  op.walk([&](Operation *nested) {
    nn::forEachExpr(nested, [&](const Expr &expr) { exprs.push_back(expr); });
    if (auto store = dyn_cast<exec::StoreOp>(nested))
      exprs.push_back(store.getOffset());
    // An attention's columns and parts stay loops of their own.
    auto reduce = dyn_cast<nn::ReduceOp>(nested);
    if (!reduce || !reduce.isAttend() || nested == op)
      return;
    if (std::optional<unsigned> column = nn::getColumnLoop(op))
      exprs.push_back(Expr::loop(*column));
    if (reduce.getPartLength())
      exprs.push_back(Expr::loop(0));
  });

  // A joined loop has the stride of its innermost part, so the others become 0.
  Index index = loopIndices(first);
  Shape extents;
  std::optional<unsigned> previous;
  for (auto [position, extent] : llvm::enumerate(op.getExtents())) {
    unsigned loop = first + position;
    index.emplace_back(0);
    if (extent == 1)
      continue;
    if (previous && llvm::all_of(exprs, [&](const Expr &expr) {
          std::optional<Expr> inner = expr.getStride(loop);
          return inner && expr.getStride(*previous) == *inner * extent;
        })) {
      index[*previous] = 0;
      extents.back() *= extent;
    } else {
      extents.push_back(extent);
    }
    index.back() = Expr::loop(first + extents.size() - 1);
    previous = loop;
  }

  size_t before = index.size(), after = first + extents.size();
  op.setExtents(extents);
  op.walk([&](Operation *nested) {
    if (auto store = dyn_cast<exec::StoreOp>(nested))
      return store.setOffset(store.getOffset().at(index, extents));
    if (nested == op)
      return;
    index.resize(before);
    llvm::append_range(
        index, loopIndices(nn::getLoopExtents(nested).size() - after, after));
    nn::reindex(nested, index);
  });
}

void coalesceLoops(exec::KernelOp kernel) {
  coalesce(kernel, 0);
  for (nn::ReduceOp reduce : nn::collect<nn::ReduceOp>(kernel))
    coalesce(reduce, nn::getLoopExtents(reduce).size());
}

} // namespace lapidary
