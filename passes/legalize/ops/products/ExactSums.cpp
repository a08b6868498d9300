// The fast form is a product of the codes as they are, with the zero
// points taken out of the sum afterwards. The general one subtracts them first.

#include "passes/legalize/ops/products/ExactSums.h"

#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/quantization/Quantization.h"
#include "passes/legalize/ops/reductions/Reductions.h"

namespace lapidary {

/// The two operands of a product, less their zero points. The second is kept
/// narrow.
static std::pair<Tensor, Tensor> centreOperands(Node &n, const Codes &a,
                                                const Codes &b) {
  Tensor lhs = centre(n, a.values, a.zeroPoint);
  Tensor rhs = b.zeroPoint ? centre(n, b.values, b.zeroPoint) : b.values;
  if (isa<FloatType>(rhs.getElementType()))
    return {n.convert(lhs, n.getF32Type()), rhs};
  return {lhs, b.zeroPoint ? n.convert(rhs, n.getI16Type()) : rhs};
}

static bool areBytes(const Codes &a, const Codes &b) {
  return a.values.getElementType().isInteger(8) &&
         b.values.getElementType().isInteger(8);
}

/// The same numbers in bytes of the given signedness.
static Codes recode(Node &n, const Codes &x, bool isSigned) {
  Type from = x.values.getElementType();
  if (from.isUnsignedInteger() != isSigned)
    return x;
  Type to = isSigned ? n.getI8Type() : n.getIntegerType(8, /*isSigned=*/false);
  auto shift = [&](Scalar code) { return (code ^ 0x80).to(to); };
  auto shiftAll = [&](Tensor codes) {
    return n.map(codes.shape(), to,
                 [&](const Index &i) { return shift(codes(i)); });
  };
  Tensor zeroPoint =
      x.zeroPoint ? shiftAll(*x.zeroPoint) : n.map({}, to, [&](const Index &) {
        return shift(Scalar::integer(n, from, 0));
      });
  return {shiftAll(x.values),
          isKnownZero(n, zeroPoint) ? std::nullopt : std::optional(zeroPoint)};
}

/// `x` with zeros after it, so that `axis` holds whole quads.
static Tensor fillQuads(Node &n, Tensor x, int64_t axis, const Expr &depth) {
  constexpr int64_t quad = 4;
  if (!depth.getConstant() || mod(depth, quad) == 0)
    return x;
  Shape shape(x.shape());
  shape[axis] = ceilDiv(depth, quad) * quad;
  return n.map(shape, x.getElementType(), [&](const Index &i) {
    return x.padded(i, 0, Scalar::integer(n, x.getElementType(), 0));
  });
}

static Scalar widen(Node &n, Tensor x, const Index &i) {
  return n.broadcastLoad(x, i).to(n.getI32Type());
}

/// The sums of `x` less `zeroPoint` along `axes`, which keep a size of 1.
static Tensor sumAlong(Node &n, Tensor x, ArrayRef<int64_t> axes,
                       std::optional<Tensor> zeroPoint = {}) {
  return Reduction(n, x.shape(), axes)
      .reduce(nn::Combiner::Add, [&](const Index &i) {
        Scalar code = x(i).to(n.getI32Type());
        return zeroPoint ? code - widen(n, *zeroPoint, i) : code;
      });
}

Tensor sumProducts(Node &n, const Codes &a, const Codes &b) {
  int64_t last = a.values.rank() - 1, inner = b.values.rank() - 2;
  if (!areBytes(a, b) || last < 1 || inner < 0) {
    auto [lhs, rhs] = centreOperands(n, a, b);
    return multiplyMatrices(n, lhs, rhs);
  }
  Expr depth = n.requireEqual(a.values.dim(-1), b.values.dim(-2),
                              "the inputs' inner sizes differ");
  Codes x = recode(n, a, /*isSigned=*/false),
        w = recode(n, b, /*isSigned=*/true);
  Tensor sums = multiplyMatrices(n, fillQuads(n, x.values, last, depth),
                                 fillQuads(n, w.values, inner, depth));
  auto subtract = [&](Tensor zeroPoint, Tensor others) {
    sums = n.map(sums.shape(), [&](const Index &i) {
      return sums(i) - widen(n, zeroPoint, i) * n.broadcastLoad(others, i);
    });
  };
  if (x.zeroPoint)
    subtract(*x.zeroPoint, sumAlong(n, w.values, inner));
  if (w.zeroPoint)
    subtract(*w.zeroPoint, sumAlong(n, x.values, last, x.zeroPoint));
  return sums;
}

Tensor sumWindows(Node &n, const Codes &image, const Codes &filter,
                  std::optional<Tensor> bias, const ConvAttributes &given) {
  n.requireRank(image.values, 3, INT64_MAX, "X");
  n.requireRank(filter.values, image.values.rank(), image.values.rank(), "W");
  Codes w =
      areBytes(image, filter) ? recode(n, filter, /*isSigned=*/true) : filter;
  if (!areBytes(image, filter) || w.zeroPoint) {
    auto [pixels, weights] = centreOperands(n, image, filter);
    return convolve(n, pixels, weights, bias, given);
  }
  Codes x = recode(n, image, /*isSigned=*/false);
  Expr features = w.values.dim(0), depth = w.values.dim(1);
  if (x.zeroPoint) {
    Tensor totals = n.reshape(
        sumAlong(n, w.values,
                 llvm::to_vector(llvm::seq<int64_t>(1, w.values.rank()))),
        features);
    if (bias)
      bias = requireShape(n, *bias, features, "B");
    bias = n.map(features, [&](const Index &i) {
      Scalar excess = widen(n, *x.zeroPoint, i) * totals(i);
      return bias ? (*bias)(i)-excess : -excess;
    });
  }
  if (given.groups == 1 && x.values.dim(1) == depth)
    for (Tensor *operand : {&x.values, &w.values})
      *operand = fillQuads(n, *operand, 1, depth);
  return convolve(n, x.values, w.values, bias, given, x.zeroPoint);
}

} // namespace lapidary
