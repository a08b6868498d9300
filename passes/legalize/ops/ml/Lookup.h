#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_ML_LOOKUP_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_ML_LOOKUP_H

#include "passes/legalize/ops/ml/Parameters.h"

namespace lapidary {

/// For each integer or string of `x`, the position of the last of `keys` that
/// equals it, or else the number of keys.
Tensor lookUp(Node &n, Tensor x, ArrayRef<int64_t> keys);

/// The elements of the vector `table` at `positions`, which must be in range.
Tensor readAt(Node &n, Tensor table, Tensor positions);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_ML_LOOKUP_H
