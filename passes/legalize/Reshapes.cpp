// Ops that give the same elements another shape or order.

#include "passes/legalize/Registry.h"

namespace lapidary {

/// Whether a tensor of `count` elements is empty whenever `size` is 0.
static bool vanishesWith(const Expr &count, const Expr &size) {
  return isAtMost(0, size) && floorDiv(count, size) * size == count;
}

static Tensor lowerReshape(Node &n, onnx::ReshapeOp op) {
  Tensor x = n.input(op.getData());
  Shape given = n.sizes(n.input(op.getShape()), "shape");

  // First each size as written, with 1 in place of the one to infer.
  Shape shape;
  Expr inferredCount;
  for (auto [dim, size] : llvm::enumerate(given)) {
    n.require(size + 1, "a size in 'shape' is below the least allowed", size,
              -1);
    Expr inferred = isLess(size, 0);
    inferredCount += inferred;
    shape.push_back(size + 2 * inferred);
    // A 0 copies the input's size. One that the input's own sizes led to
    // belongs to an empty tensor, and stays.
    if (op.getAllowzero() != 0 || (size != 0 && vanishesWith(x.count(), size)))
      continue;
    if (std::cmp_less(dim, x.rank()))
      shape.back() += isEqual(size, 0) * x.shape()[dim];
    else if (size == 0)
      n.reject("'shape' is {0}, but the input {1} has no size {2} to copy",
               n.describe(given), n.describe(x.shape()), dim);
  }
  n.require(1 - inferredCount, "'shape' has more sizes of -1 than allowed",
            inferredCount, 1);
  for (Expr &size : shape)
    size = n.dimension(size);

  Expr rest = floorDiv(x.count(), product(shape));
  for (auto [size, written] : llvm::zip_equal(shape, given))
    if (!isAtMost(0, written))
      size = n.dimension(select(isLess(written, 0), rest, size));
  if (Expr excess = x.count() - product(shape);
      excess.getConstant() && excess != 0)
    n.reject("the input {0} cannot take the shape {1}", n.describe(x.shape()),
             n.describe(given));
  n.requireEqual(x.count(), product(shape),
                 "the input and 'shape' have different numbers of elements");
  return n.reshape(x, shape);
}

static Tensor lowerFlatten(Node &n, onnx::FlattenOp op) {
  Tensor x = n.input(op.getInput());
  int64_t axis =
      op.getAxis() == x.rank() ? x.rank() : n.axis(op.getAxis(), x.rank());
  return n.reshape(x, {product(x.shape().take_front(axis)),
                       product(x.shape().drop_front(axis))});
}

static Tensor lowerSqueeze(Node &n, onnx::SqueezeOp op) {
  Tensor x = n.input(op.getData());
  std::optional<Tensor> given = n.optionalInput(op.getAxes());
  SmallVector<int64_t> axes;
  if (given)
    axes = n.axes(n.constants(*given, "axes"), x.rank());
  Shape shape;
  for (auto [dim, size] : llvm::enumerate(x.shape())) {
    if (given ? llvm::is_contained(axes, dim) : size == 1) {
      n.requireEqual(size, 1, "the size of a squeezed axis differs from 1");
      continue;
    }
    if (!given && !size.getConstant() && !isAtMost(2, size))
      throw Rejection(llvm::formatv("with no 'axes', the rank of the result "
                                    "depends on which sizes of {0} are 1",
                                    n.describe(x.shape())),
                      "give 'axes', or fix the sizes with --dim or --shape");
    shape.push_back(size);
  }
  return n.reshape(x, shape);
}

static Tensor lowerUnsqueeze(Node &n, onnx::UnsqueezeOp op) {
  Tensor x = n.input(op.getData());
  SmallVector<int64_t> axes = n.constants(n.input(op.getAxes()), "axes");
  axes = n.axes(axes, x.rank() + std::ssize(axes));
  llvm::sort(axes);
  Shape shape(x.shape());
  for (int64_t axis : axes)
    shape.insert(shape.begin() + axis, Expr(1));
  return n.reshape(x, shape);
}

static Tensor lowerTranspose(Node &n, onnx::TransposeOp op) {
  Tensor x = n.input(op.getData());
  auto order = llvm::to_vector(llvm::reverse(llvm::seq(x.rank())));
  if (std::optional<ArrayRef<int64_t>> given = op.getPerm())
    order = n.axes(*given, x.rank());
  if (std::ssize(order) != x.rank())
    n.reject("'perm' has {0} axes, but the input has {1}", order.size(),
             x.rank());
  return n.transpose(x, order);
}

static Tensor lowerExpand(Node &n, onnx::ExpandOp op) {
  Tensor x = n.input(op.getInput());
  Shape wanted;
  for (const Expr &size : n.sizes(n.input(op.getShape()), "shape"))
    wanted.push_back(n.dimension(size));
  return n.view(x, n.broadcastShapes(x.shape(), wanted),
                [&](const Index &i) { return n.broadcastIndex(i, x.shape()); });
}

static Tensor lowerTile(Node &n, onnx::TileOp op) {
  Tensor x = n.input(op.getInput());
  Shape repeats = n.sizes(n.input(op.getRepeats()), "repeats");
  if (std::ssize(repeats) != x.rank())
    n.reject("'repeats' has {0} elements, but the input has {1} axes",
             repeats.size(), x.rank());
  Shape shape, interleaved;
  for (auto [count, size] : llvm::zip_equal(repeats, x.shape())) {
    Expr times = n.dimension(count);
    interleaved.append({times, size});
    shape.push_back(times * size);
  }
  Tensor copies = n.view(x, interleaved, [&](const Index &i) {
    Index from;
    for (size_t dim = 1; dim < i.size(); dim += 2)
      from.push_back(i[dim]);
    return from;
  });
  return n.reshape(copies, shape);
}

void addReshapes(Registry &ops) {
  ops.add<onnx::IdentityOp>(
      [](Node &n, onnx::IdentityOp op) { return n.input(op.getInput()); });
  ops.add<onnx::ReshapeOp>(lowerReshape);
  ops.add<onnx::FlattenOp>(lowerFlatten);
  ops.add<onnx::SqueezeOp>(lowerSqueeze);
  ops.add<onnx::UnsqueezeOp>(lowerUnsqueeze);
  ops.add<onnx::TransposeOp>(lowerTranspose);
  ops.add<onnx::ExpandOp>(lowerExpand);
  ops.add<onnx::TileOp>(lowerTile);
}

} // namespace lapidary
