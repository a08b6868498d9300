#ifndef LAPIDARY_PASSES_OPTIMIZE_WINOGRAD_H
#define LAPIDARY_PASSES_OPTIMIZE_WINOGRAD_H

#include "dialects/nn/Scalar.h"

namespace lapidary {

/// Winograd's F(m, 3), which gets `m` results of a filter of 3 taps from `m +
/// 2` products: it evaluates two polynomials at 0, at pairs of opposite points
/// and at infinity, multiplies the values, and interpolates.
class Winograd {
public:
  using Line = SmallVector<Scalar, 6>;
  using Square = SmallVector<Line, 6>;

  /// `outputs` is `m`: 2 or 4.
  explicit Winograd(int64_t outputs);

  int64_t countOutputs() const { return 2 * std::ssize(points); }
  int64_t countProducts() const { return countOutputs() + 2; }

  /// Applies `transform` to the rows of `square`, and then to its columns.
  static Square applyTwice(const Square &square,
                           function_ref<Line(ArrayRef<Scalar>)> transform);

  Square transformInputs(const Square &inputs) const;
  Square transformTaps(const Square &taps) const;
  Square interpolate(const Square &products) const;

private:
  /// The positive one of each pair.
  SmallVector<double, 2> points;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_WINOGRAD_H
