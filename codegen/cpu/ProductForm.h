#ifndef LAPIDARY_CODEGEN_CPU_PRODUCTFORM_H
#define LAPIDARY_CODEGEN_CPU_PRODUCTFORM_H

#include "dialects/exec/ExecOps.h"
#include "dialects/target/Target.h"

namespace lapidary::cpu {

/// How one row of the table computes a `dot`.
struct DotUse {
  /// Whether an instruction takes several rows, and so its columns from scratch
  /// memory.
  bool isMatrix() const { return row.getRows() > 1; }
  /// How many iterations of the `dot` are one step, in the innermost of
  /// `steps`.
  int64_t getStride() const { return row.getDepth() / row.getGroup(); }
  /// The index in the `dot` at which the step `taps` starts. Missing taps are
  /// 0.
  Index locate(ArrayRef<Expr> taps) const;

  target::DotAttr row;
  /// The loops of the `dot`, with one instruction for each sum in a step.
  Shape steps;
  /// The factor that has the columns, or its first load.
  nn::LoadOp rhs;
  /// The other, unless the row is the plain one.
  nn::LoadOp lhs;
};

/// A kernel seen as a batch of matrix products: a `dot` of a broadcast element
/// and a vector of columns.
///
/// The loops that the column operand does not use are the rows, and are run as
/// one. So a tile of a convolution may span several lines of its image, and
/// fills on a map 7 pixels wide as on any other.
struct ProductForm {
  /// Fails unless a row of `variant` can compute it.
  static std::optional<ProductForm> match(exec::KernelOp kernel,
                                          target::VariantAttr variant);

  /// Whether `loop` of the kernel, which is not its last, is a batch.
  bool isBatch(unsigned loop) const;
  /// The bytes of one column that a step of `use` reads.
  int64_t getStepBytes(const DotUse &use) const;

  mutable exec::KernelOp kernel;
  mutable nn::ReduceOp dot;
  mutable nn::LoadOp columnOperand;
  Shape batches, rows;
  Expr columns;
  /// The rows that fit, from the fastest on.
  SmallVector<DotUse, 2> uses;
};

/// The distance between the elements that `load` reads in neighbouring lanes of
/// an aligned vector along `column`, if that is always the same.
std::optional<Expr> getVectorStride(nn::LoadOp load, unsigned column,
                                    int64_t lanes);

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_PRODUCTFORM_H
