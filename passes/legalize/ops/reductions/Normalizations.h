// The normalizations that are also steps of other ops.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_REDUCTIONS_NORMALIZATIONS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_REDUCTIONS_NORMALIZATIONS_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

Tensor softmax(Node &n, Tensor x, int64_t axis, bool logarithmic = false);

/// Normalizes over the axes from `axis` on. Gives the result, the mean and the
/// inverse of the standard deviation.
Results normalizeLayer(Node &n, Tensor x, int64_t axis, Tensor scale,
                       std::optional<Tensor> bias, const APFloat &epsilon);

/// Likewise, but about 0. Gives the result and the inverse of the root mean
/// square.
Results normalizeByRms(Node &n, Tensor x, int64_t axis, Tensor scale,
                       const APFloat &epsilon);

/// Normalizes each group of the channels, which are axis 1.
Tensor normalizeGroups(Node &n, Tensor given, int64_t groups, Tensor scale,
                       Tensor bias, const APFloat &epsilon);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_REDUCTIONS_NORMALIZATIONS_H
