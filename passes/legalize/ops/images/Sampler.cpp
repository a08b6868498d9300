#include "passes/legalize/ops/images/Sampler.h"

#include "passes/legalize/core/Views.h"

namespace lapidary {

Scalar linearWeight(Scalar distance) { return max(1 - abs(distance), 0); }

Scalar cubicWeight(Scalar distance, double coefficient) {
  Scalar t = abs(distance);
  double a = coefficient;
  return select(t <= 1, ((a + 2) * t - (a + 3)) * t * t + 1,
                select(t < 2, (t - 1) * (t - 2) * (t - 2) * a, t.like(0)));
}

/// Reflects `x` until it lies within `length` of `low`.
static Scalar mirror(Scalar x, double low, Scalar length) {
  Scalar period = max(2 * length, 1), distance = abs(x - low);
  Scalar phase = distance - floor(distance / period) * period;
  return low + min(phase, period - phase);
}

/// The whole number `x` within `[0, last]`, or 0 for NaN. The sum leaves it in
/// the last bits, since few vector units convert floats to int64.
static Scalar toIndex(Scalar x, Scalar last) {
  Type f64 = x.getBuilder().getF64Type();
  Scalar wide = select(x > 0, x, x.like(0)).to(f64), limit = last.to(f64);
  return (select(wide < limit, wide, limit) + 0x1p52).bitsAs(last.getType()) &
         (maxSize - 1);
}

Tap Interpolation::getTap(Node &n, Scalar coordinate, const Expr &size,
                          const Expr &k) const {
  constexpr double cubicCoefficient = -0.75;
  auto real = [&](const Expr &expr) {
    return n.scalar(expr).to(coordinate.getType());
  };
  Scalar length = real(size), x = coordinate;
  // Further out nothing changes any more, and an infinity would become NaN.
  if (border == Edge)
    x = min(max(x, -2), length + 1);
  if (border == Margin)
    x = min(max(x, 0), length - 1);

  Scalar at = filter == Nearest ? x.apply<math::RoundEvenOp>()
                                : floor(x) + real(k + 1 - filter / 2);
  Scalar weight = filter == Cubic ? cubicWeight(at - x, cubicCoefficient)
                                  : linearWeight(at - x);
  Scalar counts = Scalar::integer(n, n.getI1Type(), 1);
  switch (border) {
  case Zeros:
    counts = (at >= 0) & (at < length);
    break;
  case Edge:
    break;
  case Margin:
    counts = (coordinate >= -1) & (coordinate <= length);
    break;
  case MirrorAtEdges:
    at = mirror(at, -0.5, length);
    break;
  case MirrorAtCentres:
    at = mirror(at, 0, length - 1);
    break;
  }
  return {toIndex(at, n.scalar(size - 1)), weight, counts};
}

Sampler::Sampler(Node &n, Tensor image, ArrayRef<Expr> points,
                 Interpolation how,
                 function_ref<Scalar(ArrayRef<Expr>, size_t)> locate)
    : n(n), pixels(image), offsets(image), counts(image) {
  ArrayRef<Expr> space = image.shape().drop_front(2);
  n.require(product(space) - min(product(points), 1),
            "the image has no pixels for its samples", product(space),
            product(points));
  pixels = n.reshape(toChannelsLast(n, image),
                     {image.dim(0), product(space), image.dim(1)});

  Shape taps(space.size(), int64_t{how.filter});
  auto tabulate = [&](function_ref<Scalar(const Tap &)> field) {
    Tensor table = n.map(join({taps, points}), [&](ArrayRef<Expr> i) {
      auto along = [&](size_t axis) {
        return how.getTap(n, locate(i.drop_front(taps.size()), axis),
                          space[axis], i[axis]);
      };
      Tap tap = along(0);
      for (size_t axis = 1; axis < space.size(); ++axis) {
        Tap next = along(axis);
        tap = {tap.index * n.scalar(space[axis]) + next.index,
               tap.weight * next.weight, tap.counts & next.counts};
      }
      return field(tap);
    });
    return n.reshape(table, join({product(taps), points}));
  };
  offsets = tabulate([](const Tap &tap) { return tap.index; });
  counts = tabulate([](const Tap &tap) { return tap.counts; });
  if (how.filter != Interpolation::Nearest)
    weights = tabulate([](const Tap &tap) { return tap.weight; });
}

Scalar Sampler::getTerm(const Expr &batch, const Expr &channel,
                        ArrayRef<Expr> point, const Expr &tap) const {
  Index entry = join({tap, point});
  Scalar value = pixels({batch, n.index(offsets(entry)), channel});
  if (weights) {
    Scalar weight = (*weights)(entry);
    value = value.to(weight.getType()) * weight;
  }
  return select(counts(entry), value, value.like(0));
}

Scalar Sampler::sample(const Expr &batch, const Expr &channel,
                       ArrayRef<Expr> point) const {
  if (!weights)
    return getTerm(batch, channel, point, 0);
  return n.sum(countTaps(), [&](const Index &tap) {
    return getTerm(batch, channel, point, tap[0]);
  });
}

} // namespace lapidary
