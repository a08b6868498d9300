// Where two paths of the program meet, after a branch or at the top of a loop,
// one description must fit the values of both.

#ifndef LAPIDARY_PASSES_LEGALIZE_FLOW_JOIN_H
#define LAPIDARY_PASSES_LEGALIZE_FLOW_JOIN_H

#include "passes/legalize/core/Scope.h"

namespace lapidary {

/// Converts `x` of the scope `left` and `y` of `right` to the most specific
/// form that holds either, in which they differ only in their sizes. The paths
/// meet in the current scope. Returns whether `x` has changed.
bool unify(Node &n, Scope &left, Datum &x, Scope &right, Datum &y);

/// All sizes that describe `data`, in an order that depends only on its form.
Shape getSizes(ArrayRef<Datum> data);

/// All tensors of `data`, likewise.
SmallVector<Value> getTensors(ArrayRef<Datum> data);

/// Data of the same form as `data`, with other sizes. `makeTensor` is called
/// for each of the tensors in turn, with the type that it now has.
Data rebuild(ArrayRef<Datum> data, ArrayRef<Expr> sizes,
             function_ref<Value(Value old, Type type)> makeTensor);

/// The sizes that fit two lists: those in which the lists agree, and else a new
/// symbol for each distinct pair. So sizes that are equal on both paths are
/// still known to be equal.
struct Generalization {
  Generalization(Node &n, ArrayRef<Expr> first, ArrayRef<Expr> second);

  /// The values that make `sizes` equal to `instance`, if there are any.
  std::optional<Shape> match(ArrayRef<Expr> instance) const;

  Shape sizes;
  Shape symbols;
  /// For each of the sizes, which of the symbols it is, if any.
  SmallVector<std::optional<size_t>> places;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_FLOW_JOIN_H
