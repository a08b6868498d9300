#ifndef LAPIDARY_CODEGEN_CPU_ATTENTIONTASK_H
#define LAPIDARY_CODEGEN_CPU_ATTENTIONTASK_H

#include "codegen/cpu/AttentionForm.h"
#include "codegen/cpu/Emitter.h"

namespace lapidary::cpu {

/// Some neighbouring keys: `width` of them, or the last few.
struct KeyBlock {
  Expr first, count;
  int64_t width;
};

/// A block of an attention's rows, which goes through the keys a block at a
/// time. No score leaves its scratch memory.
///
/// Each row weighs its keys against a *reference* score, which is near its
/// highest so far, and scales its sums down when that rises. A subclass has
/// that softmax and the products on either side of it. AttentionLoops.cpp has
/// the tasks, AttentionLoads.cpp their loads, and AttentionMasks.cpp the
/// proof that a block of keys changes nothing.
class AttentionTask {
public:
  virtual ~AttentionTask() = default;

protected:
  using Values = CodeBuilder::Values;

  /// A weight stays below this power of two, until it is damped.
  static constexpr int weightBits = 6;

  AttentionTask(Emitter &e, exec::StageOp stage, const AttentionForm &form);

  virtual void attendTo(const KeyBlock &block) = 0;
  virtual Scalar getReference(const Expr &row) = 0;
  /// At least the largest magnitude in the task's queries, or NaN.
  virtual Scalar boundQueries() = 0;

  bool isTiled() { return stage.getKind() == exec::StageKind::AttendTiles; }
  /// Whether the stage has the variant's vectors, and blocks of whole tiles.
  bool hasWholeTiles();
  /// Whether the scratch memory for `role` has `count` floats.
  bool holds(StringRef role, int64_t count);

  /// The rows of equal tasks: a multiple of `step`, and no more than `most`.
  Expr shareRows(const Expr &most, int64_t step);
  void forEachTask(const Expr &height, function_ref<void()> body);
  /// Attends to a range of the task's blocks of keys, but for hidden ones.
  void attendToBlocks(const Expr &begin, const Expr &end);
  /// Stores the results of `row`, whose weights add up to `total`.
  void finishRow(const Expr &row, Value sums, Scalar total);
  /// The `number`th run of `width` of the `count` keys from `first` on.
  KeyBlock getPiece(const Expr &first, const Expr &count, const Expr &number,
                    int64_t width);

  /// The formula's scores at `keys`, which has its products. Keys past the end
  /// have -infinity.
  Scalar score(Point &keys);
  /// The same for a block of either length, and for each of `products`. The
  /// `unknown` values of the formula are taken as NaN.
  Values score(const Expr &row, const KeyBlock &block, ValueRange products,
               ArrayRef<Value> unknown = {});
  /// By what to multiply sums of weights against `before`, to have them against
  /// `after`. Either may be infinite.
  static Scalar getScale(Scalar before, Scalar after);
  /// The largest magnitude in `count` runs of `width`, or NaN if they have one.
  /// `getPart` gives a vector of a run, from an element on.
  Scalar findLargest(const Expr &count, int64_t width,
                     function_ref<Scalar(const Expr &, int64_t)> getPart);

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
  /// Whether neighbouring keys, and not a key's elements, lie together.
  bool hasTransposedKeys() const;
  /// Copies such keys to `memory`, with the block's width for each element.
  void copyTransposedKeys(const KeyBlock &block, Value memory);
  /// The key `i` of `block`, or its last.
  Expr clampKey(const KeyBlock &block, const Expr &i);
  /// Starts to fetch what `factor` reads for `key`, which need not exist.
  void prefetch(Value factor, const Expr &key);

  /// Runs `step` for each index below `count`, `unroll` in an iteration.
  Values unrolled(const Expr &count, int64_t unroll, Values sums,
                  function_ref<Values(const Expr &, ValueRange)> step);
  /// Offsets count floats, which are also what is read unless `lane` is given.
  Scalar read(Value memory, const Expr &offset, int64_t count, Type lane = {});
  void write(Value memory, const Expr &offset, Value value);
  Scalar fill(double number, int64_t count);
  /// A vector whose lane `i` joins the lanes of `vectors[i]`.
  Scalar joinEach(Values vectors, function_ref<Scalar(Scalar, Scalar)> join);
  /// Whether any lane of `flags` is set.
  Scalar any(Scalar flags);
  /// A guard that holds if `flag`, a scalar, is set.
  Expr isSet(Scalar flag);

  Emitter &e;
  exec::StageOp stage;
  AttentionForm form;
  Type real;
  int64_t lanes;
  int64_t blockRows, tileRows, tileColumns, blockKeys, tileKeys, unroll;
  /// How many keys of a block are proved to be hidden at once.
  int64_t maskKeys;

  // Of the task that is being emitted.
  Index batch;
  Expr firstRow, rowCount, firstKey, keyCount;
  /// By which all weights are multiplied.
  Value damping;

private:
  /// Whether a mask may hide a whole block of keys.
  bool mayHide();
  /// Whether `block` would give each row weights of exactly 0, and no NaN.
  Scalar isHidden(const KeyBlock &block);
  Scalar isPieceHidden(const KeyBlock &block);
  /// The largest magnitude in the keys or the values of `block`, or NaN.
  Scalar findLargest(Value factor, const KeyBlock &block);
};

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_ATTENTIONTASK_H
