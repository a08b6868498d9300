#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_MOVEMENT_GENERATORS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_MOVEMENT_GENERATORS_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// A vector of the given sizes.
Tensor makeSizes(Node &n, ArrayRef<Expr> sizes);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_MOVEMENT_GENERATORS_H
