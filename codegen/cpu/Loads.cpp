// How `Emitter` loads: one element for all lanes, a whole vector, or an
// element for each lane, as the offset's stride across the lanes allows.

#include "codegen/cpu/Emitter.h"
#include "dialects/nn/Formula.h"

namespace lapidary::cpu {

/// The size of the block of zeros that a load reads in place of its padding.
constexpr int64_t zeroBytes = 1 << 16;

static Value getZeros(Emitter &e, Operation *module) {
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

Value Emitter::read(Value address, Type type) {
  // A vector may start at any element. No kernel writes an element that it
  // reads.
  auto load = LLVM::LoadOp::create(*this, type, address, /*alignment=*/1);
  load.setInvariant(true);
  return load;
}

Value Emitter::loadOrZero(nn::LoadOp load, Type type, const Expr &offset,
                          ArrayRef<Expr> guards, const Point &point,
                          unsigned last) {
  Value buffer = load.getSource();
  if (guards.empty())
    return read(getAddress(buffer, offset), type);

  // The part of the offset that the innermost loop adds is kept out of the
  // choice of pointer, so that the choice leaves the loop.
  Type element = getMemoryType(nn::getElementType(buffer));
  Expr inner;
  if (std::optional<Expr> stride = load.getIndices()[0].getStride(last);
      stride && !point.index.empty() &&
      llvm::none_of(load.getGuards(),
                    [&](const Expr &guard) { return guard.usesLoop(last); })) {
    inner = atLane(*stride * point.index[last], point, 0);
    int64_t room = zeroBytes / getStorageSize(element) - 4 * point.lanes;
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

Value Emitter::loadBytes(nn::LoadOp load, Type type, Point &point,
                         unsigned last) {
  return loadOrZero(load, type, atLane(getOffset(load, point), point, 0),
                    getOpenGuards(load, point), point, last);
}

Value Emitter::loadLanes(Value buffer, const Expr &offset, const Point &point,
                         Value mask) {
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

Value Emitter::getMask(ArrayRef<Expr> guards, const Point &point) {
  if (guards.empty())
    return point.mask;
  Scalar valid = splat(holds(guards), point);
  return point.mask ? valid & valid.with(point.mask) : valid;
}

Value Emitter::loadMasked(Value address, VectorType type, ArrayRef<Expr> guards,
                          const Point &point) {
  Value zeros = splat(Scalar::integer(*this, type.getElementType(), 0), point);
  auto underMask = [&] {
    return Values{LLVM::MaskedLoadOp::create(
        *this, type, address, getMask(guards, point), zeros, /*alignment=*/1)};
  };
  auto isLinear = [&](const Expr &guard) {
    return getLaneStride(guard, point).has_value();
  };
  if (type.getElementTypeBitWidth() >= 32 ||
      cpu.backend.masksNarrowLoads(cpu.variant) || point.mask ||
      !llvm::all_of(guards, isLinear))
    return underMask().front();

  // The mask is slow, and only a vector at a border needs it.
  Index ends;
  for (const Expr &guard : guards)
    ends.append(
        {atLane(guard, point, 0), atLane(guard, point, point.lanes - 1)});
  Expr isInside = bind(holds(ends).to(getI64Type()), 2);
  Values inside =
      when(isInside - 1, zeros, [&] { return Values{read(address, type)}; });
  return when(-isInside, inside, underMask).front();
}

Value Emitter::loadStored(nn::LoadOp load, Point &point) {
  Index guards = getOpenGuards(load, point);
  Expr offset = getOffset(load, point);
  Value buffer = load.getSource();
  Type scalar = getMemoryType(nn::getElementType(buffer));
  auto vector = VectorType::get(point.lanes, scalar);
  std::optional<Expr> stride = getLaneStride(offset, point);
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

  if ((stride == 0 && !guardsVary) || (stride == 1 && allLanes))
    return loadOrZero(load, stride == 0 ? scalar : vector,
                      atLane(offset, point, 0), guards, point,
                      point.index.size() - 1);
  bool gathers = llvm::any_of(load.getVariables(), [&](Value variable) {
    return isa<VectorType>(get(variable, point).getValue().getType());
  });
  if (allLanes && !gathers && guards.empty())
    return forEachLane(point, [&](int64_t lane) {
      return read(getAddress(buffer, atLane(offset, point, lane)), scalar);
    });

  if (stride != 1)
    return loadLanes(buffer, offset, point, getMask(guards, point));
  return loadMasked(getAddress(buffer, atLane(offset, point, 0)), vector,
                    guards, point);
}

} // namespace lapidary::cpu
