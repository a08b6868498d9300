// Ops that read at indices from the data.

#include "passes/legalize/ops/movement/Gathers.h"

#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Lowerings.h"

namespace lapidary {

Tensor gather(Node &n, ArrayRef<Expr> source, Type element, Tensor indices,
              int64_t axis, TensorBuilder::Formula read) {
  axis = n.axis(axis, std::ssize(source));
  const Expr &size = source[axis];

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

  Shape shape(source.take_front(axis));
  llvm::append_range(shape, indices.shape());
  llvm::append_range(shape, source.drop_front(axis + 1));
  return n.map(shape, element, [&](ArrayRef<Expr> i) {
    Index from(i.take_front(axis));
    from.push_back(
        fixed ? *fixed
              : wrapIndex(n, indices(i.slice(axis, indices.rank())), size));
    llvm::append_range(from, i.drop_front(axis + indices.rank()));
    return read(from);
  });
}

static Tensor lowerGather(Node &n, onnx::GatherOp op) {
  Tensor x = n.input(op.getData());
  return gather(n, x.shape(), x.getElementType(), n.input(op.getIndices()),
                op.getAxis(), x);
}

static Tensor lowerGatherElements(Node &n, onnx::GatherElementsOp op) {
  Tensor x = n.input(op.getData()), indices = n.input(op.getIndices());
  int64_t axis = n.axis(op.getAxis(), x.rank());
  requireElementIndices(n, x, indices, axis);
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
  int64_t depth = n.decideLength(indices.dim(-1), "indices");
  if (depth < 1 || batch + depth > x.rank())
    n.reject("'indices' has the shape {0}, whose last size must be "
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
  ops.add<onnx::GatherNDOp>(lowerGatherND)
      .condition("If only the run knows the last size of `indices`, it is "
                 "at most 8.");
}

} // namespace lapidary
