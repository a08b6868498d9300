#ifndef LAPIDARY_CODEGEN_CPU_FLOATATTENTION_H
#define LAPIDARY_CODEGEN_CPU_FLOATATTENTION_H

#include "codegen/cpu/AttentionTask.h"

namespace lapidary::cpu {

/// An attention by the plain multiply-add. FloatAttention.cpp has its softmax,
/// and FloatAttentionProducts.cpp its products.
class FloatAttention final : AttentionTask {
public:
  FloatAttention(Emitter &e, exec::StageOp stage, const AttentionForm &form);
  /// Emits all tasks, or returns false if the stage does not suit them.
  bool emit();

private:
  bool isConsistent();
  Scalar getReference(const Expr &row) override;
  Scalar boundQueries() override;

  void start();
  void attendToAll();
  void attendTo(const KeyBlock &block) override;
  /// Turns the products of `row` at `place` into its weights.
  void weigh(const Expr &row, const KeyBlock &block, Value place);
  /// Adds the sums of a run of blocks to those of the runs before it.
  void endRun();
  /// Whether the sums of all rows are finite.
  Scalar isFinite();
  void finish();

  void copyQueries();
  void transposeKeys(const KeyBlock &block);
  /// Puts the products of a tile of rows, from `row` on, in `weights`.
  void multiplyKeys(const Expr &row, const KeyBlock &block);
  /// The same from the keys where they lie, in either order.
  void multiplyKeysInPlace(const Expr &row, const KeyBlock &block);
  void multiplyTransposedKeys(const Expr &row, const KeyBlock &block);
  void addValues(const Expr &row, const KeyBlock &block);
  /// Many rows fetch the block after `block`: each a key and its value.
  void prefetchShare(const Expr &row, const KeyBlock &block);
  /// A few rows fetch the task's first keys, and then keep as far ahead.
  void prefetchStart();
  void prefetchAhead(Value factor, const Expr &key);

  int64_t queryStride, sumStride;
  /// For each row: its query, its sums and those of the earlier runs, and its
  /// reference now and at the end of the last run.
  Value queries, sums, earlierSums, references;
  /// A block of keys, transposed, and a tile of rows' weights for them.
  Value keys, weights;
  /// Negative unless the keys are more than one run.
  Expr isLong;
  /// The power of two by which the weights and the sums are too large.
  Value lift;
};

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_FLOATATTENTION_H
