#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_MOVEMENT_SLICES_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_MOVEMENT_SLICES_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// The result of Concat. `axis` may count from the end.
Tensor concatenate(Node &n, SmallVector<Tensor> parts, int64_t axis);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_MOVEMENT_SLICES_H
