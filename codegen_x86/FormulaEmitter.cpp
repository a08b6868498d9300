// Arithmetic, tasks and stores. Loads are in Loads.cpp.

#include "codegen_x86/FormulaEmitter.h"

#include "codegen_x86/Reductions.h"

#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace lapidary::x86 {

/// The arguments of `lapidary_kernel`.
enum KernelArgument : uint8_t { Buffers, Sizes, Part, Parts };

FormulaEmitter::FormulaEmitter(exec::KernelOp kernel, const Cpu &cpu,
                               LLVM::LLVMFuncOp function)
    : CodeBuilder(kernel.getLoc(), &function.front(),
                  function.getArgument(Sizes)),
      kernel(kernel), cpu(cpu), function(function), codec{cpu.encoding >= 3} {
  for (int64_t i : llvm::seq<int64_t>(kernel.getBody()->getNumArguments()))
    buffers.push_back(LLVM::LoadOp::create(
        *this, getPointerType(),
        advance(function.getArgument(Buffers), getPointerType(), i)));
  status = allocateStack(getI32Type(), 1);
  LLVM::StoreOp::create(*this, Scalar::integer(*this, getI32Type(), 0), status);
}

void FormulaEmitter::finish() {
  LLVM::ReturnOp::create(
      *this, LLVM::LoadOp::create(*this, getI32Type(), status).getResult());
}

void FormulaEmitter::forEachTask(ArrayRef<Expr> tasks,
                                 function_ref<void(const Index &)> body) {
  Expr count = product(tasks);
  Scalar part(*this, function.getArgument(Part)),
      parts(*this, function.getArgument(Parts));
  auto boundary = [&](Scalar share) {
    return bind((evaluate(count) * share).apply<arith::DivUIOp>(parts),
                count + 1);
  };
  Expr begin = boundary(part), end = boundary(part + 1);
  loop(begin, end, count, [&](const Expr &task) {
    Index index = delinearize(task, tasks, getExtents());
    for (auto [i, extent] : llvm::zip_equal(index, tasks))
      if (!i.getConstant())
        i = bind(evaluate(i), extent);
    body(index);
  });
}

Point FormulaEmitter::spread(Point point, int64_t lanes) {
  point.lanes = lanes;
  point.index.back() += getLaneIndex(lanes);
  return point;
}

Point FormulaEmitter::spreadUpTo(Point point, int64_t lanes,
                                 const Expr &limit) {
  if (!isAtMost(point.index.back() + lanes, limit, getExtents())) {
    // Narrow lanes make a mask in fewer instructions.
    Scalar left = evaluate(min(max(limit - point.index.back(), 0), lanes))
                      .to(getI32Type());
    point.mask = evaluate(getLaneIndex(lanes)).to(getI32Type()) < left;
  }
  return spread(std::move(point), lanes);
}

Scalar FormulaEmitter::splat(Scalar value, const Point &point) {
  return value.spreadLike(evaluate(getLaneIndex(point.lanes)));
}

Scalar FormulaEmitter::get(Value value, Point &point) {
  Value known = point.values.lookup(value);
  if (!known) {
    Operation *op = value.getDefiningOp();
    Location outer = getLoc();
    setLoc(op->getLoc());
    known = emit(op, point);
    setLoc(outer);
    point.values[value] = known;
  }
  return {*this, known};
}

Value FormulaEmitter::emit(Operation *op, Point &point) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](nn::LoadOp load) { return emitLoad(load, point); })
      .Case([&](nn::CheckIndexOp check) { return emitCheck(check, point); })
      .Case([&](nn::IndexOp index) {
        return evaluate(index.getValue().at(point.index, getExtents()));
      })
      .Case([&](nn::RoundOp round) {
        Type storage = round.getStorage();
        return codec.decode(codec.encode(get(round.getValue(), point), storage),
                            storage);
      })
      .Case([&](nn::ReduceOp reduce) {
        return emitReduction(*this, reduce, point);
      })
      .Case<math::CosOp, math::ErfOp, math::ExpOp, math::LogOp, math::PowFOp,
            math::SinOp, math::TanhOp>(
          [&](Operation *) { return emitLibraryCall(op, point); })
      .Default([&](Operation *) { return emitArithmetic(op, point); });
}

