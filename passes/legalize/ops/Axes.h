#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_AXES_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_AXES_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// A list of axes whose values may arrive at run time. Its length is
/// known, and with that the rank of every result.
///
/// Each question is answered by an `Expr` that selects among the dimensions.
/// For known axes the selection folds away, so one lowering serves both.
class Axes {
public:
  enum Repeats : uint8_t { AreErrors, LastCounts };

  /// `given` may count from the end. An axis that is out of range rejects the
  /// node, or fails the run. Of the methods, only `contains` and `spread` suit
  /// a list that may have repeats.
  Axes(Node &n, ArrayRef<Expr> given, int64_t rank,
       Repeats repeats = AreErrors);
  /// The first `count` axes.
  static Axes leading(Node &n, int64_t count, int64_t rank);

  int64_t size() const { return std::ssize(axes); }
  bool isKnown() const { return known; }
  /// Axis `k` alone.
  Axes operator[](int64_t k) const { return {n, axes[k], std::ssize(counts)}; }
  /// 1 if `dim` is among the axes, else 0.
  const Expr &contains(size_t dim) const { return counts[dim]; }
  /// `values`, one for each axis, put at their places in `otherwise`, which has
  /// one for each dimension.
  Shape spread(ArrayRef<Expr> values, ArrayRef<Expr> otherwise) const;
  /// `shape` with new `sizes` for the axes.
  Shape resize(ArrayRef<Expr> shape, ArrayRef<Expr> sizes) const;
  /// `shape` without the axes.
  Shape removeFrom(ArrayRef<Expr> shape) const;
  /// `shape` with a dimension of 1 inserted for each axis.
  Shape insertInto(ArrayRef<Expr> shape) const;
  /// For a single axis, `shape` as three sizes: of all that is before the axis,
  /// of the axis, and of all that is after it.
  Shape splitAround(ArrayRef<Expr> shape) const;

private:
  /// A size that depends on the axes, as a dimension of a result. Such sizes
  /// are multiplied together, so each gets a symbol.
  Expr dimension(const Expr &size) const {
    return known ? size : n.dimension(size, /*longestUnnamed=*/1);
  }
  /// Element `dim` of what `spread` gives.
  Expr pick(int64_t dim, ArrayRef<Expr> values, const Expr &otherwise) const;
  /// How many of the axes are below `dim`.
  Expr countBelow(size_t dim) const;

  Node &n;
  /// They count from the start.
  Shape axes;
  /// For each, 0 if it is named again later, else 1.
  Shape weights;
  /// For each dimension, 1 if it is named, else 0.
  Shape counts;
  bool known;
};

/// The axes that `given` names, each once, counting from the start.
SmallVector<int64_t> getDistinctAxes(const Node &n, ArrayRef<int64_t> given,
                                     int64_t rank);

/// The node's result, as `lower` gives it for the set of axes in `given`. That
/// may repeat an axis, and have a length that only the run knows. `lower` is
/// then called for each size that the set may have.
Results lowerForSetOfAxes(Node &n, Tensor given, int64_t rank,
                          function_ref<Tensor(const Axes &)> lower);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_AXES_H
