#ifndef LAPIDARY_PASSES_LEGALIZE_FLOW_LOOP_H
#define LAPIDARY_PASSES_LEGALIZE_FLOW_LOOP_H

#include "passes/legalize/core/Datum.h"

namespace lapidary {

/// What one step of a loop gives.
struct StepResults {
  /// The next carried values, and then the tensors to stack.
  Data results;
  /// Whether another step may follow: 0 or 1.
  Expr proceeds = 1;
  /// The types that the model declares for the results, if it does. They tell
  /// the sizes of an empty stack, where only a step could compute those.
  ArrayRef<Attribute> declared{};
};

using StepBuilder =
    function_ref<StepResults(const Expr &iteration, ArrayRef<Datum> carried)>;

/// Runs at most `limit` steps, or none unless `starts` is 1. Returns the last
/// carried values, and then each further result of all steps, stacked along a
/// new first axis. A loop with no limit is rejected if no step can end it.
///
/// The step is first built for the forms and sizes of `initial`, and then again
/// for more general ones, until it gives back what it takes. So only the sizes
/// that really change become symbols.
Data buildLoop(Node &n, const std::optional<Expr> &limit, const Expr &starts,
               ArrayRef<Datum> initial, StepBuilder buildStep);

/// Runs `step` `count` times within a lowering. It returns the next value of
/// each carried tensor, and then any further tensors. The results are as those
/// of `buildLoop`, and `step` is likewise called more than once.
Results
repeat(Node &n, const Expr &count, ArrayRef<Tensor> initial,
       function_ref<Results(const Expr &iteration, ArrayRef<Tensor> carried)>
           step);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_FLOW_LOOP_H
