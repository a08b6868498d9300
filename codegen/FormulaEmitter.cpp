#include "codegen/FormulaEmitter.h"

#include "codegen/LongDivision.h"
#include "dialects/nn/Formula.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace lapidary {

static bool hasLanes(ValueRange values) {
  return llvm::any_of(values.getTypes(), llvm::IsaPred<VectorType>);
}

FormulaEmitter::FormulaEmitter(exec::KernelOp kernel, Block *body, Value sizes,
                               StorageCodec codec)
    : CodeBuilder(kernel.getLoc(), body, sizes), kernel(kernel), codec(codec) {}

Point FormulaEmitter::spread(Point point, int64_t lanes, size_t loop) {
  point.lanes = lanes;
  if (lanes > 1)
    point.index[loop] += getLaneIndex(lanes);
  return point;
}

Scalar FormulaEmitter::splat(Scalar value, const Point &point) {
  return value.spreadLike(evaluate(getLaneIndex(point.lanes)));
}

Value FormulaEmitter::forEachLane(const Point &point,
                                  function_ref<Value(int64_t)> make) {
  auto lanes = llvm::map_to_vector(llvm::seq(point.lanes), make);
  if (point.lanes == 1)
    return lanes.front();
  return vector::FromElementsOp::create(
      *this, VectorType::get(point.lanes, lanes.front().getType()), lanes);
}

Value FormulaEmitter::getLane(Value value, int64_t lane) {
  return hasLanes(value) ? vector::ExtractOp::create(*this, value, lane)
                         : value;
}

Expr FormulaEmitter::atLane(const Expr &expr, const Point &point,
                            int64_t lane) {
  Expr laneIndex = getLaneIndex(point.lanes);
  return expr.substitute(
      [&](const Atom &atom) -> std::optional<Expr> {
        if (Expr(atom) == laneIndex)
          return lane;
        if (atom.isSymbol() || !hasLanes(getVariable(atom.id)))
          return std::nullopt;
        return bind(getLane(getVariable(atom.id), lane), maxSize);
      },
      Shape(getExtents()));
}

std::optional<Expr> FormulaEmitter::getLaneStride(const Expr &expr,
                                                  const Point &point) {
  if (expr.contains([&](const Atom &atom) {
        return atom.kind == Atom::Loop && hasLanes(getVariable(atom.id)) &&
               Expr(atom) != getLaneIndex(point.lanes);
      }))
    return std::nullopt;
  Expr laneIndex = getLaneIndex(point.lanes);
  return point.lanes == 1 ? Expr(0) : expr.getStride(laneIndex.getAtom()->id);
}

Value FormulaEmitter::getAddress(Value buffer, const Expr &offset) {
  return advance(buffers[cast<BlockArgument>(buffer).getArgNumber()],
                 getMemoryType(nn::getElementType(buffer)), offset);
}

Index FormulaEmitter::getOpenGuards(nn::LoadOp load, const Point &point) {
  Index open;
  for (const Expr &guard : load.getGuards())
    if (Expr here = guard.at(point.index, getExtents());
        !isAtMost(0, here, getExtents()) &&
        llvm::none_of(point.assumed, [&](const Expr &known) {
          return isAtMost(known, here, getExtents());
        }))
      open.push_back(here);
  return open;
}

Expr FormulaEmitter::getOffset(const Expr &offset, ValueRange operands,
                               Point &point) {
  Index variables;
  for (Value variable : operands)
    variables.push_back(bind(get(variable, point), maxSize));
  return offset.substitute(
      [&](const Atom &atom) -> std::optional<Expr> {
        if (atom.isSymbol())
          return std::nullopt;
        return (atom.kind == Atom::Loop ? point.index : variables)[atom.id];
      },
      getExtents());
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

void FormulaEmitter::getCaptured(nn::ReduceOp reduce, Point &point) {
  visitUsedValuesDefinedAbove(reduce.getRegion(), reduce.getRegion(),
                              [&](OpOperand *use) {
                                if (!isa<BlockArgument>(use->get()))
                                  get(use->get(), point);
                              });
}

Scalar FormulaEmitter::getIdentity(nn::ReduceOp reduce) {
  return {*this, arith::ConstantOp::create(
                     *this, lapidary::getIdentity(reduce.getCombiner(),
                                                  reduce.getType()))};
}

Scalar FormulaEmitter::accumulate(nn::ReduceOp reduce, Point &inner,
                                  Value sum) {
  Scalar first = get(reduce.getYielded()[0], inner), earlier(*this, sum);
  if (reduce.isDot())
    return mulAdd(first, get(reduce.getYielded()[1], inner), earlier);
  return joinParts(reduce.getCombiner(), earlier, first);
}

Scalar FormulaEmitter::joinLanes(nn::Combiner combiner, Value sums) {
  auto type = dyn_cast<VectorType>(sums.getType());
  for (int64_t half = type ? type.getNumElements() / 2 : 0; half > 0;
       half /= 2) {
    auto part = [&](int64_t start) {
      return Scalar(*this,
                    vector::ShuffleOp::create(
                        *this, sums, sums,
                        llvm::to_vector(llvm::seq(start, start + half))));
    };
    sums = joinParts(combiner, part(0), part(half));
  }
  return {*this, getLane(sums, 0)};
}

/// The earlier condition under which alone the result of `op` is used, or null.
static Value findSelector(Operation *op) {
  if (!op->hasOneUse())
    return {};
  auto choice = dyn_cast<arith::SelectOp>(*op->user_begin());
  if (!choice || choice.getTrueValue() != op->getResult(0))
    return {};
  Operation *test = choice.getCondition().getDefiningOp();
  return test && test->getBlock() == op->getBlock() && test->isBeforeInBlock(op)
             ? choice.getCondition()
             : nullptr;
}

Value FormulaEmitter::emit(Operation *op, Point &point) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](nn::LoadOp load) { return emitLoad(load, point); })
      .Case([&](nn::ReadOp read) { return emitRead(read, point); })
      .Case([&](nn::CheckIndexOp check) { return emitCheck(check, point); })
      .Case([&](nn::IndexOp index) {
        return evaluate(index.getValue().at(point.index, getExtents()));
      })
      .Case([&](nn::RoundOp round) {
        Type storage = round.getStorage();
        return codec.decode(codec.encode(get(round.getValue(), point), storage),
                            storage);
      })
      .Case([&](nn::ReduceOp reduce) { return emitReduction(reduce, point); })
      .Case([&](arith::AddFOp sum) { return emitSum(sum, point); })
      .Case([&](arith::RemFOp remainder) {
        Scalar x = get(remainder.getLhs(), point);
        return emitRemainder(x, get(remainder.getRhs(), point));
      })
      .Case<math::SinOp, math::CosOp, math::TanOp>([&](Operation *) {
        Scalar x = get(op->getOperand(0), point);
        Value condition = findSelector(op);
        return emitCircular(op, x,
                            condition ? get(condition, point)
                                      : Scalar::integer(*this, getI1Type(), 1));
      })
      .Default([&](Operation *) { return emitArithmetic(op, point); });
}

