// How `FormulaEmitter` loads: one element for all lanes, a whole vector, or an
// element for each lane, as the offset's stride across the lanes allows.

#include "codegen_x86/FormulaEmitter.h"
#include "dialects/nn/Formula.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

namespace lapidary::x86 {

/// The size of the block of zeros that a load reads in place of its padding.
constexpr int64_t zeroBytes = 1 << 16;

static Value getZeros(FormulaEmitter &e, Operation *module) {
  constexpr StringLiteral name = "zeros";
  if (!SymbolTable::lookupSymbolIn(module, name)) {
    auto b = ImplicitLocOpBuilder::atBlockBegin(e.getLoc(),
                                                &module->getRegion(0).front());
    Type type = LLVM::LLVMArrayType::get(b.getI8Type(), zeroBytes);
    // Never written, but as a variable it takes no room in the file.
    auto global = LLVM::GlobalOp::create(b, type, /*isConstant=*/false,
                                         LLVM::Linkage::Internal, name,
                                         Attribute(), /*alignment=*/64);
    b.createBlock(&global.getInitializerRegion());
    LLVM::ReturnOp::create(b, LLVM::ZeroOp::create(b, type).getResult());
  }
  return LLVM::AddressOfOp::create(e, e.getPointerType(), name);
}

Value FormulaEmitter::getAddress(Value buffer, const Expr &offset) {
  return advance(buffers[cast<BlockArgument>(buffer).getArgNumber()],
                 getMemoryType(nn::getElementType(buffer)), offset);
}

Expr FormulaEmitter::atLane(const Expr &expr, const Point &point,
                            int64_t lane) {
  Expr laneIndex = getLaneIndex(point.lanes);
  return expr.substitute(
      [&](const Atom &atom) {
        return Expr(atom) == laneIndex ? std::optional<Expr>(lane)
                                       : std::nullopt;
      },
      getExtents());
}

std::optional<Expr> FormulaEmitter::getLaneStride(const Expr &expr,
                                                  const Point &point) {
  Expr laneIndex = getLaneIndex(point.lanes);
  return point.lanes == 1 ? Expr(0) : expr.getStride(laneIndex.getAtom()->id);
}

Index FormulaEmitter::getOpenGuards(nn::LoadOp load, const Point &point) {
  Index open;
  for (const Expr &guard : load.getGuards())
    if (Expr here = guard.at(point.index, getExtents());
        !isAtMost(0, here, getExtents()) &&
        !llvm::is_contained(point.assumed, here))
      open.push_back(here);
  return open;
}

Value FormulaEmitter::read(Value address, Type type) {
  // A vector may start at any element. No kernel writes an element that it
  // reads.
  auto load = LLVM::LoadOp::create(*this, type, address, /*alignment=*/1);
  load.setInvariant(true);
  return load;
}

Value FormulaEmitter::loadOrZero(nn::LoadOp load, Type type, const Expr &offset,
                                 ArrayRef<Expr> guards, const Point &point) {
  Value buffer = load.getSource();
  if (guards.empty())
    return read(getAddress(buffer, offset), type);

  // The part of the offset that the innermost loop adds is kept out of the
  // choice of pointer, so that the choice leaves the loop.
  Type element = getMemoryType(nn::getElementType(buffer));
  Expr inner;
  unsigned last = point.index.size() - 1;
  if (std::optional<Expr> stride = load.getIndices()[0].getStride(last);
      stride && llvm::none_of(load.getGuards(), [&](const Expr &guard) {
        return guard.usesLoop(last);
      })) {
    inner = atLane(*stride * point.index[last], point, 0);
    int64_t room = zeroBytes / getStorageSize(element) - point.lanes;
    if (!isAtMost(0, inner, getExtents()) ||
        !isAtMost(inner, room, getExtents()))
      inner = 0;
  }
  Value valid = holds(guards);
  Value real = getAddress(buffer, offset - inner);
  Value base = arith::SelectOp::create(
      *this, valid, real, getZeros(*this, function->getParentOp()));
  return read(advance(base, element, inner), type);
}

Value FormulaEmitter::loadLanes(Value buffer, const Expr &offset,
                                const Point &point, Value mask) {
  Type element = getMemoryType(nn::getElementType(buffer));
  auto type = VectorType::get(point.lanes, element);
  Value zeros = splat(Scalar::integer(*this, element, 0), point);
  Value addresses = getAddress(buffer, offset);
  if (!isa<VectorType>(addresses.getType()))
    addresses =
        LLVM::GEPOp::create(*this, type.clone(getPointerType()), element,
                            addresses, splat(number(0), point).getValue());
  if (!mask)
    mask = splat(Scalar::integer(*this, getI1Type(), 1), point);
  return LLVM::masked_gather::create(*this, type, addresses, mask, zeros,
                                     /*alignment=*/1);
}

Value FormulaEmitter::emitLoad(nn::LoadOp load, Point &point) {
  Index guards = getOpenGuards(load, point);
  if (llvm::any_of(guards, [&](const Expr &guard) {
        return isAtMost(guard, -1, getExtents());
      }))
    return get(load.getPadding(), point);

  bool gathers = false;
  Index variables;
  for (Value variable : load.getVariables()) {
    Value value = get(variable, point);
    gathers |= isa<VectorType>(value.getType());
    variables.push_back(bind(value, maxSize));
  }
  Expr offset = load.getIndices()[0].substitute(
      [&](const Atom &atom) -> std::optional<Expr> {
        if (atom.isSymbol())
          return std::nullopt;
        return (atom.kind == Atom::Loop ? point.index : variables)[atom.id];
      },
      getExtents());

  Value buffer = load.getSource();
  Type element = nn::getElementType(buffer), scalar = getMemoryType(element);
  auto vector = VectorType::get(point.lanes, scalar);
  std::optional<Expr> stride =
      gathers ? std::nullopt : getLaneStride(offset, point);
  bool guardsVary = llvm::any_of(guards, [&](const Expr &guard) {
    return getLaneStride(guard, point) != 0;
  });
  // Lanes that share an element may all be masked, and the element past the
  // end.
  if (stride == 0 && point.mask &&
      llvm::any_of(llvm::seq(point.index.size()), [&](size_t loop) {
        return nn::usesLoop(load, loop) &&
               getLaneStride(point.index[loop], point) != 0;
      }))
    stride = std::nullopt;
  bool allLanes = !point.mask && !guardsVary;

  Value stored;
  if ((stride == 0 && !guardsVary) || (stride == 1 && allLanes)) {
    stored = loadOrZero(load, stride == 0 ? scalar : vector,
                        atLane(offset, point, 0), guards, point);
  } else if (allLanes && !gathers && guards.empty()) {
    SmallVector<Value> lanes;
    for (int64_t lane : llvm::seq(point.lanes))
      lanes.push_back(
          read(getAddress(buffer, atLane(offset, point, lane)), scalar));
    stored = vector::FromElementsOp::create(*this, vector, lanes);
  } else {
    Value mask = point.mask;
    if (!guards.empty()) {
      Scalar valid = splat(holds(guards), point);
      mask = mask ? valid & valid.with(mask) : valid;
    }
    if (stride == 1)
      stored = LLVM::MaskedLoadOp::create(
          *this, vector, getAddress(buffer, atLane(offset, point, 0)), mask,
          splat(Scalar::integer(*this, scalar, 0), point).getValue(),
          /*alignment=*/1);
    else
      stored = loadLanes(buffer, offset, point, mask);
  }

  Scalar value = codec.decode({*this, stored}, element);
  if (guards.empty() || matchPattern(load.getPadding(), m_PosZeroFloat()) ||
      matchPattern(load.getPadding(), m_Zero()))
    return value;
  return select(holds(guards), value, get(load.getPadding(), point));
}

} // namespace lapidary::x86
