#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_MOVEMENT_SCATTERS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_MOVEMENT_SCATTERS_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// Writes `updates`, which are `[outer, count, inner]`, at positions from the
/// data. The result is as if they were written one by one, in order.
///
/// Updates can only meet if they have the same outer and inner index, so those
/// tell tasks apart. So do chunks of consecutive updates, where the positions
/// of each are all below those of the next, as those of an assignment to a
/// slice are.
struct Scatter {
  /// Where each update goes along the scattered axis, which it must not leave.
  /// The last size may be 1.
  Tensor positions;
  Tensor updates;
  /// An element's new value, from its old one and the update.
  std::function<Scalar(Scalar, Scalar)> merge = [](Scalar, Scalar update) {
    return update;
  };
  Expr chunkSize = 64;

  /// `data` is `[outer, size, inner]`.
  Tensor into(Node &n, Tensor data) const;
  /// `locate` gives the index in `data` for one in `[outer, size, inner]`.
  Tensor into(Node &n, Tensor data,
              function_ref<Index(const Index &)> locate) const;
  /// Likewise into zeros, with `size` of them along the scattered axis.
  Tensor intoZeros(Node &n, const Expr &size) const;
};

/// A scatter of all the elements of `updates`, in one line.
Scatter scatterFlat(Node &n, Tensor positions, Tensor updates);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_MOVEMENT_SCATTERS_H
