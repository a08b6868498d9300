// Resize works on one axis at a time. Which input elements an output element
// takes, and with what weights, goes into small tables, which are constants
// wherever the sizes are.

#include "dialects/nn/Storage.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Complex.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/images/Sampler.h"

#include <cmath>

namespace lapidary {
namespace {

class Resizer {
public:
  Resizer(Node &n, onnx::ResizeOp op, Tensor input);
  /// `outside` is the value of what lies beyond the input.
  Tensor lower(double outside);

private:
  /// A scale is kept as a ratio, so that whole coordinates come out exact.
  struct Scale {
    Scalar up, down;
    Scalar value() const { return up / down; }
  };

  Scalar real(const Expr &expr) const {
    return n.scalar(expr).to(n.getF64Type());
  }
  Scalar real(Tensor x, size_t k) const {
    return x(Expr(static_cast<int64_t>(k))).to(n.getF64Type());
  }
  Expr inputSize(size_t k) const { return input.dim(axes[k]); }
  /// The scale of the `k`th resized axis, if it is a whole number.
  std::optional<int64_t> getWholeScale(size_t k) const;
  Scale getScale(size_t k) const;
  /// Rounds `x`, which comes from a float32 scale, to float32 too, so that the
  /// error of one such as 1/3 drops out. A whole scale has no error.
  Scalar forgiveScale(size_t k, Scalar x) const {
    return select(real(amounts, k) == floor(real(amounts, k)), x,
                  x.to(n.getF32Type()).to(n.getF64Type()));
  }
  Expr getOutputSize(size_t k) const;
  /// Where output element `position` lies in the input.
  Scalar getCoordinate(size_t k, const Expr &position) const;
  Scalar clampedIndex(size_t k, Scalar coordinate) const;
  Scalar filter(Scalar distance) const;
  Tensor pickNearest(Tensor x, size_t k, ArrayRef<Expr> shape) const;
  Tensor interpolate(Tensor x, size_t k, ArrayRef<Expr> shape) const;
  Tensor extrapolate(Tensor x, double outside) const;

