// The fields of a float32 or a float64, for formulas that serve both.

#ifndef LAPIDARY_DIALECTS_NN_FLOATBITS_H
#define LAPIDARY_DIALECTS_NN_FLOATBITS_H

#include "dialects/nn/Scalar.h"

#include <cmath>

namespace lapidary {

/// The one of two choices that goes with the width of `x`.
template <typename T> T byWidth(Scalar x, T forFloat32, T forFloat64) {
  return x.getWidth() == 32 ? forFloat32 : forFloat64;
}

inline int getFractionBits(Scalar x) { return byWidth(x, 23, 52); }
inline int getExponentBias(Scalar x) { return byWidth(x, 127, 1023); }
inline double getLeastNormal(Scalar x) {
  return std::ldexp(1.0, 1 - getExponentBias(x));
}
/// The bits of the fraction, as a mask.
inline int64_t getFractionMask(Scalar x) {
  return (int64_t{1} << getFractionBits(x)) - 1;
}
/// Adding this rounds a float to an integer, and leaves that in the last bits.
inline double getShifter(Scalar x) {
  return std::ldexp(1.5, getFractionBits(x));
}

inline Scalar toBits(Scalar x) {
  return x.bitsAs(x.getBuilder().getIntegerType(x.getWidth()));
}
inline Scalar fromBits(Scalar bits) {
  Builder &types = bits.getBuilder();
  return bits.bitsAs(
      byWidth<Type>(bits, types.getF32Type(), types.getF64Type()));
}

/// `bits >> count`, filled with zeros. Before AVX-512, x86 has no other shift
/// of 64-bit lanes.
inline Scalar shiftDown(Scalar bits, int count) {
  return bits.apply<arith::ShRUIOp>(bits.like(count));
}

/// The power of two whose biased exponent is in the last of `bits`.
inline Scalar fromExponent(Scalar bits) {
  return fromBits(bits << getFractionBits(bits));
}

/// `value`, negated if the first of `bits` is set.
inline Scalar flipSign(Scalar value, Scalar bits) {
  return fromBits(toBits(value) ^
                  (bits & byWidth<int64_t>(bits, INT32_MIN, INT64_MIN)));
}
/// `value`, negated if `x` is negative or -0.
inline Scalar timesSignOf(Scalar value, Scalar x) {
  return flipSign(value, toBits(x));
}

/// `x`, cut to `count` significant bits. Products of such short numbers are
/// exact, with or without FMA.
inline Scalar keepLeadingBits(Scalar x, int count) {
  return fromBits(toBits(x) &
                  -(int64_t{1} << (getFractionBits(x) + 1 - count)));
}

inline Scalar clampMagnitude(Scalar x, double bound) {
  return min(max(x, -bound), bound);
}

} // namespace lapidary

#endif // LAPIDARY_DIALECTS_NN_FLOATBITS_H