Value FormulaEmitter::emitArithmetic(Operation *op, Point &point) {
  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    operands.push_back(get(operand, point));
  Operation *copy = op->clone();
  if (hasLanes(operands)) {
    for (Value &operand : operands)
      operand = splat({*this, operand}, point);
    copy->getResult(0).setType(
        VectorType::get(point.lanes, op->getResult(0).getType()));
  }
  copy->setOperands(operands);
  return insert(copy)->getResult(0);
}

/// A `mulAdd` becomes one op. As two, it would lose its FMA where the factors
/// are constants or leave a loop, and the result would change with that.
Value FormulaEmitter::emitSum(arith::AddFOp sum, Point &point) {
  constexpr auto contract = arith::FastMathFlags::contract;
  auto product = sum.getLhs().getDefiningOp<arith::MulFOp>();
  if (!product || product.getFastmath() != contract ||
      sum.getFastmath() != contract)
    return emitArithmetic(sum, point);
  SmallVector<Value> operands;
  for (Value operand : {product.getLhs(), product.getRhs(), sum.getRhs()})
    operands.push_back(get(operand, point));
  if (hasLanes(operands))
    for (Value &operand : operands)
      operand = splat({*this, operand}, point);
  return LLVM::FMulAddOp::create(*this, operands[0], operands[1], operands[2]);
}

Value FormulaEmitter::emitCheck(nn::CheckIndexOp check, Point &point) {
  Scalar index = get(check.getIndex(), point);
  Scalar bad = (index < 0) | (index >= evaluate(check.getSize()));
  Scalar counted = point.mask ? bad & bad.with(point.mask) : bad;
  reportFailure(holdsInAnyLane(counted));
  return select(bad, index.like(0), index);
}

Value FormulaEmitter::emitLoad(nn::LoadOp load, Point &point) {
  Index guards = getOpenGuards(load, point);
  if (llvm::any_of(guards, [&](const Expr &guard) {
        return isAtMost(guard, -1, getExtents());
      }))
    return get(load.getPadding(), point);
  Scalar value = codec.decode({*this, loadStored(load, point)},
                              nn::getElementType(load.getSource()));
  if (guards.empty() || padsWithZeros(load))
    return value;
  return select(holdsInLanes(guards, point), value,
                get(load.getPadding(), point));
}

Value FormulaEmitter::emitRead(nn::ReadOp read, Point &point) {
  Type element = nn::getElementType(read.getBuffer());
  Type type = getMemoryType(element);
  if (point.lanes > 1)
    type = VectorType::get(point.lanes, type);
  Value stored = LLVM::LoadOp::create(*this, type, locate(read, point),
                                      /*alignment=*/point.lanes == 1 ? 0 : 1);
  return codec.decode({*this, stored}, element);
}

bool padsWithZeros(nn::LoadOp load) {
  Value padding = load.getPadding();
  return !padding || matchPattern(padding, m_PosZeroFloat()) ||
         matchPattern(padding, m_Zero());
}

int64_t countGathers(nn::ReduceOp reduce, unsigned loop) {
  return llvm::count_if(nn::collect<nn::LoadOp>(reduce), [&](nn::LoadOp load) {
    std::optional<Expr> stride = load.getIndices()[0].getStride(loop);
    return stride != 0 && stride != 1;
  });
}

SmallVector<Value> findRowValues(exec::KernelOp kernel) {
  unsigned column = kernel.getExtents().size() - 1;
  SmallVector<Value> values;
  for (Operation &op : kernel.getBody()->without_terminator())
    if (!isa<arith::ConstantOp>(op) &&
        !nn::getLoopsUsed(op.getResult(0)).test(column))
      values.push_back(op.getResult(0));
  return values;
}

} // namespace lapidary
