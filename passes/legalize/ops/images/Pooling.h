#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_IMAGES_POOLING_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_IMAGES_POOLING_H

#include "passes/legalize/ops/images/Window.h"

namespace lapidary {

/// The first result of MaxPool.
Tensor maxPool(Node &n, Tensor x, ArrayRef<int64_t> kernel,
               const WindowAttributes &given);

/// The result of AveragePool.
Tensor averagePool(Node &n, Tensor x, ArrayRef<int64_t> kernel,
                   const WindowAttributes &given, bool countsPadding);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_IMAGES_POOLING_H
