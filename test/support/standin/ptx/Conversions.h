// Changes of width and format, which many instructions are built from.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_PTX_CONVERSIONS_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_PTX_CONVERSIONS_H

#include "test/support/standin/ptx/Decoder.h"
#include "test/support/standin/ptx/FloatMode.h"

namespace standin::ptx {

inline float widenF16(uint16_t bits) { return std::bit_cast<_Float16>(bits); }
inline float widenBF16(uint16_t bits) {
  return std::bit_cast<float>(uint32_t(bits) << 16);
}

/// Single precision yields only one NaN. Double precision passes on payloads
/// and makes the same new NaN as x86.
inline float canonicalize(float x) {
  return x == x ? x : std::bit_cast<float>(0x7fffffff);
}
inline double canonicalize(double x) { return x; }

void copy(Decoder &decoder, Value from, Value to);
/// Truncates or extends an integer.
Value resize(Decoder &decoder, Value value, uint8_t size,
             bool isSigned = false);

/// The low half comes first.
Values split(Decoder &decoder, Value value);
Value join(Decoder &decoder, Value low, Value high);

/// Takes `.rn` or one of its kin.
std::optional<Rounding> takeRounding(Decoder &decoder);

/// Makes f32 of a 16-bit float, and leaves the others alone.
Value widenHalf(Decoder &decoder, Value value, Type type);
/// The reverse of `widenHalf`.
Value narrowToHalf(Decoder &decoder, Value value, Type type,
                   Rounding rounding = Rounding::Nearest);

/// What `.ftz` does to each operand and result.
Value flushSubnormal(Decoder &decoder, Value value, Type type);
/// What `.sat` does to an f32 or an f64.
Value saturate(Decoder &decoder, Value value);

} // namespace standin::ptx

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_PTX_CONVERSIONS_H
