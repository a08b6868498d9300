#include "passes/legalize/ops/ml/Lookup.h"

#include "passes/legalize/core/Vectors.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/sorting/Ordering.h"

namespace lapidary {

Tensor lookUp(Node &n, Tensor x, ArrayRef<int64_t> keys) {
  int64_t count = std::ssize(keys);
  // The last of equal keys comes first, where the search ends.
  auto order = llvm::to_vector<0>(llvm::reverse(llvm::seq(count)));
  llvm::stable_sort(order,
                    [&](int64_t a, int64_t b) { return keys[a] < keys[b]; });
  auto ascending =
      llvm::map_to_vector<0>(order, [&](int64_t i) { return keys[i]; });
  // It may also end past the last key.
  order.push_back(count);
  ascending.push_back(0);
  Tensor sorted = makeTable(n, ascending), positions = makeTable(n, order);
  return Routine::map(
      n, x.shape(), n.getI64Type(), [&](Routine &r, const Index &i) {
        Scalar wanted = x(i).to(n.getI64Type());
        Expr at = n.index(
            findPartitionPoint(r, n.scalar(0), n.scalar(count), [&](Scalar k) {
              return sorted({n.index(k)}) < wanted;
            }));
        return select(sorted({at}) == wanted, positions({at}), n.scalar(count));
      });
}

Tensor readAt(Node &n, Tensor table, Tensor positions) {
  return n.reshape(take(n, table, n.reshape(positions, {positions.count()})),
                   positions.shape());
}

} // namespace lapidary
