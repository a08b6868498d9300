#ifndef LAPIDARY_CODEGEN_FORMULAEMITTER_H
#define LAPIDARY_CODEGEN_FORMULAEMITTER_H

#include "codegen/CodeBuilder.h"
#include "dialects/exec/ExecOps.h"
#include "dialects/nn/Storage.h"

namespace lapidary {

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

/// Emits a kernel's formula at points. Which points, and in what loops, is up
/// to a schedule. All arithmetic goes through here, so that it is the same on
/// every target; a back end adds how to reach memory and how to reduce.
class FormulaEmitter : public CodeBuilder {
public:
  virtual ~FormulaEmitter() = default;

  /// The point whose index `loop` runs over `lanes` from its value on.
  Point spread(Point point, int64_t lanes, size_t loop);
  /// The same for the last index.
  Point spread(const Point &point, int64_t lanes) {
    return spread(point, lanes, point.index.size() - 1);
  }

  /// A value of the formula, which is emitted if the point lacks it.
  Scalar get(Value value, Point &point);
  /// Emits the values that the body of `reduce` takes from outside it.
  void getCaptured(nn::ReduceOp reduce, Point &point);
  /// Joins the value of the body of `reduce` at `inner` to `sum`.
  Scalar accumulate(nn::ReduceOp reduce, Point &inner, Value sum);
  /// Joins two partial results of a reduction.
  virtual Scalar joinParts(nn::Combiner combiner, Scalar lhs, Scalar rhs) {
    return combine(combiner, lhs, rhs);
  }
  /// Joins the lanes of `sums`, by halves.
  Scalar joinLanes(nn::Combiner combiner, Value sums);
  Scalar getIdentity(nn::ReduceOp reduce);

  /// The guards of `load` at `point` that are not known to hold.
  Index getOpenGuards(nn::LoadOp load, const Point &point);
  /// Where in its buffer a load, a read or a write is at `point`.
  template <typename OpT> Expr getOffset(OpT access, Point &point) {
    return getOffset(access.getIndices()[0], access.getVariables(), point);
  }
  Expr getOffset(const Expr &offset, ValueRange operands, Point &point);
  /// The address at which a read or a write finds the first lane's element.
  template <typename OpT> Value locate(OpT access, Point &point) {
    if (Value variable = point.values.lookup(access.getBuffer()))
      return variable;
    Expr offset = getOffset(access, point);
    return getAddress(access.getBuffer(),
                      point.lanes == 1 ? offset : atLane(offset, point, 0));
  }
  /// The address of the element `offset` of a buffer of the kernel.
  Value getAddress(Value buffer, const Expr &offset);
  /// `value` in every lane of `point`.
  Scalar splat(Scalar value, const Point &point);
  /// A vector of what `make` gives for each lane of `point`.
  Value forEachLane(const Point &point, function_ref<Value(int64_t)> make);
  /// One lane of `value`, which may be a scalar for all.
  Value getLane(Value value, int64_t lane);
  /// `expr` in one lane of `point`.
  Expr atLane(const Expr &expr, const Point &point, int64_t lane);
  /// The step of `expr` from lane to lane, if it has one.
  std::optional<Expr> getLaneStride(const Expr &expr, const Point &point);

  exec::KernelOp kernel;
  StorageCodec codec;

protected:
  FormulaEmitter(exec::KernelOp kernel, Block *body, Value sizes,
                 StorageCodec codec);

  /// The elements as they are in memory, with zeros where a guard fails.
  virtual Value loadStored(nn::LoadOp load, Point &point) = 0;
  virtual Scalar holdsInLanes(ArrayRef<Expr> guards, const Point &point) {
    return holds(guards);
  }
  virtual Value emitReduction(nn::ReduceOp reduce, Point &point) = 0;
  /// Fails the run if `failed`, a scalar, is true.
  virtual void reportFailure(Scalar failed) = 0;

  /// The address of each of the kernel's buffers.
  SmallVector<Value> buffers;

private:
  Value emit(Operation *op, Point &point);
  Value emitArithmetic(Operation *op, Point &point);
  Value emitSum(arith::AddFOp sum, Point &point);
  Value emitCheck(nn::CheckIndexOp check, Point &point);
  Value emitLoad(nn::LoadOp load, Point &point);
  /// The lanes, if there are any, must read neighbouring elements.
  Value emitRead(nn::ReadOp read, Point &point);
};

/// Whether `load` gives zeros where it reads nothing, or always reads.
bool padsWithZeros(nn::LoadOp load);

/// How many loads of `reduce` would have to gather, were the lanes along
/// `loop`.
int64_t countGathers(nn::ReduceOp reduce, unsigned loop);

/// The values of the formula that are equal along a row, but for its constants.
SmallVector<Value> findRowValues(exec::KernelOp kernel);

} // namespace lapidary

#endif // LAPIDARY_CODEGEN_FORMULAEMITTER_H
