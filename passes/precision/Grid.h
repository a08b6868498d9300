#ifndef LAPIDARY_PASSES_PRECISION_GRID_H
#define LAPIDARY_PASSES_PRECISION_GRID_H

#include "passes/precision/Precision.h"

namespace lapidary {

/// What a layer asks of the codes of its input, for each channel.
///
/// The codes' steps move into the weights. A channel that meets large weights
/// gets fine steps, so that each channel's rounding costs the sums alike.
struct Demand {
  /// For int8 or int16 sums of `depth` terms.
  ///
  /// With a `fineness` of 0, a channel saturates only once it adds more to the
  /// sums than any did in the samples. With 1 it would span just its own range,
  /// which other inputs leave by far: trained networks have channels that are
  /// dead in most images.
  static Demand of(const Calibration &samples, Precision precision,
                   int64_t depth, double fineness);

  /// That of some neighbouring channels.
  Demand slice(size_t first, size_t count) const;
  /// Makes it serve another reader of the same tensor too.
  void merge(const Demand &other);

  struct Channel {
    /// What the codes must cover, with 0.
    double low, high;
    /// How wide a range they should; infinite if the layer ignores the channel.
    double span;
  };
  std::vector<Channel> channels;
  /// For int16, the largest magnitude of a code.
  int64_t largestWord = 0;
};

/// The values that the codes of an activation stand for: in channel `c`, the
/// code `q` is `(q - zero[c]) * step[c]`. The codes run from `least` to `most`.
struct Grid {
  /// Bytes start at `leastByte`.
  static Grid meet(const Demand &demand, int64_t leastByte = 0);

  bool hasZeroPoints() const {
    return llvm::any_of(zero, [](float code) { return code != 0; });
  }
  /// Whether `value` is more than half a step beyond the codes of `channel`.
  bool saturates(float value, size_t channel) const;
  void append(const Grid &other);

  std::vector<float> step, zero;
  int64_t least = 0, most = 0;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_PRECISION_GRID_H
