// Views of a tensor that many lowerings take.

#ifndef LAPIDARY_PASSES_LEGALIZE_CORE_VIEWS_H
#define LAPIDARY_PASSES_LEGALIZE_CORE_VIEWS_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// The `length` positions of `axis` from `start` on, which must all exist.
Tensor sliceAxis(Node &n, Tensor x, int64_t axis, const Expr &start,
                 const Expr &length);

/// The rows of the matrix `table`, the input `name`, that `locate` gives for
/// each index in `shape`. The run fails if there is no such row.
Tensor gatherRows(Node &n, Tensor table, StringRef name, ArrayRef<Expr> shape,
                  TensorBuilder::Formula locate);

/// The slices of `x` at `positions` along `axis`, which must all be in range.
Tensor take(Node &n, Tensor x, Tensor positions, int64_t axis = 0);

/// `x` with rank 3: all that is before `axis`, the axis, and all after it.
Tensor foldAround(Node &n, Tensor x, int64_t axis);

/// The elements of `tensor` as a vector of `element`.
Tensor flatten(Node &n, Value tensor, Type element);

/// Views of an image with its channels moved from axis 1 to the end, and back.
Tensor toChannelsLast(Node &n, Tensor x);
Tensor toChannelsFirst(Node &n, Tensor x);
/// Applies `compute`, which has channels on axis 1, to an image that may have
/// them last.
Tensor withChannelsFirst(Node &n, Tensor x, int64_t channelsLast,
                         function_ref<Tensor(Tensor)> compute);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_CORE_VIEWS_H
