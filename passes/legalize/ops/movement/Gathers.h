#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_MOVEMENT_GATHERS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_MOVEMENT_GATHERS_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// The result of Gather, stored as `element`, for data of the shape `source`.
/// `read` gives its elements, so that only those gathered are computed.
Tensor gather(Node &n, ArrayRef<Expr> source, Type element, Tensor indices,
              int64_t axis, TensorBuilder::Formula read);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_MOVEMENT_GATHERS_H
