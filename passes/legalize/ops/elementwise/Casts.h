#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_CASTS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_CASTS_H

#include "dialects/nn/Scalar.h"

namespace lapidary {

/// The float `x` as `element`, or the nearest finite value of that type if `x`
/// is beyond them all.
Scalar saturate(Scalar x, Type element);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_CASTS_H
