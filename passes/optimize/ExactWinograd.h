// Winograd's F(4, 3) for bytes, with no rounding.
//
// Its points are 0, 1, -1, 2, -1/2 and infinity. Their denominators are 2, -6,
// 6, 30, -30 and 2, so none has more than one factor of 2. The taps are weighed
// by 30 over these, along each axis. The int32 that come out are thus 900 times
// the sums, and may have wrapped. Modulo 2^32 the odd factor 225 has an
// inverse, and the factor 4 costs two bits of range.
//
// The factors fit in int16: bytes give values of at most 25,088, and taps give
// at most 28,800.

#ifndef LAPIDARY_PASSES_OPTIMIZE_EXACTWINOGRAD_H
#define LAPIDARY_PASSES_OPTIMIZE_EXACTWINOGRAD_H

#include "passes/optimize/Winograd.h"

namespace lapidary::exact {

constexpr int64_t outputs = 4;
/// With more channels, a sum might not fit in 30 bits.
constexpr int64_t mostChannels = (1 << 29) / (9 * UINT8_MAX * -INT8_MIN);

/// From bytes of either kind to int16.
Winograd::Square transformInputs(const Winograd::Square &inputs);
/// From signed bytes to int16.
Winograd::Square transformTaps(const Winograd::Square &taps);
/// From the int32 sums of their products to those of the convolution.
Winograd::Square interpolate(const Winograd::Square &products);

} // namespace lapidary::exact

#endif // LAPIDARY_PASSES_OPTIMIZE_EXACTWINOGRAD_H
