#ifndef LAPIDARY_CODEGEN_CUDA_AXIS_H
#define LAPIDARY_CODEGEN_CUDA_AXIS_H

#include "codegen/FormulaEmitter.h"

namespace lapidary::cuda {

/// Some loops of a kernel, counted through as one. The rows of a convolution
/// are an axis of its pixels, and its depth an axis of its taps and channels.
struct Axis {
  /// Outermost first.
  SmallVector<unsigned> loops;
  Shape extents;

  /// All loops of the kernel itself.
  static Axis of(exec::KernelOp kernel);
  static Axis of(nn::ReduceOp reduce);
  /// Moves the loops that `predicate` holds for to a new axis.
  Axis take(function_ref<bool(unsigned)> predicate);
  /// Moves the innermost loop, if there is one, to a new axis.
  Axis takeLast();

  Expr size() const { return product(extents); }
  /// The most lanes, up to `limit`, that cut the innermost loop evenly.
  int64_t getLanes(int64_t limit) const;
  Expr countVectors(int64_t lanes) const;
  /// Whether `offset` steps by 1 along the innermost loop.
  bool isDenseIn(const Expr &offset) const;
  /// The step of `offset` along the whole axis, if it has one.
  std::optional<Expr> getStride(const Expr &offset) const;

  /// `point`, moved along the axis to vector number `position`.
  Point place(FormulaEmitter &e, Point point, const Expr &position,
              int64_t lanes = 1) const;
  /// The same, but the last vector stands in for those past the end.
  Point placeWithin(FormulaEmitter &e, const Point &point, const Expr &position,
                    int64_t lanes = 1) const;
};

} // namespace lapidary::cuda

#endif // LAPIDARY_CODEGEN_CUDA_AXIS_H
