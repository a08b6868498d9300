#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_REDUCTIONS_SCANS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_REDUCTIONS_SCANS_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// Running sums or products.
struct Scan {
  nn::Combiner combiner = nn::Combiner::Add;
  /// Whether an element is left out of its own result.
  bool exclusive = false;
  bool reverse = false;
  /// Whether the elements and the results are the logarithms of what is summed.
  bool logarithmic = false;

  /// Runs along axis 1 of `x`, which has rank 3. The result is not rounded.
  Tensor operator()(Node &n, Tensor x) const;
};

/// For each element of a vector, the sum of those up to and including it.
Tensor prefixSums(Node &n, Tensor x);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_REDUCTIONS_SCANS_H
