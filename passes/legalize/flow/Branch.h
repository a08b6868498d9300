#ifndef LAPIDARY_PASSES_LEGALIZE_FLOW_BRANCH_H
#define LAPIDARY_PASSES_LEGALIZE_FLOW_BRANCH_H

#include "passes/legalize/core/Failure.h"
#include "passes/legalize/core/Scope.h"

namespace lapidary {

/// The results of `then` if `condition` is 1, and of `otherwise` if it is 0.
///
/// A side that is known not to run is not built. One that is invalid becomes a
/// check that the run does not take it, and leaves the other in line.
Data buildBranch(Node &n, const Expr &condition, function_ref<Data()> then,
                 function_ref<Data()> otherwise);

/// The same within a lowering, for tensors that may differ in their sizes, but
/// not in rank. A callback may be called more than once, or not at all.
Results branch(Node &n, const Expr &condition, function_ref<Results()> then,
               function_ref<Results()> otherwise);

/// One side of a branch, as far as it could be built.
struct Side {
  Scope &scope;
  Data results{};
  std::optional<Failure> failure{};
};

// These three are for a branch whose condition follows from its sides.

/// Builds in a new scope, which has no effect until it is kept or joined.
Side buildSide(Node &n, function_ref<Data()> build);
/// Puts `side` in line and returns its results, or throws its failure.
Data keepSide(Node &n, Side &side);
/// The results of `yes` if `condition` is 1, and else those of `no`. Neither
/// may have failed.
Data joinSides(Node &n, const Expr &condition, Side &yes, Side &no);

/// Warns of each node of a subgraph in `function` that has become such a check.
void warnOfInvalidBranches(Operation *function);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_FLOW_BRANCH_H
