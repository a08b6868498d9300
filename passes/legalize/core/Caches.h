// A cache is updated by a routine that writes only the new rows, into a copy of
// the past. That copy is left out where the two can share their memory.

#ifndef LAPIDARY_PASSES_LEGALIZE_CORE_CACHES_H
#define LAPIDARY_PASSES_LEGALIZE_CORE_CACHES_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// Whether `x` is an input, and so has memory that an output could share.
bool isInput(Tensor x);

/// The copy of `past`, with `length` rows along `axis`, whose `formula` loads
/// `past` first: see `nn::carriesAttrName`. `findRows` gives the first row that
/// the routine may write and the end of those, which only a state needs.
Tensor carryOver(Node &n, Tensor past, int64_t axis, const Expr &length,
                 function_ref<std::array<Expr, 2>()> findRows,
                 TensorBuilder::Formula formula);

/// The least or the greatest of the integers `x`, which the host reads once for
/// all the nodes that ask.
Expr readExtreme(Node &n, Tensor x, nn::Combiner extreme);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_CORE_CACHES_H
