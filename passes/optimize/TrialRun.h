#ifndef LAPIDARY_PASSES_OPTIMIZE_TRIALRUN_H
#define LAPIDARY_PASSES_OPTIMIZE_TRIALRUN_H

#include "dialects/nn/Sizes.h"

namespace lapidary {

/// The typical run, scaled to where a choice matters. Bands cost a small run
/// nothing, so they are judged by one that is large enough to need them.
class TrialRun {
public:
  /// The smallest run in which `size` reaches `goal`, or comes nearest to it.
  /// The symbols of `held` are as small as they can be.
  TrialRun(const nn::Sizes &sizes, const Expr &size, int64_t goal, Expr held);

  int64_t evaluate(const Expr &expr) const;
  int64_t countBytes(Value tensor) const;

private:
  const nn::Sizes *sizes;
  Expr held;
  double scale = 1;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_TRIALRUN_H
