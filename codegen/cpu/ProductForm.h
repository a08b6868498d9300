#ifndef LAPIDARY_CODEGEN_CPU_PRODUCTFORM_H
#define LAPIDARY_CODEGEN_CPU_PRODUCTFORM_H

#include "dialects/exec/ExecOps.h"
#include "dialects/nn/Codes.h"
#include "dialects/target/Target.h"

namespace lapidary::cpu {

/// How a row of the table computes the `dot` of integers within one of floats.
struct BlockUse {
  /// How many instructions one sum takes.
  int64_t countSteps() const { return product(steps).getOffset(); }

  mutable nn::ReduceOp dot;
  /// Its loops, but for the row's group.
  Shape steps;
  nn::StoredCode weights;
  /// Whether the weights are the row's `lhs`.
  bool swapsFactors;
};

/// How one row of the table computes a `dot`.
struct DotUse {
  /// Whether an instruction takes several rows, in vector registers.
  bool isMatrix() const { return row.getRows() > 1 && !isInUnit; }
  /// Whether the plain row takes columns that lie in pairs. `row` then has a
  /// depth and a group of 2.
  bool splitsPairs() const { return row.isPlain() && row.getGroup() > 1; }
  /// Whether a copy of the columns is made small pairs, as the row needs them.
  bool splitsExcess() const { return isPacked && !block && takesSmallPairs(); }
  /// A row for weights of 7 bits takes any that are `nn::smallPairsAttrName`.
  bool takesSmallPairs() const {
    return !row.isPlain() && row.getRhs().isInteger(7);
  }
  /// Whether a task goes over its columns before the tiles do.
  bool preparesColumns() const { return isPacked || checksColumns; }
  /// Whether it does not pay for fewer than `fewestPackedRows`.
  bool needsManyRows() const { return preparesColumns() || isInUnit; }
  /// Whether a tile's rows may go through scratch memory, as floats.
  bool widensRows() const;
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
  /// The other, unless the row is the plain one and splits no pairs.
  nn::LoadOp lhs;
  /// With this, a step is a whole block, and not one instruction.
  std::optional<BlockUse> block;
  /// Whether tiles take their columns from scratch memory: as matrices, as
  /// small pairs, or widened once for all rows.
  bool isPacked = false;
  /// Whether the row flushes, and the `dot` does not allow that.
  bool isGuarded = false;
  /// For such a row that takes vectors: the one that splits pairs, for tiles
  /// whose factors are too small.
  target::DotAttr fallback;
  /// Whether that may be so of the columns.
  bool checksColumns = false;
  /// Whether the row is a `MatrixUnit`'s.
  bool isInUnit = false;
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
  /// The kernel's indices but for the last, from those of each kind of loop.
  Index merge(ArrayRef<Expr> batch, ArrayRef<Expr> within) const;
  /// The bytes of one column that a step of `use` reads.
  int64_t getStepBytes(const DotUse &use) const;
  /// The same in scratch memory.
  int64_t getPackedBytes(const DotUse &use) const;
  /// The factor of `dot` that has the columns.
  Value getColumnFactor() const;
  /// Whether the columns are narrow weights: codes with a scale, or a matrix of
  /// 16-bit floats.
  bool widensColumns() const;

  mutable exec::KernelOp kernel;
  mutable nn::ReduceOp dot;
  /// The loads that vary with the column, and the one that reads the most.
  SmallVector<nn::LoadOp, 2> columnLoads;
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
