#ifndef LAPIDARY_PASSES_OPTIMIZE_VIEWS_H
#define LAPIDARY_PASSES_OPTIMIZE_VIEWS_H

#include "dialects/nn/NNOps.h"

namespace lapidary {

/// Has each load of `owner`, a map or a routine, read through the views and
/// reshapes behind it, as far as that takes no division.
void foldViewsInto(Operation *owner);

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_VIEWS_H
