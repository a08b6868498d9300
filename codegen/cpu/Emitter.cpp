// Tasks and stores. Loads are in Loads.cpp, and reductions in Reductions.cpp.

#include "codegen/cpu/Emitter.h"
#include "dialects/nn/Formula.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace lapidary::cpu {

/// The arguments of `lapidary_kernel`.
enum KernelArgument : uint8_t { Buffers, Sizes, Part, Parts, OneStream };

Emitter::Emitter(exec::KernelOp kernel, const Cpu &cpu,
                 LLVM::LLVMFuncOp function)
    : FormulaEmitter(kernel, &function.front(), function.getArgument(Sizes),
                     {cpu.variant.getConvertsHalf()}),
      cpu(cpu), function(function) {
  for (int64_t i : llvm::seq<int64_t>(kernel.getBody()->getNumArguments()))
    buffers.push_back(LLVM::LoadOp::create(
        *this, getPointerType(),
        advance(function.getArgument(Buffers), getPointerType(), i)));
  // LLVM would not lift a load out of a branch, nor what follows from it.
  for (const Expr &symbol : nn::getSymbols(kernel))
    evaluate(symbol);
  status = allocateStack(getI32Type(), 1);
  LLVM::StoreOp::create(*this, Scalar::integer(*this, getI32Type(), 0), status);
}

Value Emitter::allocate(exec::ScratchOp scratch) {
  MemRefType type = scratch.getType();
  return allocateStack(type.getElementType(), type.getNumElements());
}

Index Emitter::getGuards(exec::ScheduleOp schedule) {
  Index guards(schedule.getGuards().value_or(ArrayRef<Expr>()));
  if (std::optional<bool> wanted = schedule.getOneStream()) {
    Expr actual = bind(function.getArgument(OneStream), 2);
    guards.push_back(*wanted ? actual - 1 : -actual);
  }
  return guards;
}

void Emitter::finish() {
  LLVM::ReturnOp::create(
      *this, LLVM::LoadOp::create(*this, getI32Type(), status).getResult());
}

std::pair<Expr, Expr> Emitter::takeShare(const Expr &count) {
  Scalar part(*this, function.getArgument(Part)),
      parts(*this, function.getArgument(Parts));
  auto boundary = [&](Scalar share) {
    return bind((evaluate(count) * share).apply<arith::DivUIOp>(parts),
                count + 1);
  };
  return {boundary(part), boundary(part + 1)};
}

void Emitter::forEachTask(ArrayRef<Expr> tasks,
                          function_ref<void(const Index &)> body) {
  Expr count = product(tasks);
  auto [begin, end] = takeShare(count);
  loop(begin, end, count, [&](const Expr &task) { body(split(task, tasks)); });
}

void Emitter::forEachTask(
    ArrayRef<Expr> tasks, const Expr &steps,
    function_ref<void(const Index &, const Expr &, const Expr &)> body) {
  if (steps == 1)
    return forEachTask(tasks, [&](const Index &task) { body(task, 0, 1); });
  Expr count = product(tasks), length = max(steps, 1);
  auto [begin, end] = takeShare(count * length);
  loop(floorDiv(begin, length), ceilDiv(end, length), count,
       [&](const Expr &task) {
         body(split(task, tasks),
              bind(evaluate(max(begin - task * length, 0)), length),
              bind(evaluate(min(end - task * length, length)), length + 1));
       });
}

Point Emitter::spreadUpTo(Point point, int64_t lanes, const Expr &limit) {
  if (!isAtMost(point.index.back() + lanes, limit, getExtents())) {
    // Narrow lanes make a mask in fewer instructions.
    Scalar left = evaluate(min(max(limit - point.index.back(), 0), lanes))
                      .to(getI32Type());
    point.mask = evaluate(getLaneIndex(lanes)).to(getI32Type()) < left;
  }
  return spread(point, lanes);
}

void Emitter::reportFailure(Scalar failed) {
  Scalar earlier(*this, LLVM::LoadOp::create(*this, getI32Type(), status));
  LLVM::StoreOp::create(*this, earlier | failed.to(getI32Type()), status);
}

Scalar Emitter::joinParts(nn::Combiner combiner, Scalar lhs, Scalar rhs) {
  bool isMax = combiner == nn::Combiner::Max;
  if (!lhs.isFloat() || (!isMax && combiner != nn::Combiner::Min))
    return combine(combiner, lhs, rhs);
  // The choice is one instruction. Setting all bits for a NaN keeps it so.
  Type bits = getIntegerType(lhs.getWidth());
  Scalar best = select(isMax ? rhs > lhs : rhs < lhs, rhs, lhs);
  return (best.bitsAs(bits) | isNan(rhs).castWith<arith::ExtSIOp>(bits))
      .bitsAs(lhs.getType());
}

