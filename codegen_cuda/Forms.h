// What a kernel is, seen from its extents and strides. Choosing a schedule and
// emitting one both start from these.

#ifndef LAPIDARY_CODEGEN_CUDA_FORMS_H
#define LAPIDARY_CODEGEN_CUDA_FORMS_H

#include "codegen_cuda/Axis.h"

namespace lapidary::cuda {

/// One side of a matrix product: a value of the formula, as a matrix.
struct Factor {
  Value value;
  Axis rows, depth;

  /// The load that is all of the value, if zeros are its only padding.
  nn::LoadOp getLoad() const;
  /// The type in which it is staged: as it lies in memory, if it is a load.
  Type getElementType() const;
  bool isDenseAlong(const Axis &axis) const;
};

/// A kernel's `dot` as a batch of matrix products. The kernel's last loop runs
/// along the rows of `rhs`, which are the columns of the result.
struct ProductForm {
  /// Fails if there is no `dot`, or if the last loop is not that of one factor.
  static std::optional<ProductForm> match(exec::KernelOp kernel);

  /// Batches, rows, columns and depth.
  Shape getLoops() const {
    return {batches.size(), lhs.rows.size(), rhs.rows.size(), lhs.depth.size()};
  }

  /// Whether only a run tells the number of rows, and each is work enough to
  /// matter.
  bool isWorthVersions() const;

  mutable nn::ReduceOp dot;
  Axis batches;
  Factor lhs, rhs;
};

/// An `attend` as two products: of `queries` and `keys`, and of the weights and
/// `values`.
struct AttentionForm {
  static std::optional<AttentionForm> match(exec::KernelOp kernel);

  /// The type in which the weights are staged.
  Type getWeightType() const;

  mutable nn::ReduceOp attend, dot;
  Axis batches;
  Factor queries, keys, values;
};

/// A kernel with loads that run along memory with `rows`, and jump with
/// `columns`, its last loop.
struct TransposeForm {
  static std::optional<TransposeForm> match(exec::KernelOp kernel);

  Shape getLoops() const {
    return {others.size(), rows.size(), columns.size()};
  }

  Axis others, rows, columns;
  SmallVector<nn::LoadOp> loads;
};

/// How many lanes make the widest access of `owner`, which is a kernel or a
/// reduction, a whole vector.
int64_t getLaneLimit(Operation *owner);

/// How many terms of `reduce` a thread can load at once.
int64_t countLanesInside(nn::ReduceOp reduce);

} // namespace lapidary::cuda

#endif // LAPIDARY_CODEGEN_CUDA_FORMS_H
