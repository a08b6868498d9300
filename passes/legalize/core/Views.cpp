#include "passes/legalize/core/Views.h"

namespace lapidary {

Tensor sliceAxis(Node &n, Tensor x, int64_t axis, const Expr &start,
                 const Expr &length) {
  if (start == 0 && length == x.dim(axis))
    return x;
  Shape shape(x.shape());
  shape[axis] = length;
  return n.view(x, shape, [&](Index i) {
    i[axis] += start;
    return i;
  });
}

Tensor gatherRows(Node &n, Tensor table, StringRef name, ArrayRef<Expr> shape,
                  TensorBuilder::Formula locate) {
  n.requireRank(table, 2, 2, name);
  // A bad index is replaced by 0 until the run fails, so row 0 must exist.
  n.require(table.dim(0) - min(product(shape), 1),
            "'" + name + "' has no rows for its indices", table.dim(0),
            product(shape));
  Shape gathered(shape);
  gathered.push_back(table.dim(1));
  return n.view(table, gathered, [&](Index i) -> Index {
    Expr column = i.pop_back_val();
    return {n.checkedIndex(locate(i), table.dim(0)), column};
  });
}

Tensor take(Node &n, Tensor x, Tensor positions, int64_t axis) {
  Shape shape(x.shape());
  shape[axis] = positions.dim(0);
  return n.view(x, shape, [&](Index i) {
    i[axis] = n.index(positions({i[axis]}));
    return i;
  });
}

Tensor foldAround(Node &n, Tensor x, int64_t axis) {
  return n.reshape(x, {product(x.shape().take_front(axis)), x.dim(axis),
                       product(x.shape().drop_front(axis + 1))});
}

Tensor flatten(Node &n, Value tensor, Type element) {
  Tensor x = n.convert(n.tensor(tensor), element);
  return x.rank() == 1 ? x : n.reshape(x, x.count());
}

Tensor toChannelsLast(Node &n, Tensor x) {
  auto order = llvm::to_vector(llvm::seq(x.rank()));
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return n.transpose(x, order);
}

Tensor toChannelsFirst(Node &n, Tensor x) {
  auto order = llvm::to_vector(llvm::seq(x.rank()));
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return n.transpose(x, order);
}

Tensor withChannelsFirst(Node &n, Tensor x, int64_t channelsLast,
                         function_ref<Tensor(Tensor)> compute) {
  n.requireRank(x, 3, INT64_MAX, "X");
  return channelsLast != 0 ? toChannelsLast(n, compute(toChannelsFirst(n, x)))
                           : compute(x);
}

} // namespace lapidary
