#include "passes/legalize/Registry.h"
#include "passes/legalize/Window.h"

namespace lapidary {

/// Computes channels last, as a matrix product would, and returns a view in
/// ONNX's order. Layout propagation then carries that order on to the users.
static Tensor lowerConv(Node &n, onnx::ConvOp op) {
  Tensor x = n.input(op.getX()), w = n.input(op.getW());
  n.requireRank(x, 3, INT64_MAX, "X");
  n.requireRank(w, x.rank(), x.rank(), "W");
  Window window(n, x, w.shape().drop_front(2), WindowAttributes::of(op));
  if (std::optional<ArrayRef<int64_t>> declared = op.getKernelShape()) {
    if (declared->size() != window.kernel.size())
      n.reject("'kernel_shape' is {0}, but 'W' has the shape {1}",
               toString(Shape(*declared)), n.describe(w.shape()));
    for (auto [size, actual] : llvm::zip_equal(*declared, window.kernel))
      n.requireEqual(size, actual, "'kernel_shape' and 'W' differ in a size");
  }

  int64_t groups = op.getGroup();
  if (groups < 1)
    n.reject("'group' is {0}, but must be positive", groups);
  Expr features = w.dim(0), depth = w.dim(1),
       width = floorDiv(features, groups);
  n.requireEqual(x.dim(1), depth * groups,
                 "'X' has other channels than 'W' and 'group' call for");
  n.require(-mod(features, groups),
            "the feature maps of 'W' do not divide into the groups", features,
            groups);
  std::optional<Tensor> bias = n.optionalInput(op.getB());
  if (bias) {
    n.requireRank(*bias, 1, 1, "B");
    n.requireEqual(bias->dim(0), features,
                   "'B' and 'W' differ in their feature maps");
  }

  Shape shape = {x.dim(0)}, taps = window.kernel;
  llvm::append_range(shape, window.positions);
  shape.append({groups, width});
  taps.push_back(depth);
  Tensor y = n.map(shape, [&](ArrayRef<Expr> i) {
    const Expr &group = i[i.size() - 2];
    Expr feature = group * width + i.back();
    auto pixel = [&](const Index &k) {
      Index at =
          window.locate(i[0], group * depth + k.back(), i.drop_front(), k);
      return x.padded(at, 2, Scalar::constant(n, x.getElementType(), 0));
    };
    auto weight = [&](const Index &k) {
      Index at = {feature, k.back()};
      at.append(k.begin(), k.end() - 1);
      return w(at);
    };
    Scalar sum = n.dot(taps, pixel, weight);
    return bias ? sum + (*bias)(feature) : sum;
  });

  shape.pop_back();
  shape.back() = features;
  SmallVector<int64_t> channelsFirst = {0, x.rank() - 1};
  llvm::append_range(channelsFirst, llvm::seq<int64_t>(1, x.rank() - 1));
  return n.transpose(n.reshape(y, shape), channelsFirst);
}

void addConvolution(Registry &ops) { ops.add<onnx::ConvOp>(lowerConv); }

} // namespace lapidary
