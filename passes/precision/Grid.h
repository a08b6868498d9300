#ifndef LAPIDARY_PASSES_PRECISION_GRID_H
#define LAPIDARY_PASSES_PRECISION_GRID_H

#include "passes/precision/Precision.h"

namespace lapidary {

/// The values that the codes of an activation stand for: in channel `c`, the
/// code `q` is `(q - zero[c]) * step[c]`. The codes run from `least` to `most`.
///
/// The steps move into the weights. A channel that meets large weights gets
/// fine steps, so that each channel's rounding costs the sums alike.
struct Grid {
  /// For int8 or int16 sums of `depth` terms. Bytes are unsigned.
  ///
  /// With a `fineness` of 0, a channel saturates only once it adds more to the
  /// sums than any did in the samples. With 1 it would span just its own range,
  /// which other inputs leave by far: trained networks have channels that are
  /// dead in most images.
  static Grid fit(const Calibration &samples, Precision precision,
                  int64_t depth, double fineness);

  bool hasZeroPoints() const {
    return llvm::any_of(zero, [](float code) { return code != 0; });
  }
  /// Whether `value` is more than half a step beyond the codes of `channel`.
  bool saturates(float value, size_t channel) const;
  /// Some neighbouring channels.
  Grid slice(size_t first, size_t count) const;
  void append(const Grid &other);
  /// The same values, with `amount` added to each code.
  void shift(int64_t amount);

  std::vector<float> step, zero;
  int64_t least = 0, most = 0;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_PRECISION_GRID_H
