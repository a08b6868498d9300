#ifndef LAPIDARY_CODEGEN_CPU_ATTENTIONTASK_H
#define LAPIDARY_CODEGEN_CPU_ATTENTIONTASK_H

#include "codegen/cpu/AttentionForm.h"
#include "codegen/cpu/Emitter.h"

namespace lapidary::cpu {

/// Some neighbouring keys: a whole block, or the last of them.
struct KeyBlock {
  Expr first, count;
};

/// A block of an attention's rows, which goes through the keys a block at a
/// time. No score leaves its scratch memory.
///
/// Each row weighs its keys against a *reference* score, which is near its
/// highest so far, and scales its sums down when that rises. AttentionLoops.cpp
/// has that softmax, AttentionProducts.cpp the products on either side of it,
/// and AttentionMasks.cpp the proof that a block of keys changes nothing.
class AttentionTask {
public:
  AttentionTask(Emitter &e, exec::StageOp stage, const AttentionForm &form);
  /// Whether the blocks are whole tiles, and the scratch memory holds them.
  bool isConsistent();
  /// Emits all tasks.
  void emit();

private:
  using Values = CodeBuilder::Values;

  void start();
  void attendToAll();
  void attendTo(const KeyBlock &block);
  /// Turns the products of `row` at `place` into its weights.
  void weigh(const Expr &row, const KeyBlock &block, Value place);
  /// Adds the sums of a run of blocks to those of the runs before it.
  void endRun();
  void finish();

  /// The formula's scores of `row`, for `products`. Keys past the end have
  /// -infinity. The `unknown` values of the formula are taken as NaN.
  Values score(const Expr &row, const KeyBlock &block, ValueRange products,
               ArrayRef<Value> unknown = {});
  /// Whether a mask may hide a whole block of keys.
  bool mayHide();
  /// Whether `block` would give each row weights of exactly 0, and no NaN.
  Scalar isHidden(const KeyBlock &block);
  /// The largest magnitude of `factor` in `block`, or NaN if it has one.
  Scalar findLargest(Value factor, const KeyBlock &block);

  void copyQueries();
  void transposeKeys(const KeyBlock &block);
  /// Puts the products of a tile of rows, from `row` on, in `weights`.
  void multiplyKeys(const Expr &row, const KeyBlock &block);
  /// The same from the keys where they lie, in either order.
  void multiplyKeysInPlace(const Expr &row, const KeyBlock &block);
  void multiplyTransposedKeys(const Expr &row, const KeyBlock &block);
  void addValues(const Expr &row, const KeyBlock &block);
  /// Starts to fetch what `factor` reads for `key`, which need not exist.
  void prefetch(Value factor, const Expr &key);
  /// Many rows fetch the block after `block`: each a key and its value.
  void prefetchShare(const Expr &row, const KeyBlock &block);
  /// A few rows fetch the task's first keys, and then keep as far ahead.
  void prefetchStart();
  void prefetchAhead(Value factor, const Expr &key);
  /// Whether neighbouring keys, and not a key's elements, lie together.
  bool hasTransposedKeys() const;

  /// The kernel's point at column 0 of `row`, which counts within the task.
  Point locate(const Expr &row);
  /// The point within the `attend` that has a lane for each key of a block.
  Point spreadKeys(Point row, const KeyBlock &block, bool masked);
  /// Runs `body` with whether `block` is short.
  Values forEitherLength(const KeyBlock &block, ValueRange like,
                         function_ref<Values(bool)> body);
  /// A vector of the query of `row` or of `key`, from `first` on along the
  /// depth, or of its value along the columns. It has zeros past the end.
  Scalar getVector(Value factor, Point row, const Expr &key, int64_t first);

  Scalar read(Value memory, const Expr &offset, int64_t count);
  void write(Value memory, const Expr &offset, Value value);
  Scalar fill(double number, int64_t count);
  /// Whether any lane of `flags` is set.
  Scalar any(Scalar flags);
  /// A guard that holds if `flag`, a scalar, is set.
  Expr isSet(Scalar flag);

  Emitter &e;
  exec::StageOp stage;
  AttentionForm form;
  Type real;
  int64_t lanes, queryStride, sumStride;
  int64_t blockRows, tileRows, tileColumns, blockKeys, tileKeys, unroll;

  /// For each row: its query, its sums and those of the earlier runs, and its
  /// reference now and at the end of the last run.
  Value queries, sums, earlierSums, references;
  /// A block of keys, transposed, and a tile of rows' weights for them.
  Value keys, weights;

  // Of the task that is being emitted.
  Index batch;
  Expr firstRow, rowCount, firstKey, keyCount;
  /// Negative unless the keys are more than one run.
  Expr isLong;
  /// By which all weights are multiplied.
  Value damping;
};

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_ATTENTIONTASK_H