void Emitter::interleave(Block &block, MutableArrayRef<Point> points) {
  for (Operation &op : block.without_terminator())
    for (Point &point : points)
      get(op.getResult(0), point);
}

void Emitter::packResults(MutableArrayRef<Point> points) {
  auto byte = kernel.getStore().getValue().getDefiningOp<arith::TruncIOp>();
  int64_t lanes = cpu.getLanes(getI32Type());
  if (!byte || !byte.getType().isInteger(8) ||
      !byte.getIn().getType().isInteger(32) || points.size() < 2 ||
      llvm::any_of(points,
                   [&](const Point &point) { return point.lanes != lanes; }))
    return;
  auto getWords = [&](size_t i) {
    Point &point = points[std::min(i, points.size() - 1)];
    return splat(get(byte.getIn(), point), point);
  };
  std::array<Scalar, chains> words = {getWords(0), getWords(1), getWords(2),
                                      getWords(3)};
  if (std::optional<Scalar> packed = cpu.backend.packBytes(words))
    for (auto [i, point] : llvm::enumerate(points))
      point.values[byte] = vector::ShuffleOp::create(
          *this, *packed, *packed,
          llvm::to_vector(llvm::seq<int64_t>(i * lanes, (i + 1) * lanes)));
}

void Emitter::store(MutableArrayRef<Point> points) {
  for (size_t first = 0; first < points.size(); first += chains) {
    MutableArrayRef<Point> group = points.drop_front(first).take_front(chains);
    interleave(*kernel.getBody(), group);
    packResults(group);
    for (Point &point : group)
      write(get(kernel.getStore().getValue(), point), point);
  }
}

void Emitter::write(Scalar result, const Point &point) {
  exec::StoreOp op = kernel.getStore();
  Type element = nn::getElementType(op.getBuffer());
  // A complex128 is aligned only as its parts are.
  unsigned alignment = std::min<int64_t>(getStorageSize(element), 8);
  Value value = splat(codec.encode(result, element), point);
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

Value Emitter::readBack(const Point &point) {
  exec::StoreOp op = kernel.getStore();
  Value zeros =
      splat(Scalar::constant(*this, op.getValue().getType(), 0), point);
  Expr offset = op.getOffset().at(point.index, getExtents());
  Value address = getAddress(op.getBuffer(), atLane(offset, point, 0));
  if (point.mask)
    return LLVM::MaskedLoadOp::create(*this, zeros.getType(), address,
                                      point.mask, zeros, /*alignment=*/1);
  return LLVM::LoadOp::create(*this, zeros.getType(), address, /*alignment=*/1);
}

void Emitter::prefetch(Value address, bool isNeededSoon) {
  LLVM::Prefetch::create(*this, address, /*rw=*/0,
                         /*hint=*/isNeededSoon ? 3 : 2, /*cache=*/1);
}

void Emitter::prefetchToWrite(Value address) {
  LLVM::Prefetch::create(*this, address, /*rw=*/1, /*hint=*/2, /*cache=*/1);
}

void Emitter::prefetchEpilogue(ArrayRef<Point> points) {
  auto fetch = [&](Value buffer, const Expr &offset) {
    // What is the same in each row or each column stays in the cache.
    size_t rank = kernel.getExtents().size();
    if (rank < 2 || offset.getStride(rank - 1) != 1 ||
        llvm::none_of(
            llvm::seq(rank - 1),
            [&](size_t loop) { return offset.usesLoop(loop); }))
      return;
    int64_t size = getStorageSize(nn::getElementType(buffer));
    for (const Point &point : points)
      if (Expr column = atLane(point.index.back(), point, 0);
          column.getOffset() * size % cpu.machine.getCacheLine() <
          point.lanes * size) {
        Value address = getAddress(
            buffer, atLane(offset.at(point.index, getExtents()), point, 0));
        if (buffer == kernel.getStore().getBuffer())
          prefetchToWrite(address);
        else
          prefetch(address);
      }
  };
  fetch(kernel.getStore().getBuffer(), kernel.getStore().getOffset());
  for (auto load : kernel.getOps<nn::LoadOp>())
    if (load.getVariables().empty())
      fetch(load.getSource(), load.getIndices()[0]);
}

} // namespace lapidary::cpu
