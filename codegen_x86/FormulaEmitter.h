#ifndef LAPIDARY_CODEGEN_X86_FORMULAEMITTER_H
#define LAPIDARY_CODEGEN_X86_FORMULAEMITTER_H

#include "codegen_x86/CodeBuilder.h"
#include "codegen_x86/Cpu.h"
#include "dialects/exec/ExecOps.h"
#include "dialects/nn/Storage.h"

namespace lapidary::x86 {

/// One vector's worth of a kernel's iterations.
struct Point {
  /// An index for each loop. One of them holds the lane index.
  Index index;
  int64_t lanes = 1;
  /// Which lanes count, or null if all do.
  Value mask;
  /// Guards that are known to hold here.
  Index assumed;
  /// The formula's values so far. One that is equal in all lanes is a scalar.
  DenseMap<Value, Value> values{};
};

using Points = SmallVector<Point, 0>;

/// Emits a kernel's formula at points, as vector code. Which points, and in
/// what loops, is up to a schedule.
class FormulaEmitter : public CodeBuilder {
public:
  /// `function` has the signature of `lapidary_kernel`, and an empty body.
  FormulaEmitter(exec::KernelOp kernel, const Cpu &cpu,
                 LLVM::LLVMFuncOp function);

  /// The point whose last index runs over `lanes` from `index.back()` on.
  Point spread(Point point, int64_t lanes);
  /// Like `spread`, but lanes at `limit` and past it do not count.
  Point spreadUpTo(Point point, int64_t lanes, const Expr &limit);

  /// A value of the formula, which is emitted if the point lacks it.
  Scalar get(Value value, Point &point);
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

  /// The guards of `load` at `point` that are not known to hold.
  Index getOpenGuards(nn::LoadOp load, const Point &point);
  /// The address of the element `offset` of a buffer of the kernel.
  Value getAddress(Value buffer, const Expr &offset);
  /// `value` in every lane of `point`.
  Scalar splat(Scalar value, const Point &point);

  /// How many independent chains of vector ops keep a core busy.
  static constexpr int64_t chains = 4;

  exec::KernelOp kernel;
  const Cpu &cpu;

private:
  void storeOne(Point &point);
  Value emit(Operation *op, Point &point);
  Value emitArithmetic(Operation *op, Point &point);
  Value emitLibraryCall(Operation *op, Point &point);
  Value emitCheck(nn::CheckIndexOp check, Point &point);
  Value emitLoad(nn::LoadOp load, Point &point);
  /// Loads `type` from the buffer, or gives zeros if a guard fails.
  Value loadOrZero(nn::LoadOp load, Type type, const Expr &offset,
                   ArrayRef<Expr> guards, const Point &point);
  Value loadLanes(Value buffer, const Expr &offset, const Point &point,
                  Value mask);
  Value read(Value address, Type type);
  /// `expr` in one lane of `point`.
  Expr atLane(const Expr &expr, const Point &point, int64_t lane);
  /// The step of `expr` from lane to lane, if it has one.
  std::optional<Expr> getLaneStride(const Expr &expr, const Point &point);

  LLVM::LLVMFuncOp function;
  StorageCodec codec;
  SmallVector<Value> buffers;
  /// Where a failed check of an index is noted.
  Value status;
};

} // namespace lapidary::x86

#endif // LAPIDARY_CODEGEN_X86_FORMULAEMITTER_H
