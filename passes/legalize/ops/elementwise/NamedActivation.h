#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_NAMEDACTIVATION_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_NAMEDACTIVATION_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// An activation that an attribute names, with its parameters.
class NamedActivation {
public:
  /// Takes the parameters that the function has from the front of `alphas` and
  /// of `betas`. Where those run out, it has its operator's defaults.
  NamedActivation(const Node &n, StringRef name, ArrayRef<float> &alphas,
                  ArrayRef<float> &betas);

  Scalar operator()(Scalar x) const { return function(x, alpha, beta); }

  using Function = Scalar (*)(Scalar x, double alpha, double beta);

private:
  Function function;
  double alpha, beta;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_ELEMENTWISE_NAMEDACTIVATION_H