Value FormulaEmitter::emitArithmetic(Operation *op, Point &point) {
  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    operands.push_back(get(operand, point));
  Operation *copy = op->clone();
  if (llvm::any_of(ValueRange(operands).getTypes(),
                   llvm::IsaPred<VectorType>)) {
    for (Value &operand : operands)
      operand = splat({*this, operand}, point);
    copy->getResult(0).setType(
        VectorType::get(point.lanes, op->getResult(0).getType()));
  }
  copy->setOperands(operands);
  return insert(copy)->getResult(0);
}

/// Calls the C library's function on doubles, for each lane.
Value FormulaEmitter::emitLibraryCall(Operation *op, Point &point) {
  assert(op->getResult(0).getType().isF64() && "nn-expand-math has not run");
  StringRef name = isa<math::PowFOp>(op) ? "pow" : op->getName().stripDialect();
  FailureOr<LLVM::LLVMFuncOp> callee = LLVM::lookupOrCreateFn(
      *this, function->getParentOp(), name,
      llvm::to_vector(op->getOperandTypes()), getF64Type());
  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    operands.push_back(get(operand, point));
  if (llvm::none_of(ValueRange(operands).getTypes(), llvm::IsaPred<VectorType>))
    return LLVM::CallOp::create(*this, *callee, operands).getResult();

  SmallVector<Value> results;
  for (int64_t lane : llvm::seq(point.lanes)) {
    auto arguments = llvm::map_to_vector(operands, [&](Value operand) -> Value {
      return vector::ExtractOp::create(
          *this, splat({*this, operand}, point).getValue(), lane);
    });
    results.push_back(
        LLVM::CallOp::create(*this, *callee, arguments).getResult());
  }
  return vector::FromElementsOp::create(
      *this, VectorType::get(point.lanes, getF64Type()), results);
}

Value FormulaEmitter::emitCheck(nn::CheckIndexOp check, Point &point) {
  Scalar index = get(check.getIndex(), point);
  Scalar bad = (index < 0) | (index >= evaluate(check.getSize()));
  Scalar counted = point.mask ? bad & bad.with(point.mask) : bad;
  if (isa<VectorType>(counted.getValue().getType()))
    counted = counted.with(vector::ReductionOp::create(
        *this, vector::CombiningKind::OR, counted.getValue()));
  Scalar earlier(*this, LLVM::LoadOp::create(*this, getI32Type(), status));
  LLVM::StoreOp::create(*this, earlier | counted.to(getI32Type()), status);
  return select(bad, index.like(0), index);
}

void FormulaEmitter::interleave(Block &block, MutableArrayRef<Point> points) {
  for (Operation &op : block.without_terminator())
    for (Point &point : points)
      get(op.getResult(0), point);
}

void FormulaEmitter::store(MutableArrayRef<Point> points) {
  for (size_t first = 0; first < points.size(); first += chains) {
    MutableArrayRef<Point> group = points.drop_front(first).take_front(chains);
    interleave(*kernel.getBody(), group);
    for (Point &point : group)
      storeOne(point);
  }
}

void FormulaEmitter::storeOne(Point &point) {
  exec::StoreOp op = kernel.getStore();
  Type element = nn::getElementType(op.getBuffer());
  auto alignment = static_cast<unsigned>(getStorageSize(element));
  Value value = splat(codec.encode(get(op.getValue(), point), element), point);
  Expr offset = op.getOffset().at(point.index, getExtents());
  if (point.lanes > 1 && getLaneStride(offset, point) != 1) {
    Value mask = point.mask
                     ? point.mask
                     : splat(Scalar::integer(*this, getI1Type(), 1), point);
    LLVM::masked_scatter::create(
        *this, value, getAddress(op.getBuffer(), offset), mask, alignment);
    return;
  }
  Value address = getAddress(op.getBuffer(), atLane(offset, point, 0));
  if (point.mask)
    LLVM::MaskedStoreOp::create(*this, value, address, point.mask, alignment);
  else
    LLVM::StoreOp::create(*this, value, address, alignment);
}

} // namespace lapidary::x86
