// What other lowerings need of the texts of strings. A string is an int64 that
// is equal for equal texts, so moving and matching strings needs none of this.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_CALLS_STRINGS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_CALLS_STRINGS_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// The numbers or bools `x` as strings.
Tensor formatNumbers(Node &n, Tensor x);

/// The numbers that the strings `x` spell, in a type from which a cast to
/// `element` is right: float32, float64, int64 or uint64. A text that is no
/// number fails the run.
Tensor parseNumbers(Node &n, Tensor x, Type element);

/// For each of the strings `x`, an int64 that compares with the others as its
/// text does, byte by byte.
Tensor rankStrings(Node &n, Tensor x);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_CALLS_STRINGS_H
