// The activations that other ops apply to their results.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_ACTIVATIONS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_ACTIVATIONS_H

#include "dialects/nn/Scalar.h"

namespace lapidary {

Scalar sigmoid(Scalar x);
Scalar hardSigmoid(Scalar x, double alpha, double beta);
Scalar hardSwish(Scalar x);
Scalar leakyRelu(Scalar x, double alpha);
Scalar softplus(Scalar x);
Scalar softsign(Scalar x);
Scalar thresholdedRelu(Scalar x, double alpha);
Scalar elu(Scalar x, double alpha);
Scalar gelu(Scalar x);
/// GELU's approximation by a hyperbolic tangent.
Scalar tanhGelu(Scalar x);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_ACTIVATIONS_H
