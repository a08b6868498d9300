#include "passes/optimize/Winograd.h"

#include <cmath>

namespace lapidary {

using Line = Winograd::Line;
using Square = Winograd::Square;

// These two points lose far fewer digits than the customary 1 and 2.
Winograd::Winograd(int64_t outputs)
    : points(outputs == 2 ? SmallVector{1.0} : SmallVector{0.625, 1.5}) {}

Square Winograd::applyTwice(const Square &square,
                            function_ref<Line(ArrayRef<Scalar>)> transform) {
  auto applyAndTranspose = [&](const Square &lines) {
    Square result;
    for (const Line &line : lines) {
      Line transformed = transform(line);
      result.resize(transformed.size());
      for (auto [column, x] : llvm::zip_equal(result, transformed))
        column.push_back(x);
    }
    return result;
  };
  return applyAndTranspose(applyAndTranspose(square));
}

static SmallVector<double, 2> without(ArrayRef<double> points, double point) {
  return llvm::filter_to_vector<2>(
      points, [&](double other) { return other != point; });
}

/// The sum of `x`, weighted by the coefficients of the monic polynomial whose
/// roots are `points` and their opposites.
static Scalar weighByRoots(ArrayRef<Scalar> x, ArrayRef<double> points) {
  if (points.empty())
    return x.front();
  Scalar low = weighByRoots(x, points.drop_front());
  return mulAdd(low, low.like(-points.front() * points.front()),
                weighByRoots(x.drop_front(2), points.drop_front()));
}

/// The value of that polynomial at `x`.
static double multiplyRoots(double x, ArrayRef<double> points) {
  double product = 1;
  for (double point : points)
    product *= x * x - point * point;
  return product;
}

Square Winograd::transformInputs(const Square &inputs) const {
  return applyTwice(inputs, [&](ArrayRef<Scalar> x) {
    Line values = {weighByRoots(x, points)};
    for (double point : points) {
      Scalar odd = weighByRoots(x.drop_front(1), without(points, point));
      Scalar even = weighByRoots(x.drop_front(2), without(points, point));
      for (double at : {point, -point})
        values.push_back(mulAdd(odd, odd.like(at), even));
    }
    values.push_back(weighByRoots(x.drop_front(1), points));
    return values;
  });
}

Square Winograd::transformTaps(const Square &taps) const {
  return applyTwice(taps, [&](ArrayRef<Scalar> w) {
    Line values = {w[0] * (1 / multiplyRoots(0, points))};
    for (double point : points) {
      double norm =
          2 * point * point * multiplyRoots(point, without(points, point));
      for (double at : {point, -point})
        values.push_back((w[0] + w[2] * (at * at) + w[1] * at) * (1 / norm));
    }
    values.push_back(w[2]);
    return values;
  });
}

Square Winograd::interpolate(const Square &products) const {
  return applyTwice(products, [&](ArrayRef<Scalar> x) {
    Line results;
    for (int64_t power = 0; power < countOutputs(); ++power) {
      std::optional<Scalar> sum;
      if (power == 0 || power == countOutputs() - 1)
        sum = power == 0 ? x.front() : x.back();
      for (auto [i, point] : llvm::enumerate(points)) {
        Scalar plus = x[2 * i + 1], minus = x[2 * i + 2];
        Scalar pair = power % 2 == 0 ? plus + minus : plus - minus;
        Scalar weight = pair.like(std::pow(point, power));
        sum = sum ? mulAdd(pair, weight, *sum) : pair * weight;
      }
      results.push_back(*sum);
    }
    return results;
  });
}

} // namespace lapidary
