#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_SORTING_SELECTIONS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_SORTING_SELECTIONS_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// The row-major positions of the elements of `mask` that are true, in order.
/// The host reads how many there are.
Tensor findTrue(Node &n, Tensor mask);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_SORTING_SELECTIONS_H
