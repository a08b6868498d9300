// Sorting and searching, for the ops that are built on them.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_SORTING_ORDERING_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_SORTING_ORDERING_H

#include "dialects/nn/Routine.h"
#include "passes/legalize/core/Node.h"

namespace lapidary {

/// An integer that is ordered as `x` is. The two zeros are equal, and so are
/// all NaNs, which are above infinity, as in numpy's sort.
Scalar getSortKey(Scalar x);

/// The greatest value of the type of the key `like`.
Scalar getGreatestKey(Scalar like);
/// The matrix `keys`, with each row filled up by that to the shape `row`.
Tensor fillUpKeys(Node &n, Tensor keys, ArrayRef<Expr> row);

/// Up to this length, to compare all pairs in vectors is the fastest sort.
constexpr int64_t longestCountedRun = 64;

/// The indices that sort each row of the integers `keys`, which are `[rows,
/// length, words]`. An item's first word counts most, and equal items keep
/// their order.
Tensor sortRows(Node &n, Tensor keys);
/// The first `count` of those, for keys of `[rows, length]`.
Tensor findLeast(Node &n, Tensor keys, const Expr &count);
/// The indices that sort a vector of integers.
Tensor sortIndices(Node &n, Tensor keys);

/// The first position in `[begin, end)` for which `isBefore` is false, or
/// `end`. It must not hold for any later position.
Scalar findPartitionPoint(Routine &r, Scalar begin, Scalar end,
                          function_ref<Scalar(Scalar)> isBefore);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_SORTING_ORDERING_H
