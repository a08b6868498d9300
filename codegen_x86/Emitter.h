#ifndef LAPIDARY_CODEGEN_X86_EMITTER_H
#define LAPIDARY_CODEGEN_X86_EMITTER_H

#include "codegen/FormulaEmitter.h"
#include "codegen_x86/Cpu.h"

namespace lapidary::x86 {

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
  /// Runs this share's part of the indices of `tasks`.
  void forEachTask(ArrayRef<Expr> tasks,
                   function_ref<void(const Index &)> body);
  /// Returns the kernel's status.
  void finish();

  /// How many independent chains of vector ops keep a core busy.
  static constexpr int64_t chains = 4;

  const Cpu &cpu;

protected:
  Value loadStored(nn::LoadOp load, Point &point) override;
  /// If `point` is a scalar, the lanes go along the innermost loop instead.
  Value emitReduction(nn::ReduceOp reduce, Point &point) override;
  void reportFailure(Scalar failed) override;

private:
  void storeOne(Point &point);
  /// Loads `type` from the buffer, or gives zeros if a guard fails.
  Value loadOrZero(nn::LoadOp load, Type type, const Expr &offset,
                   ArrayRef<Expr> guards, const Point &point);
  Value loadLanes(Value buffer, const Expr &offset, const Point &point,
                  Value mask);
  Value read(Value address, Type type);

  LLVM::LLVMFuncOp function;
  /// Where a failed check of an index is noted.
  Value status;
};

} // namespace lapidary::x86

#endif // LAPIDARY_CODEGEN_X86_EMITTER_H
