#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_REDUCTIONS_REDUCTIONS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_REDUCTIONS_REDUCTIONS_H

#include "passes/legalize/ops/Axes.h"

namespace lapidary {

/// Reductions over some axes of one shape. Their results keep those axes, with
/// size 1, so that they broadcast back.
class Reduction {
public:
  Reduction(Node &n, ArrayRef<Expr> shape, const Axes &reduced);
  Reduction(Node &n, ArrayRef<Expr> shape, ArrayRef<int64_t> reduced)
      : Reduction(n, shape, Axes(n, Shape(reduced), std::ssize(shape))) {}

  /// Joins `formula`, which is given an index into the whole shape.
  Tensor reduce(nn::Combiner combiner, TensorBuilder::Formula formula) const;
  Tensor mean(TensorBuilder::Formula formula) const;
  /// A tensor of the results' shape.
  Tensor map(TensorBuilder::Formula formula) const {
    return n.map(kept, formula);
  }
  /// `result` without the reduced axes.
  Tensor dropAxes(Tensor result) const;
  /// Where an index into the whole shape falls in a result.
  Index project(Index index) const;

private:
  /// `reduce`, for axes that only the run knows.
  Tensor reduceInTurn(nn::Combiner combiner, Tensor values) const;

  Node &n;
  Axes axes;
  Shape whole, kept;
  /// The dimensions that may be reduced, and their sizes.
  SmallVector<size_t> dims;
  Shape extents;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_REDUCTIONS_REDUCTIONS_H
