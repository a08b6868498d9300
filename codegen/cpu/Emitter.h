#ifndef LAPIDARY_CODEGEN_CPU_EMITTER_H
#define LAPIDARY_CODEGEN_CPU_EMITTER_H

#include "codegen/FormulaEmitter.h"
#include "codegen/cpu/Schedules.h"

namespace lapidary::cpu {

/// Emits a kernel's formula as vector code, with masks for the ends of rows.
class Emitter : public FormulaEmitter {
public:
  /// `function` has the signature of `lapidary_kernel`, and an empty body.
  Emitter(exec::KernelOp kernel, const Cpu &cpu, LLVM::LLVMFuncOp function);

  /// Like `spread`, but lanes at `limit` and past it do not count.
  Point spreadUpTo(Point point, int64_t lanes, const Expr &limit);

  /// Emits what is missing of the ops of `block`, one op at a time for several
  /// points. A CPU overlaps long chains only if they lie interleaved.
  void interleave(Block &block, MutableArrayRef<Point> points);
  /// Emits whatever is missing of the kernel's results, and stores them.
  void store(MutableArrayRef<Point> points);
  /// Puts `result` where the kernel's result at `point` goes.
  void write(Scalar result, const Point &point);
  /// What `write` has put at `point`, whose lanes must be neighbours there.
  Value readBack(const Point &point);
  /// Starts to bring a line into the level 2 cache, or the first if it is
  /// needed soon. Any address will do.
  void prefetch(Value address, bool isNeededSoon = false);
  /// The same for a line to write, which it takes from any other core's cache.
  void prefetchToWrite(Value address);
  /// Starts to fetch the lines of the result at `points`, and those that the
  /// formula reads for it outside its reductions.
  void prefetchEpilogue(ArrayRef<Point> points);
  /// Reads `type` from the first byte that `load` names at `point`, whose
  /// innermost loop that is not unrolled away is `last`.
  Value loadBytes(nn::LoadOp load, Type type, Point &point, unsigned last);
  /// What must not be negative for `schedule` to run.
  Index getGuards(exec::ScheduleOp schedule);
  /// The address of a schedule's scratch memory.
  Value allocate(exec::ScratchOp scratch);
  /// Runs this share's part of the indices of `tasks`.
  void forEachTask(ArrayRef<Expr> tasks,
                   function_ref<void(const Index &)> body);
  /// The same for tasks of so many `steps`, between which a share may end.
  /// `body` gets the range of those that are this share's.
  void forEachTask(
      ArrayRef<Expr> tasks, const Expr &steps,
      function_ref<void(const Index &, const Expr &, const Expr &)> body);
  Scalar joinParts(nn::Combiner combiner, Scalar lhs, Scalar rhs) override;
  /// Returns the kernel's status.
  void finish();

  const Cpu &cpu;

protected:
  Value loadStored(nn::LoadOp load, Point &point) override;
  Scalar holdsInLanes(ArrayRef<Expr> guards, const Point &point) override;
  /// If `point` is a scalar, the lanes go along the innermost loop instead.
  Value emitReduction(nn::ReduceOp reduce, Point &point) override;
  void reportFailure(Scalar failed) override;

private:
  /// Where the results at `points` are bytes, narrows them together if the
  /// target gains from that.
  void packResults(MutableArrayRef<Point> points);
  /// This share's range of the numbers below `count`.
  std::pair<Expr, Expr> takeShare(const Expr &count);
  /// Loads `type` from the buffer, or gives zeros if a guard fails. `last` is
  /// the innermost loop that is not unrolled away.
  Value loadOrZero(nn::LoadOp load, Type type, const Expr &offset,
                   ArrayRef<Expr> guards, const Point &point, unsigned last);
  /// Loads a few runs of neighbours, and shuffles them. Gives null unless those
  /// hold all lanes.
  Value loadPieces(nn::LoadOp load, const Expr &offset, ArrayRef<Expr> guards,
                   const Point &point);
  /// Loads a whole vector in the runs in which the lanes prove to be
  /// neighbours, and else what `otherwise` does.
  Value loadIfDense(Value buffer, const Expr &offset, const Point &point,
                    function_ref<Value()> otherwise);
  Value loadLanes(Value buffer, const Expr &offset, const Point &point,
                  Value mask);
  /// Loads the neighbours from `address` on, and zeros where the `guards` or
  /// the mask of `point` fail.
  Value loadMasked(Value address, VectorType type, ArrayRef<Expr> guards,
                   const Point &point);
  /// The lanes of `point` for which the `guards` hold, or null for all.
  Value getMask(ArrayRef<Expr> guards, const Point &point);
  Value read(Value address, Type type);

  LLVM::LLVMFuncOp function;
  /// Where a failed check of an index is noted.
  Value status;
};

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_EMITTER_H
