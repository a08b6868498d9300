#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/products/Products.h"

namespace lapidary {

/// Computes channels last, as a matrix product would, and returns a view in
/// ONNX's order. Layout propagation then carries that order on to the users.
Tensor convolve(Node &n, Tensor x, Tensor w, std::optional<Tensor> bias,
                const ConvAttributes &given) {
  n.requireRank(x, 3, INT64_MAX, "X");
  n.requireRank(w, x.rank(), x.rank(), "W");
  Window window(n, x, w.shape().drop_front(2), given.window);
  window.requireKernel(n, given.kernelShape);
  int64_t groups = requireAtLeast(n, "group", given.groups, 1);
  Expr features = w.dim(0), depth = w.dim(1);
  n.requireEqual(x.dim(1), depth * groups,
                 "'X' has other channels than 'W' and 'group' call for");
  Expr width =
      requireQuotient(n, features, groups,
                      "the feature maps of 'W' do not divide into the groups");
  if (bias)
    bias = requireShape(n, *bias, features, "B");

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
      Scalar outside = Scalar::constant(n, x.getElementType(), 0);
      return x.padded(at, 2, outside).to(getSumType(x));
    };
    auto weight = [&](const Index &k) {
      Index at = {feature, k.back()};
      at.append(k.begin(), k.end() - 1);
      return w(at).to(getSumType(x));
    };
    Scalar sum = n.dot(taps, pixel, weight);
    return bias ? sum + (*bias)(feature) : sum;
  });

  shape.pop_back();
  shape.back() = features;
  return toChannelsFirst(n, n.reshape(y, shape));
}

static Tensor lowerConv(Node &n, onnx::ConvOp op) {
  std::optional<Tensor> bias = n.optionalInput(op.getB());
  auto given = ConvAttributes::of(op);
  std::optional<Tensor> y = convolveDequantized(n, op.getX(), op.getW(), given);
  if (!y)
    return convolve(n, n.input(op.getX()), n.input(op.getW()), bias, given);
  if (!bias)
    return *y;
  bias = requireShape(n, *bias, y->dim(1), "B");
  return n.map(y->shape(),
               [&](const Index &i) { return (*y)(i) + (*bias)(i[1]); });
}

void addConvolution(Registry &ops) {
  ops.add<onnx::ConvOp>(lowerConv).listsFrom(2);
}

} // namespace lapidary
