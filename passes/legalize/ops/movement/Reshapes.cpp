// Ops that give the same elements another shape or order.

#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Axes.h"
#include "passes/legalize/ops/Lowerings.h"

namespace lapidary {

/// Whether `size` is a factor of `count`, so that it can make the tensor empty.
static bool vanishesWith(const Expr &count, const Expr &size) {
  return count != 0 && isAtMost(0, size) &&
         floorDiv(count, size) * size == count;
}

/// The parts of `size` of which one is 0 wherever it is 0.
static Shape getFactors(const Expr &size) {
  if (size.getOffset() != 0 || size.getTerms().size() != 1)
    return {size};
  Shape factors;
  for (const Atom &atom : size.getTerms().front().factors)
    if (!isAtMost(1, Expr(atom)))
      factors.emplace_back(atom);
  return factors;
}

/// Whether a 0 in `given[dim]` may copy a size of `from` that is not 0, and so
/// give a shape that the spec allows.
static bool mayCopy(ArrayRef<Expr> from, ArrayRef<Expr> given, size_t dim) {
  if (dim >= from.size() || isAtMost(1, given[dim]))
    return false;
  bool infers = llvm::is_contained(given, -1);
  return llvm::any_of(getFactors(given[dim]), [&](const Expr &factor) {
    auto vanishes = [&](const Expr &size) {
      return size == 0 || vanishesWith(size, factor);
    };
    if (vanishes(from[dim]))
      return false;
    bool mayBeEmpty = false;
    for (auto [k, size] : llvm::enumerate(given)) {
      if (vanishes(size) && (k >= from.size() || (infers && vanishes(from[k]))))
        return false;
      mayBeEmpty |= k != dim && !isAtMost(1, vanishes(size) ? from[k] : size);
    }
    return mayBeEmpty;
  });
}

static Tensor lowerReshape(Node &n, onnx::ReshapeOp op) {
  Tensor x = n.input(op.getData());
  Shape given = n.sizesOfAxes(n.input(op.getShape()), "shape");

  // A 0 copies the input's size. Where that fails, one that the input's own
  // sizes led to stays, since exporters write `x.view(batch, -1)` so. Both
  // readings have 1 in place of the size to infer.
  Shape shape, bySpec;
  Expr inferredCount, copies;
  for (auto [dim, size] : llvm::enumerate(given)) {
    n.require(size + 1, "a size in 'shape' is below the least allowed", size,
              -1);
    Expr inferred = isLess(size, 0);
    inferredCount += inferred;
    shape.push_back(size + 2 * inferred);
    bySpec.push_back(shape.back());
    if (op.getAllowzero() != 0)
      continue;
    if (std::cmp_less(dim, x.rank()))
      bySpec.back() += isEqual(size, 0) * x.shape()[dim];
    else if (size == 0)
      n.reject("'shape' is {0}, but the input {1} has no size {2} to copy",
               n.describe(given), n.describe(x.shape()), dim);
    if (size == 0 || !vanishesWith(x.count(), size))
      shape.back() = bySpec.back();
    else if (mayCopy(x.shape(), given, dim) && !n.assume(size - 1))
      copies += isEqual(size, 0);
  }
  n.require(1 - inferredCount, "'shape' has more sizes of -1 than allowed",
            inferredCount, 1);
  for (Expr &size : shape)
    size = n.dimension(size);

  Expr rest = floorDiv(x.count(), product(shape));
  if (copies != 0) {
    // The input is empty if any size is copied. So must the result be, through
    // the size to infer if there is one, and else through another.
    Expr zeros, uncopied;
    for (auto [dim, size] : llvm::enumerate(bySpec)) {
      size = n.dimension(size, /*longestUnnamed=*/1);
      (std::cmp_less(dim, x.rank()) ? zeros : uncopied) += isEqual(size, 0);
    }
    Expr faults = uncopied + isEqual(min(zeros, 1), inferredCount);
    Expr holds = n.dimension(min(copies, 1) * isEqual(n.dimension(faults), 0),
                             /*longestUnnamed=*/1);
    for (auto [size, copied, written] : llvm::zip_equal(shape, bySpec, given))
      if (!isAtMost(1, written) && written != -1)
        size = n.dimension(select(holds, copied, size), /*longestUnnamed=*/1);
    rest = select(holds, 0, rest);
  }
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

static Results lowerSqueeze(Node &n, onnx::SqueezeOp op) {
  Tensor x = n.input(op.getData());
  if (std::optional<Tensor> given = n.optionalInput(op.getAxes()))
    return lowerForSetOfAxes(n, *given, x.rank(), [&](const Axes &axes) {
      for (auto [dim, size] : llvm::enumerate(x.shape()))
        n.requireEqual(select(axes.contains(dim), size, 1), 1,
                       "the size of a squeezed axis differs from 1");
      // Whichever the axes are, there may be too many for the sizes of 1.
      Shape shape = axes.removeFrom(x.shape());
      if (Expr excess = x.count() - product(shape);
          excess.getConstant() && excess != 0)
        n.reject("{0} axes cannot be squeezed out of the shape {1}",
                 axes.size(), n.describe(x.shape()));
      return n.reshape(x, shape);
    });
  Shape shape;
  for (const Expr &size : x.shape())
    if (!n.decide(isEqual(size, 1)))
      shape.push_back(size);
  return {n.reshape(x, shape)};
}

static Tensor lowerUnsqueeze(Node &n, onnx::UnsqueezeOp op) {
  Tensor x = n.input(op.getData());
  Shape given = n.sizesOfAxes(n.input(op.getAxes()), "axes");
  Axes axes(n, given, x.rank() + std::ssize(given));
  return n.reshape(x, axes.insertInto(x.shape()));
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
  for (const Expr &size : n.sizesOfAxes(n.input(op.getShape()), "shape"))
    wanted.push_back(n.dimension(size));
  return n.view(x, n.broadcastShapes(x.shape(), wanted),
                [&](const Index &i) { return n.broadcastIndex(i, x.shape()); });
}

static Tensor lowerTile(Node &n, onnx::TileOp op) {
  Tensor x = n.input(op.getInput());
  Shape repeats =
      requireSizes(n, n.input(op.getRepeats()), x.rank(), "repeats");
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

static Tensor lowerDepthToSpace(Node &n, onnx::DepthToSpaceOp op) {
  Tensor x = n.input(op.getInput());
  n.requireRank(x, 4, 4, "input");
  int64_t block = requireAtLeast(n, "blocksize", op.getBlocksize(), 1);
  Expr batch = x.dim(0), height = x.dim(2), width = x.dim(3);
  Expr channels = requireQuotient(n, x.dim(1), block * block,
                                  "the channels do not divide into blocks");
  Tensor pixels =
      requireOneOf(n, "mode", op.getMode(), {"DCR", "CRD"}) == "DCR"
          ? n.transpose(
                n.reshape(x, {batch, block, block, channels, height, width}),
                {0, 3, 4, 1, 5, 2})
          : n.transpose(
                n.reshape(x, {batch, channels, block, block, height, width}),
                {0, 1, 4, 2, 5, 3});
  return n.reshape(pixels, {batch, channels, height * block, width * block});
}

static Tensor lowerSpaceToDepth(Node &n, onnx::SpaceToDepthOp op) {
  Tensor x = n.input(op.getInput());
  n.requireRank(x, 4, 4, "input");
  int64_t block = requireAtLeast(n, "blocksize", op.getBlocksize(), 1);
  Expr batch = x.dim(0), channels = x.dim(1);
  Expr height = requireQuotient(n, x.dim(2), block,
                                "the height does not divide into blocks");
  Expr width = requireQuotient(n, x.dim(3), block,
                               "the width does not divide into blocks");
  Tensor layers = n.view(
      x, {batch, block, block, channels, height, width}, [&](const Index &i) {
        return Index{i[0], i[3], i[4] * block + i[1], i[5] * block + i[2]};
      });
  if (requireOneOf(n, "mode", op.getMode(), {"DCR", "CRD"}) == "CRD")
    layers = n.transpose(layers, {0, 3, 1, 2, 4, 5});
  return n.reshape(layers, {batch, channels * block * block, height, width});
}

void addReshapes(Registry &ops) {
  ops.add<onnx::ReshapeOp>(lowerReshape)
      .listsFrom(1)
      .condition(hasShortLength("shape"))
      .condition("Where the spec has no result for an empty tensor, a 0 in "
                 "`shape` that is one of the input's own dynamic sizes stays "
                 "0, as if `allowzero` were set.");
  ops.add<onnx::FlattenOp>(lowerFlatten);
  ops.add<onnx::SqueezeOp>(lowerSqueeze).listsFrom(1);
  ops.add<onnx::UnsqueezeOp>(lowerUnsqueeze)
      .listsFrom(1)
      .condition(hasShortLength("axes"));
  ops.add<onnx::TransposeOp>(lowerTranspose);
  ops.add<onnx::ExpandOp>(lowerExpand)
      .listsFrom(1)
      .condition(hasShortLength("shape"));
  ops.add<onnx::TileOp>(lowerTile).listsFrom(1);
  ops.add<onnx::DepthToSpaceOp>(lowerDepthToSpace);
  ops.add<onnx::SpaceToDepthOp>(lowerSpaceToDepth);
}

} // namespace lapidary
