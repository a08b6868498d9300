// The one mechanism that maps the types in memory to the types that formulas
// compute in. Each load decodes, and each store encodes, so a lowering names a
// narrow type only where its operator's definition does, as Cast's does.

#ifndef LAPIDARY_DIALECTS_NN_STORAGE_H
#define LAPIDARY_DIALECTS_NN_STORAGE_H

#include "dialects/nn/Scalar.h"

namespace lapidary {

/// float32 for the narrower floats. For an integer it is signless, and a byte
/// for those of 4 and 2 bits.
Type getComputeType(Type element);

/// Whether storing a computed value as `element` can change it, as it can for
/// each float narrower than float32.
bool isRounded(Type element);

/// Whether `element` is float16 or bfloat16. Only these may be left unrounded.
inline bool isHalf(Type element) { return element.isF16() || element.isBF16(); }

/// The bytes that one element takes. A bool takes one, and so does an element
/// of 4 or 2 bits, which lies in the low bits.
int64_t getStorageSize(Type element);

/// The type in which a target loads and stores `element`.
Type getMemoryType(Type element);

/// Converts between the memory type and the compute type of an element.
struct StorageCodec {
  /// Whether the target converts between float16 and float32 itself. If not,
  /// integer arithmetic gives the same bits.
  bool hasHalfConversions = false;
  /// Whether it rounds to bfloat16 itself, and may do so here. That may make 0
  /// of a subnormal number, and change a NaN's payload.
  bool hasBrainRounding = false;

  /// Ignores the bits of a byte that are above those of its element.
  Scalar decode(Scalar stored, Type element) const;
  /// Rounds to nearest, with ties to even; float8e8m0 rounds down. What is too
  /// large becomes infinity if the type has one, else NaN, else the largest
  /// value. Bits above those of the element are 0.
  Scalar encode(Scalar value, Type element) const;
};

} // namespace lapidary

#endif // LAPIDARY_DIALECTS_NN_STORAGE_H
