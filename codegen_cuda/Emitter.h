#ifndef LAPIDARY_CODEGEN_CUDA_EMITTER_H
#define LAPIDARY_CODEGEN_CUDA_EMITTER_H

#include "codegen/FormulaEmitter.h"
#include "codegen_cuda/Gpu.h"
#include "dialects/exec/ScheduleOps.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace lapidary::cuda {

/// Values of one type in global or shared memory.
struct Array {
  Value base;
  Type type;
  /// Of the base, in bytes.
  int64_t alignment = vectorBytes;

  /// Of the value at `offset`, in bytes.
  int64_t getAlignment(const Expr &offset) const;
};

/// Emits a kernel's formula as the code of one thread. The lanes of a point are
/// neighbouring elements, which that thread loads and stores at once.
class Emitter : public FormulaEmitter {
public:
  /// Adds the `gpu.func` `name` to `module`, with the parameters that
  /// runtime/cuda/program.h gives it. `alignments` has the bytes to which each
  /// buffer is aligned.
  Emitter(exec::KernelOp kernel, const Gpu &gpu, int64_t threads,
          ArrayRef<int64_t> alignments, StringRef name,
          gpu::GPUModuleOp module);

  /// Has a block run for each index in `grid`, and returns that of this block.
  /// It comes before all other code.
  Index launch(ArrayRef<Expr> grid);
  void finish();

  /// Deals the indices in `[0, count)` out in turn to `workers` threads, of
  /// which this is number `worker`, and carries values along.
  Values deal(const Expr &count, int64_t workers, const Expr &worker,
              ValueRange initial,
              function_ref<Values(const Expr &, ValueRange)> body);
  void deal(const Expr &count, int64_t workers, const Expr &worker,
            function_ref<void(const Expr &)> body);

  /// Emits whatever is missing of the kernel's result, and stores it.
  void store(Point &point);
  /// What an earlier launch has left where `point` is to be stored.
  Value reload(const Point &point);
  /// What `load` reads, as it is in memory. It gives zeros if a guard fails, or
  /// one of `bounds`.
  Value fetch(nn::LoadOp load, Point &point, ArrayRef<Expr> bounds);
  /// Whether the GPU can copy the same to shared memory by itself.
  bool canCopy(nn::LoadOp load, Point &point);
  /// Starts such a copy.
  void startCopy(nn::LoadOp load, Point &point, ArrayRef<Expr> bounds,
                 Value target);
  /// Makes one group of the copies that have started since the last.
  void closeCopies();
  /// Waits for the copies of all groups but the latest `pending`, and then for
  /// the block.
  void awaitCopies(int64_t pending);

  Array allocateShared(Value scratch);
  /// Frees all shared memory for other uses. It must follow a barrier.
  void releaseShared() { sharedInUse = 0; }
  Value read(const Array &array, const Expr &offset, int64_t lanes = 1);
  void write(const Array &array, const Expr &offset, Value value);
  void barrier() { gpu::BarrierOp::create(*this); }
  /// The `value` of the thread whose number differs in the bits `mask`. The
  /// whole warp must take part.
  Scalar exchange(Scalar value, int64_t mask);

  const Gpu &gpu;
  Expr blocks;
  const int64_t threads;
  /// This thread's number in its block.
  Expr thread;

protected:
  Value loadStored(nn::LoadOp load, Point &point) override {
    return fetch(load, point, {});
  }
  /// This thread runs all of the loops.
  Value emitReduction(nn::ReduceOp reduce, Point &point) override;
  void reportFailure(Scalar failed) override;

private:
  Array getArray(Value buffer) const;
  /// Whether one access serves all lanes of `point`, under the same `guards`.
  bool isContiguous(const Expr &offset, ArrayRef<Expr> guards,
                    const Point &point);

  gpu::GPUFuncOp function;
  SmallVector<int64_t> alignments;
  /// All of the kernel's shared memory, once it has any.
  LLVM::GlobalOp shared;
  int64_t sharedInUse = 0;
};

} // namespace lapidary::cuda

#endif // LAPIDARY_CODEGEN_CUDA_EMITTER_H
