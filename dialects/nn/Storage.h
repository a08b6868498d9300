// The one mechanism that maps the types in memory to the types that formulas
// compute in. No lowering and no kernel generator knows of a narrow type: each
// load decodes, and each store encodes.

#ifndef LAPIDARY_DIALECTS_NN_STORAGE_H
#define LAPIDARY_DIALECTS_NN_STORAGE_H

#include "dialects/nn/Scalar.h"

namespace lapidary {

/// float32 for the 16-bit floats, and a signless type for an integer.
Type getComputeType(Type element);

/// Whether storing a computed value as `element` can change it.
bool isRounded(Type element);

/// The bytes that one element takes. A bool takes one.
int64_t getStorageSize(Type element);

/// The type in which a target loads and stores `element`.
Type getMemoryType(Type element);

/// Converts between the memory type and the compute type of an element.
struct StorageCodec {
  /// Whether the target converts between float16 and float32 itself. If not,
  /// integer arithmetic gives the same bits.
  bool hasHalfConversions = false;

  Scalar decode(Scalar stored, Type element) const;
  /// Rounds to nearest, with ties to even.
  Scalar encode(Scalar value, Type element) const;
};

} // namespace lapidary

#endif // LAPIDARY_DIALECTS_NN_STORAGE_H
