#ifndef LAPIDARY_PASSES_LEGALIZE_REDUCTIONS_H
#define LAPIDARY_PASSES_LEGALIZE_REDUCTIONS_H

#include "passes/legalize/Node.h"

namespace lapidary {

/// Reductions over some axes of one shape. Their results keep those axes, with
/// size 1, so that they broadcast back.
class Reduction {
public:
  Reduction(Node &n, ArrayRef<Expr> shape, ArrayRef<int64_t> reduced);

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
  Node &n;
  SmallVector<int64_t> axes;
  Shape kept, extents;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_REDUCTIONS_H
