// Sorting and searching, for the ops that are built on them.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_SORTING_ORDERING_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_SORTING_ORDERING_H

#include "dialects/nn/Routine.h"
#include "passes/legalize/core/Node.h"

namespace lapidary {

/// An integer that is ordered as `x` is. The two zeros are equal, and so are
/// all NaNs, which are above infinity, as in numpy's sort.
Scalar getSortKey(Scalar x);

/// Sorts each row of the integers `keys`, which are `[rows, length, words]`: an
/// item's first word counts most, and equal items keep their order. Gives the
/// indices of the first `count` items of each row, in O(length log count) time.
Tensor sortIndices(Node &n, Tensor keys, const Expr &count);
/// The indices that sort a vector of integers.
Tensor sortIndices(Node &n, Tensor keys);

/// The first position in `[begin, end)` for which `isBefore` is false, or
/// `end`. It must not hold for any later position.
Scalar findPartitionPoint(Routine &r, Scalar begin, Scalar end,
                          function_ref<Scalar(Scalar)> isBefore);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_SORTING_ORDERING_H
