#ifndef LAPIDARY_PASSES_OPTIMIZE_VIEWS_H
#define LAPIDARY_PASSES_OPTIMIZE_VIEWS_H

#include "dialects/nn/NNOps.h"

namespace lapidary {

/// Has each load of `owner`, a map or a routine, read through the views and
/// reshapes behind it, as far as that takes no division.
void foldViewsInto(Operation *owner);

/// Whether `load` reads all of its source, in the order of the elements of
/// `map`.
bool readsInOrder(nn::MapOp map, nn::LoadOp load);

/// Folds the views that `map` reads. If it then copies a tensor in order, it is
/// replaced by a reshape. Returns what stands for it.
Value foldViews(nn::MapOp map);

/// The value of `map`, as a view of a copy that has its dimensions in `order`.
Value permuteLoops(nn::MapOp map, ArrayRef<int64_t> order);

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_VIEWS_H
