// Ops that read at indices from the data.

#include "passes/legalize/Registry.h"

namespace lapidary {

/// An index that may count from the end of an axis of `size`.
static Expr wrapIndex(Node &n, Scalar index, const Expr &size) {
  Scalar wide = index.to(n.getI64Type());
  return n.checkedIndex(select(wide < 0, wide + n.scalar(size), wide), size);
}

/// A bad index is replaced by 0 until the run fails, so element 0 must exist.
static void requireElements(Node &n, const Expr &size, Tensor indices) {
  n.require(size - min(indices.count(), 1),
            "an axis has no elements for its indices", size, indices.count());
}

static Tensor lowerGather(Node &n, onnx::GatherOp op) {
  Tensor x = n.input(op.getData()), indices = n.input(op.getIndices());
  int64_t axis = n.axis(op.getAxis(), x.rank());
  Expr size = x.dim(axis);

  // One known index is a slice, which needs no copy.
  std::optional<Expr> fixed;
  if (indices.count() == 1 && n.number(indices)) {
    Expr index = n.sizes(indices, "indices").front();
    n.require(min(index + size, size - 1 - index),
              "the index is out of range for the size of the axis", index,
              size);
    fixed = index + isLess(index, 0) * size;
  }
  requireElements(n, size, indices);

  Shape shape(x.shape().take_front(axis));
  llvm::append_range(shape, indices.shape());
  llvm::append_range(shape, x.shape().drop_front(axis + 1));
  return n.view(x, shape, [&](ArrayRef<Expr> i) {
    Index from(i.take_front(axis));
    from.push_back(
        fixed ? *fixed
              : wrapIndex(n, indices(i.slice(axis, indices.rank())), size));
    llvm::append_range(from, i.drop_front(axis + indices.rank()));
    return from;
  });
}

static Tensor lowerGatherElements(Node &n, onnx::GatherElementsOp op) {
  Tensor x = n.input(op.getData()), indices = n.input(op.getIndices());
  int64_t axis = n.axis(op.getAxis(), x.rank());
  n.requireRank(indices, x.rank(), x.rank(), "indices");
  requireElements(n, x.dim(axis), indices);
  for (int64_t dim = 0; dim < x.rank(); ++dim)
    if (dim != axis)
      n.require(x.dim(dim) - indices.dim(dim),
                "'indices' is larger than 'data' on axis " + Twine(dim),
                indices.dim(dim), x.dim(dim));
  return n.view(x, indices.shape(), [&](Index i) {
    i[axis] = wrapIndex(n, indices(i), x.dim(axis));
    return i;
  });
}

static Tensor lowerGatherND(Node &n, onnx::GatherNDOp op) {
  Tensor x = n.input(op.getData()), indices = n.input(op.getIndices());
  int64_t batch = op.getBatchDims();
  if (batch < 0 || batch >= std::min(x.rank(), indices.rank()))
    n.reject("'batch_dims' is {0}, but the inputs have rank {1} and {2}", batch,
             x.rank(), indices.rank());
  int64_t depth = indices.dim(-1).getConstant().value_or(0);
  if (depth < 1 || batch + depth > x.rank())
    n.reject("'indices' has the shape {0}, whose last size must be fixed, and "
             "from 1 to {1}",
             n.describe(indices.shape()), x.rank() - batch);

  Shape shape(indices.shape().drop_back());
  for (int64_t dim = 0; dim < batch; ++dim)
    shape[dim] = n.requireEqual(x.dim(dim), indices.dim(dim),
                                "the inputs differ in a batch size");
  for (const Expr &size : x.shape().slice(batch, depth))
    requireElements(n, size, indices);
  llvm::append_range(shape, x.shape().drop_front(batch + depth));
  return n.view(x, shape, [&](ArrayRef<Expr> i) {
    Index from(i.take_front(batch)), at(i.take_front(indices.rank() - 1));
    at.emplace_back();
    for (int64_t k = 0; k < depth; ++k) {
      at.back() = k;
      from.push_back(wrapIndex(n, indices(at), x.dim(batch + k)));
    }
    llvm::append_range(from, i.drop_front(indices.rank() - 1));
    return from;
  });
}

void addGathers(Registry &ops) {
  ops.add<onnx::GatherOp>(lowerGather);
  ops.add<onnx::GatherElementsOp>(lowerGatherElements);
  ops.add<onnx::GatherNDOp>(lowerGatherND);
}

} // namespace lapidary
