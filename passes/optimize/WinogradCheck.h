// Decides, for each tile and feature, whether Winograd's results may stand.
//
// They mix all the pixels of a tile, so their error grows with the largest of
// those. A result is right only if that is small beside the sum of the
// magnitudes of its own window's terms. Two further products bound both sides:
//
//   floor  = sum over channels of (least window sum of |x|) * (least |w|)
//   energy = sum over channels of (sum of x^2 in the tile)  * (sum of w^2)
//
// No window's magnitudes sum to less than the floor, and the error is a few
// roundings of the root of the energy. So a NaN, an infinity or an outlier
// fails its tile. So does a window whose terms are all 0, unless all in the
// tile are. Round weights add nothing to the floor, so a window whose terms are
// whole numbers fails too, and is summed exactly.

#ifndef LAPIDARY_PASSES_OPTIMIZE_WINOGRADCHECK_H
#define LAPIDARY_PASSES_OPTIMIZE_WINOGRADCHECK_H

#include "passes/optimize/Winograd.h"

namespace lapidary {

/// The floor and the energy, or one channel's factors of them.
struct Bounds {
  static constexpr int64_t count = 2;
  Scalar floor, energy;
};

/// `ifInside(axis, offset, x)` is `x` if the results at that offset from the
/// tile's corner lie within the image, and else infinite.
Bounds boundInputs(const Winograd::Square &inputs,
                   function_ref<Scalar(size_t, int64_t, Scalar)> ifInside);

/// The factor that brings a feature's weights near 1, so that their squares
/// stay in range, given the `largest` magnitude among them.
Scalar getWeightScale(Scalar largest);
Bounds boundTaps(const Winograd::Square &taps, Scalar scale);

/// Whether the `results` must be summed again, term by term.
Scalar isDoubtful(const Winograd::Square &results, Bounds sums, Scalar scale);

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_WINOGRADCHECK_H
