// Grids of coordinates, and sampling an image at them.

#include "dialects/nn/Storage.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Complex.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/images/Sampler.h"

#include <cmath>

namespace lapidary {

static Interpolation getInterpolation(Node &n, onnx::GridSampleOp op) {
  Interpolation how{Interpolation::Linear, Interpolation::Zeros};
  StringRef mode =
      requireOneOf(n, "mode", op.getMode(), {"linear", "nearest", "cubic"});
  if (mode != "linear")
    how.filter =
        mode == "cubic" ? Interpolation::Cubic : Interpolation::Nearest;
  if (mode != "nearest" && holdsStrings(op.getX()))
    n.reject("'mode' is '{0}', but must be 'nearest' for strings", mode);

  StringRef padding = requireOneOf(n, "padding_mode", op.getPaddingMode(),
                                   {"zeros", "border", "reflection"});
  if (padding == "border")
    how.border = Interpolation::Edge;
  if (padding == "reflection")
    how.border = op.getAlignCorners() != 0 ? Interpolation::MirrorAtCentres
                                           : Interpolation::MirrorAtEdges;
  return how;
}

static Tensor lowerGridSample(Node &n, onnx::GridSampleOp op) {
  Interpolation how = getInterpolation(n, op);
  return applyToParts(n, op.getX(), [&](Tensor x, bool) {
    Tensor grid = n.input(op.getGrid());
    n.requireRank(x, 3, INT64_MAX, "X");
    n.requireRank(grid, x.rank(), x.rank(), "grid");
    ArrayRef<Expr> space = x.shape().drop_front(2);
    Shape points = join({x.dim(0), grid.shape().drop_front().drop_back()});
    grid =
        requireShape(n, grid, join({points, Expr(std::ssize(space))}), "grid");

    // Weights need the precision of the pixels too.
    Type real = getComputeType(grid.getElementType());
    if (how.filter != Interpolation::Nearest &&
        !getComputeType(x.getElementType()).isF32())
      real = n.getF64Type();
    Sampler sampler(n, x, points, how, [&](ArrayRef<Expr> point, size_t axis) {
      // The grid lists the last axis first.
      Expr entry = static_cast<int64_t>(space.size() - 1 - axis);
      Scalar t = grid(join({point, entry})).to(real) + 1;
      Scalar size = n.scalar(space[axis]).to(real);
      return op.getAlignCorners() != 0 ? t / 2 * (size - 1)
                                       : (t * size - 1) / 2;
    });
    return toChannelsFirst(
        n, n.map(join({points, x.dim(1)}), [&](ArrayRef<Expr> i) {
          return sampler.sample(i[0], i.back(), i.drop_back());
        }));
  });
}

static Tensor lowerAffineGrid(Node &n, onnx::AffineGridOp op) {
  Shape size = n.sizes(n.input(op.getSize()), "size");
  if (size.size() != 4 && size.size() != 5)
    n.reject("'size' has {0} elements, but must have 4 or 5", size.size());
  Shape space;
  for (const Expr &length : llvm::drop_begin(size, 2))
    space.push_back(n.dimension(length));
  int64_t rank = std::ssize(space);
  Tensor theta = n.input(op.getTheta());
  n.requireRank(theta, 3, 3, "theta");
  n.requireEqual(theta.dim(0), size[0], "'theta' and 'size' differ in batch");
  theta = requireShape(n, theta, {theta.dim(0), rank, rank + 1}, "theta");

  return n.map(join({theta.dim(0), space, Expr(rank)}), [&](const Index &i) {
    Scalar sum = theta({i[0], i.back(), rank});
    auto real = [&](const Expr &expr) {
      return n.scalar(expr).to(sum.getType());
    };
    for (int64_t axis = 0; axis < rank; ++axis) {
      const Expr &length = space[axis];
      Scalar base =
          real(2 * i[1 + axis] + 1 - length) /
          real(op.getAlignCorners() != 0 ? max(length - 1, 1) : length);
      sum = mulAdd(theta({i[0], i.back(), rank - 1 - axis}), base, sum);
    }
    return sum;
  });
}

void addSampling(Registry &ops) {
  ops.add<onnx::GridSampleOp>(lowerGridSample)
      .condition("Strings take only the mode `nearest`.");
  ops.add<onnx::AffineGridOp>(lowerAffineGrid).listsFrom(1);
}

} // namespace lapidary
