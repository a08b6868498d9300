// The bytes of constants. Weights are `dense_resource` blobs, which the IR only
// names, so they can be mapped from a file and freed when they are dead.

#ifndef LAPIDARY_DIALECTS_NN_CONSTANTS_H
#define LAPIDARY_DIALECTS_NN_CONSTANTS_H

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinAttributes.h"

namespace lapidary {
using namespace mlir;

/// Uninitialised memory for a constant, aligned to a cache line.
AsmResourceBlob allocateBytes(int64_t size);

/// The elements of `constant` as they lie in memory. A resource's are not
/// copied, and last only as long as it keeps them.
AsmResourceBlob viewBytes(ElementsAttr constant);

/// Like `viewBytes`, but moves a resource's bytes out of the context, which
/// leaves `constant` unreadable.
AsmResourceBlob takeBytes(ElementsAttr constant);

/// The element at a row-major position, in its compute type.
TypedAttr getElement(ElementsAttr constant, int64_t position);

struct Magnitudes {
  /// Of those that are not 0; infinite if there is none.
  double least;
  /// NaN if any is.
  double largest;
};

/// The range of the elements, if they are floats of 16 bits or more.
std::optional<Magnitudes> findMagnitudes(ElementsAttr constant);

/// Whether they are such, and none is infinite or NaN.
bool holdsFiniteFloats(ElementsAttr constant);

/// How many elements are subnormal float32 numbers.
int64_t countSubnormals(ElementsAttr constant);

/// A weight is round if it is a multiple of this. Sums of such are often exact.
constexpr double roundWeight = 0x1p-8;

/// Whether over an eighth of a sample of `weights` are round, as in an integer
/// or a pruned filter.
bool hasManyRoundWeights(ElementsAttr weights);

} // namespace lapidary

#endif // LAPIDARY_DIALECTS_NN_CONSTANTS_H
