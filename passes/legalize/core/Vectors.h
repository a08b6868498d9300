// Vectors whose elements a lowering lists.

#ifndef LAPIDARY_PASSES_LEGALIZE_CORE_VECTORS_H
#define LAPIDARY_PASSES_LEGALIZE_CORE_VECTORS_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// A vector of the given sizes.
Tensor makeSizes(Node &n, ArrayRef<Expr> sizes);

/// A vector of weights. `element` has 32 or 64 bits, and is int64 by default.
Tensor makeTable(Node &n, ArrayRef<int64_t> values, Type element = {});
Tensor makeTable(Node &n, ArrayRef<double> values, Type element);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_CORE_VECTORS_H
