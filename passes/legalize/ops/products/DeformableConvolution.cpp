// A convolution whose taps are moved by an input.

#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/images/Sampler.h"
#include "passes/legalize/ops/products/Products.h"

#include <cmath>

namespace lapidary {

/// What each tap of a DeformConv reads: [batch, position..., tap..., offset
/// group, channel in it].
static Tensor sampleTaps(Node &n, onnx::DeformConvOp op, Tensor x,
                         const Window &window) {
  int64_t groups = requireAtLeast(n, "offset_group", op.getOffsetGroup(), 1);
  Expr depth = requireQuotient(
      n, x.dim(1), groups, "the channels do not divide into the offset groups");
  size_t rank = window.kernel.size();
  // Gives an input the shape [batch, group, tap..., entry, position...].
  auto perTap = [&](Value value, int64_t entries, StringRef name) {
    Shape channels = join({Expr(groups), window.kernel, Expr(entries)});
    Tensor given = requireShape(
        n, n.input(value),
        join({x.dim(0), product(channels), window.positions}), name);
    return n.reshape(given, join({x.dim(0), channels, window.positions}));
  };
  auto read = [&](Tensor table, ArrayRef<Expr> point, size_t entry) {
    return table(join({point.drop_back(rank), Expr(static_cast<int64_t>(entry)),
                       point.take_back(rank)}));
  };
  Tensor offsets = perTap(op.getOffset(), std::ssize(window.kernel), "offset");
  std::optional<Tensor> mask;
  if (n.optionalInput(op.getMask()))
    mask = perTap(op.getMask(), 1, "mask");

  Sampler sampler(
      n, x, join({x.dim(0), Expr(groups), window.kernel, window.positions}),
      {Interpolation::Linear, Interpolation::Zeros},
      [&](ArrayRef<Expr> point, size_t axis) {
        Index at =
            window.locate(0, 0, point.take_back(rank), point.drop_front(2));
        Scalar offset = read(offsets, point, axis);
        return n.scalar(at[2 + axis]).to(offset.getType()) + offset;
      });
  Shape outer = join({x.dim(0), window.positions, window.kernel});
  return n.map(join({outer, Expr(groups), depth}), [&](ArrayRef<Expr> i) {
    const Expr &group = i[outer.size()];
    Index point =
        join({i[0], group, i.slice(1 + rank, rank), i.slice(1, rank)});
    Scalar value = sampler.sample(i[0], group * depth + i.back(), point);
    return mask ? value * read(*mask, point, 0) : value;
  });
}

static Tensor lowerDeformConv(Node &n, onnx::DeformConvOp op) {
  Tensor x = n.input(op.getX()), w = n.input(op.getW());
  n.requireRank(x, 3, INT64_MAX, "X");
  n.requireRank(w, x.rank(), x.rank(), "W");
  Window window(n, x, w.shape().drop_front(2),
                {op.getStrides(), op.getDilations(), op.getPads(), ""});
  window.requireKernel(n, op.getKernelShape());

  // In an image with a row of taps for each position, the kernel is one row.
  Expr positions = product(window.positions), taps = product(window.kernel);
  Tensor rows = n.reshape(sampleTaps(n, op, x, window),
                          {x.dim(0), positions, taps, x.dim(1)});
  Tensor y = convolve(n, toChannelsFirst(n, rows),
                      n.reshape(w, {w.dim(0), w.dim(1), 1, taps}),
                      n.optionalInput(op.getB()), {{}, {}, op.getGroup()});
  return n.reshape(y, join({y.shape().take_front(2), window.positions}));
}

void addDeformableConvolution(Registry &ops) {
  ops.add<onnx::DeformConvOp>(lowerDeformConv);
}

} // namespace lapidary
