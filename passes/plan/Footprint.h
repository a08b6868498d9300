#ifndef LAPIDARY_PASSES_PLAN_FOOTPRINT_H
#define LAPIDARY_PASSES_PLAN_FOOTPRINT_H

#include "dialects/nn/Expr.h"

#include "llvm/ADT/SmallBitVector.h"

namespace lapidary {

/// A load or a write, within its loops.
struct Access {
  Index indices;
  Shape extents;
  /// The loops on which the indices' variables depend.
  llvm::SmallBitVector loopsOfVariables;
  /// How many values the variables take in each step of those loops.
  Expr repeats;
};

/// The loops among `extents` that `expr` names.
llvm::SmallBitVector findLoops(const Expr &expr, ArrayRef<Expr> extents);

/// The steps of the `loops` among `extents`.
Expr countSteps(const llvm::SmallBitVector &loops, ArrayRef<Expr> extents);

/// How many elements of a tensor of `shape` the `accesses` touch, at most.
Expr countTouched(ArrayRef<Expr> shape, ArrayRef<Access> accesses);

} // namespace lapidary

#endif // LAPIDARY_PASSES_PLAN_FOOTPRINT_H
