#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_DOUBLING_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_DOUBLING_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// How 1 is doubled until it reaches a size: what the passes of a merge sort or
/// of a fast Fourier transform are counted by.
struct Doubling {
  Doubling(Node &n, const Expr &size) : reached(1) {
    for (int64_t power = 1; power < maxSize; power *= 2) {
      steps += isLess(power, size);
      reached += isLess(power, size) * power;
    }
    for (Expr *sum : {&steps, &reached})
      if (!sum->getConstant())
        *sum = n.define(n.addSize(), *sum);
  }

  Expr steps;
  /// 2 to the power of `steps`.
  Expr reached;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_DOUBLING_H
