// A language model often looks its embeddings up in the weights of its last
// product. The product reads them all, so they lie as it wants, and the gathers
// follow them there. Else both forms would be stored.

#ifndef LAPIDARY_PASSES_OPTIMIZE_TIEDWEIGHTS_H
#define LAPIDARY_PASSES_OPTIMIZE_TIEDWEIGHTS_H

#include "passes/optimize/Rereading.h"

namespace lapidary {

/// Has the gathers of `original`, a constant, get their elements by `read` from
/// `copy`, which is a map of that alone.
void redirectGathers(Value original, Value copy, ArrayRef<Expr> shape,
                     Reader read);

/// The same where `load` reads each element of a constant once, over `loops`,
/// and `panels` has that element at `packed`.
void redirectGathersToPanels(nn::LoadOp load, SmallVector<unsigned> loops,
                             Value panels, ArrayRef<Expr> packed);

/// The same for each table that an exporter has stored again, transposed.
void redirectGathersToTransposes(Operation *function);

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_TIEDWEIGHTS_H