  Node &n;
  mutable onnx::ResizeOp op;
  Tensor input;
  /// `scales` or `sizes`, whichever is given.
  Tensor amounts;
  bool hasSizes = false;
  StringRef transform;
  SmallVector<int64_t> axes;
  Shape outputSizes;
};

} // namespace

Resizer::Resizer(Node &n, onnx::ResizeOp op, Tensor input)
    : n(n), op(op), input(input), amounts(input),
      transform(op.getCoordinateTransformationMode()) {
  requireOneOf(n, "mode", op.getMode(), {"nearest", "linear", "cubic"});
  requireOneOf(n, "nearest_mode", op.getNearestMode(),
               {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  requireOneOf(n, "keep_aspect_ratio_policy", op.getKeepAspectRatioPolicy(),
               {"stretch", "not_larger", "not_smaller"});
  requireOneOf(n, "coordinate_transformation_mode", transform,
               {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                "align_corners", "asymmetric", "tf_half_pixel_for_nn",
                "tf_crop_and_resize"});
  axes = op.getAxes() ? n.axes(op.getAxesAttr(), input.rank())
                      : llvm::to_vector(llvm::seq(input.rank()));

  // An empty tensor stands for an absent one.
  auto isGiven = [&](Value value) {
    return n.optionalInput(value) && n.input(value).count() != 0;
  };
  auto requireLength = [&](Value value, StringRef name, int64_t length) {
    n.requireRank(n.input(value), 1, 1, name);
    n.requireEqual(n.input(value).dim(0), length,
                   "'" + name + "' has another length than the axes call for");
  };
  hasSizes = isGiven(op.getSizes());
  if (!hasSizes && !isGiven(op.getScales()))
    n.reject("exactly one of 'scales' and 'sizes' must be given");
  if (hasSizes && isGiven(op.getScales()))
    n.requireEqual(n.input(op.getScales()).count(), 0,
                   "exactly one of 'scales' and 'sizes' must be given, but "
                   "'scales' has more than no elements");
  Value given = hasSizes ? op.getSizes() : op.getScales();
  requireLength(given, hasSizes ? "sizes" : "scales", std::ssize(axes));
  amounts = n.input(given);
  if (transform == "tf_crop_and_resize") {
    if (!isGiven(op.getRoi()))
      n.reject("'tf_crop_and_resize' needs 'roi'");
    requireLength(op.getRoi(), "roi", 2 * std::ssize(axes));
  }
  for (size_t k = 0; k < axes.size(); ++k)
    outputSizes.push_back(n.dimension(getOutputSize(k)));
}

std::optional<int64_t> Resizer::getWholeScale(size_t k) const {
  if (hasSizes) {
    Expr scale = floorDiv(outputSizes[k], inputSize(k));
    bool exact = scale * inputSize(k) == outputSizes[k] && scale != 0;
    return exact && op.getKeepAspectRatioPolicy() == "stretch"
               ? scale.getConstant()
               : std::nullopt;
  }
  double scale = n.number(amounts, static_cast<int64_t>(k)).value_or(0);
  if (scale < 1 || scale > INT32_MAX || scale != std::floor(scale))
    return std::nullopt;
  return static_cast<int64_t>(scale);
}

Resizer::Scale Resizer::getScale(size_t k) const {
  if (!hasSizes)
    return {real(amounts, k), real(1)};
  StringRef policy = op.getKeepAspectRatioPolicy();
  if (policy == "stretch")
    return {real(amounts, k), real(inputSize(k))};
  Scalar common = real(amounts, 0) / real(inputSize(0));
  for (size_t other = 1; other < axes.size(); ++other) {
    Scalar scale = real(amounts, other) / real(inputSize(other));
    common = policy == "not_larger" ? min(common, scale) : max(common, scale);
  }
  return {common, real(1)};
}

Expr Resizer::getOutputSize(size_t k) const {
  if (hasSizes && op.getKeepAspectRatioPolicy() == "stretch")
    return n.size([&] { return amounts(Expr(static_cast<int64_t>(k))); });
  if (hasSizes)
    return n.size(
        [&] { return floor(getScale(k).up * real(inputSize(k)) + 0.5); });
  if (std::optional<int64_t> scale = getWholeScale(k))
    return inputSize(k) * *scale;
  // ONNX's shape inference rounds the product to float32.
  return n.size([&] {
    return floor(forgiveScale(k, real(amounts, k) * real(inputSize(k))));
  });
}

Scalar Resizer::getCoordinate(size_t k, const Expr &position) const {
  Scale scale = getScale(k);
  Scalar x = real(position), from = real(inputSize(k)),
         to = real(outputSizes[k]);
  auto unscale = [&](Scalar at) {
    at = at * scale.down / scale.up;
    return !hasSizes && op.getMode() == "nearest" ? forgiveScale(k, at) : at;
  };
  Scalar centre = unscale(x + 0.5);
  if (transform == "asymmetric")
    return unscale(x);
  if (transform == "tf_half_pixel_for_nn")
    return select(scale.up == scale.down, x, centre);
  if (transform == "half_pixel")
    return centre - 0.5;
  if (transform == "half_pixel_symmetric")
    return from / 2 + unscale(x + 0.5 - to / 2) - 0.5;
  if (transform == "pytorch_half_pixel")
    return select(to > 1, centre - 0.5, real(0));
  if (transform == "align_corners")
    return select(to > 1, x * (from - 1) / (to - 1), real(0));
  Tensor roi = n.input(op.getRoi());
  Scalar start = real(roi, k), end = real(roi, k + axes.size());
  return select(to > 1,
                start * (from - 1) + x * (end - start) * (from - 1) / (to - 1),
                (start + end) * (from - 1) / 2);
}

Scalar Resizer::clampedIndex(size_t k, Scalar coordinate) const {
  return min(max(coordinate.to(n.getI64Type()), 0), n.scalar(inputSize(k) - 1));
}

Tensor Resizer::pickNearest(Tensor x, size_t k, ArrayRef<Expr> shape) const {
  int64_t axis = axes[k];
  StringRef rounding = op.getNearestMode();
  bool repeats = rounding.starts_with("round")
                     ? transform.ends_with("half_pixel")
                     : rounding == "floor" && transform == "asymmetric";
  if (std::optional<int64_t> scale = getWholeScale(k); scale && repeats)
    return n.view(x, shape, [&](Index i) {
      i[axis] = floorDiv(i[axis], *scale);
      return i;
    });

  Tensor sources = n.map({shape[axis]}, [&](const Index &i) {
    Scalar at = getCoordinate(k, i[0]);
    if (rounding.starts_with("round"))
      return clampedIndex(k, rounding.ends_with("floor") ? ceil(at - 0.5)
                                                         : floor(at + 0.5));
    return clampedIndex(k, rounding == "floor" ? floor(at) : ceil(at));
  });
  return n.view(x, shape, [&](Index i) {
    i[axis] = n.index(sources(i[axis]));
    return i;
  });
}

Scalar Resizer::filter(Scalar distance) const {
  if (op.getMode() == "linear")
    return linearWeight(distance);
  return cubicWeight(distance, op.getCubicCoeffA().convertToDouble());
}

Tensor Resizer::interpolate(Tensor x, size_t k, ArrayRef<Expr> shape) const {
  int64_t axis = axes[k], radius = op.getMode() == "linear" ? 1 : 2;
  // Antialiasing stretches the filter over all that an output element covers.
  auto squeeze = [&] {
    return op.getAntialias() != 0 ? min(getScale(k).value(), 1) : real(1);
  };
  Expr reach = n.dimension(n.size([&] {
    return select(squeeze() > 0, ceil(radius / squeeze()), real(0));
  }));
  Shape table = {2 * reach, shape[axis]};
  auto source = [&](const Index &i) {
    return floor(getCoordinate(k, i[1])) + real(i[0] - reach + 1);
  };
  Tensor sources =
      n.map(table, [&](const Index &i) { return clampedIndex(k, source(i)); });
  Tensor raw = n.map(table, [&](const Index &i) {
    Scalar at = source(i),
           weight = filter((at - getCoordinate(k, i[1])) * squeeze());
    if (op.getExcludeOutside() == 0)
      return weight;
    return select((at >= 0) & (at < real(inputSize(k))), weight, real(0));
  });
  Type type = getComputeType(x.getElementType());
  if (!isa<FloatType>(type))
    type = n.getF64Type();
  Tensor weights = n.map(table, type, [&](const Index &i) {
    return (raw(i) /
            n.sum(table[0], [&](const Index &t) { return raw({t[0], i[1]}); }))
        .to(type);
  });
  return n.map(shape, [&](const Index &i) {
    return n.sum(table[0], [&](const Index &t) {
      Index from = i, entry = {t[0], i[axis]};
      from[axis] = n.index(sources(entry));
      Scalar weight = weights(entry), term = weight * x(from).to(type);
      // An infinity must not reach the neighbours that take none of it.
      return isa<FloatType>(input.getElementType())
                 ? select(weight == 0, weight, term)
                 : term;
    });
  });
}

Tensor Resizer::extrapolate(Tensor x, double outside) const {
  return n.map(x.shape(), [&](const Index &i) {
    Scalar value = x(i);
    for (auto [k, axis] : llvm::enumerate(axes)) {
      Scalar at = getCoordinate(k, i[axis]);
      value = select((at >= 0) & (at <= real(inputSize(k) - 1)), value,
                     real(0).like(outside).to(x.getElementType()));
    }
    return value;
  });
}

Tensor Resizer::lower(double outside) {
  bool nearest = op.getMode() == "nearest";
  bool crops = transform == "tf_crop_and_resize";
  // The last axis has to be gathered, so it goes when the tensor is smallest.
  auto order = llvm::to_vector(llvm::seq(axes.size()));
  std::ranges::sort(order, {}, [&](size_t k) {
    bool shrinks =
        hasSizes ? isAtMost(outputSizes[k], inputSize(k))
                 : n.number(amounts, static_cast<int64_t>(k)).value_or(1) < 1;
    return std::pair(!shrinks, shrinks ? axes[k] : -axes[k]);
  });
  Tensor x = input;
  for (size_t k : order) {
    if (getWholeScale(k) == 1 && !crops)
      continue;
    n.require(inputSize(k) - min(outputSizes[k], 1),
              "an axis has no elements to resize", inputSize(k),
              outputSizes[k]);
    Shape shape(x.shape());
    shape[axes[k]] = outputSizes[k];
    x = nearest ? pickNearest(x, k, shape) : interpolate(x, k, shape);
  }
  if (crops)
    x = extrapolate(x, outside);
  if (isa<FloatType>(input.getElementType()) || !x.getElementType().isF64())
    return x;
  return n.map(x.shape(),
               [&](const Index &i) { return x(i).apply<math::RoundEvenOp>(); });
}

static Tensor lowerResize(Node &n, onnx::ResizeOp op) {
  bool isText = holdsStrings(op.getX());
  if (isText && op.getMode() != "nearest")
    n.reject("'mode' is '{0}', but must be 'nearest' for strings",
             op.getMode());
  return applyToParts(n, op.getX(), [&](Tensor x, bool isImaginary) {
    double outside = op.getExtrapolationValue().convertToDouble();
    return Resizer(n, op, x).lower(isText || isImaginary ? 0 : outside);
  });
}

void addResize(Registry &ops) {
  ops.add<onnx::ResizeOp>(lowerResize)
      .listsFrom(1)
      .condition("Strings take only the mode `nearest`.");
}

} // namespace lapidary
