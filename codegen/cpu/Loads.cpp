// How `Emitter` loads: one element for all lanes, a whole vector, a few that
// are shuffled, or an element for each lane, as the lanes' offsets allow.

#include "codegen/cpu/Emitter.h"
#include "codegen/cpu/Shuffles.h"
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

Scalar Emitter::holdsInLanes(ArrayRef<Expr> guards, const Point &point) {
  // Narrow lanes make a mask in fewer instructions. A guard that is further
  // from 0 than all its steps has one sign in all lanes.
  constexpr int64_t longestStep = 1 << 16;
  std::optional<Scalar> all;
  for (const Expr &guard : guards) {
    int64_t step =
        getLaneStride(guard, point).value_or(0).getConstant().value_or(0);
    std::optional<Scalar> one;
    if (step == 0 || std::abs(step) > longestStep) {
      one = holds(guard);
    } else {
      int64_t reach = std::abs(step) * point.lanes;
      Scalar first = min(max(evaluate(atLane(guard, point, 0)), -reach), reach);
      one = evaluate(getLaneIndex(point.lanes)).to(getI32Type()) * -step <=
            first.to(getI32Type());
    }
    all = all ? *all & *one : *one;
  }
  assert(all && "there is nothing to test");
  return *all;
}

Value Emitter::getMask(ArrayRef<Expr> guards, const Point &point) {
  if (guards.empty())
    return point.mask;
  Scalar valid = splat(holdsInLanes(guards, point), point);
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

static bool varyByLane(Emitter &e, ArrayRef<Expr> exprs, const Point &point) {
  return llvm::any_of(exprs, [&](const Expr &expr) {
    return e.getLaneStride(expr, point) != 0;
  });
}

Value Emitter::loadPieces(nn::LoadOp load, const Expr &offset,
                          ArrayRef<Expr> guards, const Point &point) {
  Type scalar = getMemoryType(nn::getElementType(load.getSource()));
  bool guardsVary = varyByLane(*this, guards, point);
  // An element under a guard must be one lane's alone.
  if ((guardsVary && getLaneStride(offset, point).value_or(0) == 0) ||
      ((guardsVary || point.mask) && scalar.getIntOrFloatBitWidth() < 32))
    return {};
  SmallVector<Piece> pieces =
      findPieces(llvm::map_to_vector(llvm::seq(point.lanes), [&](int64_t lane) {
        return atLane(offset, point, lane);
      }));
  if (pieces.empty())
    return {};
  Value mask = guardsVary || point.mask ? getMask(guards, point) : nullptr;
  auto loadPiece = [&](const Piece &piece) -> Value {
    auto type = VectorType::get(piece.length, scalar);
    if (!mask)
      return loadOrZero(load, type, piece.offset, guards, point,
                        point.index.size() - 1);
    return LLVM::MaskedLoadOp::create(
        *this, type, getAddress(load.getSource(), piece.offset),
        maskPiece(*this, piece, mask),
        LLVM::ZeroOp::create(*this, type).getResult(),
        /*alignment=*/1);
  };
  return joinPieces(*this, pieces, llvm::map_to_vector(pieces, loadPiece));
}

/// Bounds on how much `expr` grows with each step of `loop`.
static std::pair<double, double> findSlopes(const Expr &expr, unsigned loop) {
  constexpr std::pair<double, double> unknown(-INFINITY, INFINITY);
  auto usesLoop = [&](const Atom &atom) { return Expr(atom).usesLoop(loop); };
  double least = 0, most = 0;
  for (Term term : expr.getTerms()) {
    const Atom *found = llvm::find_if(term.factors, usesLoop);
    if (found == term.factors.end())
      continue;
    Atom atom = *found;
    term.factors.erase(found);
    Expr others(Term{1, term.factors});
    if (others.usesLoop(loop) || !isAtMost(0, others) ||
        (atom.kind == Atom::Div &&
         (atom.rhs.usesLoop(loop) || !isAtMost(0, atom.rhs))) ||
        atom.kind == Atom::Broadcast)
      return unknown;
    double low = 1, high = 1;
    if (!atom.isVariable()) {
      auto left = findSlopes(atom.lhs, loop),
           right = findSlopes(atom.rhs, loop);
      low = std::min(left.first, right.first);
      high = std::max(left.second, right.second);
    }
    if (others != 1) {
      low = low < 0 ? -INFINITY : 0;
      high = high > 0 ? INFINITY : 0;
    }
    auto factor = static_cast<double>(term.coefficient);
    least += std::min(low * factor, high * factor);
    most += std::max(low * factor, high * factor);
  }
  return {least, most};
}

Value Emitter::loadIfDense(Value buffer, const Expr &offset, const Point &point,
                           function_ref<Value()> otherwise) {
  // Where no lane is more than one further than the last, the two ends tell.
  if (point.lanes == 1 ||
      findSlopes(offset, getLaneIndex(point.lanes).getAtom()->id).second != 1)
    return otherwise();
  Expr first = atLane(offset, point, 0);
  Expr lacking =
      first + (point.lanes - 1) - atLane(offset, point, point.lanes - 1);
  auto type =
      VectorType::get(point.lanes, getMemoryType(nn::getElementType(buffer)));
  Values dense =
      when(-lacking, LLVM::PoisonOp::create(*this, type).getResult(),
           [&] { return Values{read(getAddress(buffer, first), type)}; });
  return when(lacking - 1, dense, [&] { return Values{otherwise()}; }).front();
}

static bool isFromTable(Value index) {
  auto load = index.getDefiningOp<nn::LoadOp>();
  return load && load.getNumOperands() == 1;
}

Value Emitter::loadStored(nn::LoadOp load, Point &point) {
  Index guards = getOpenGuards(load, point);
  Expr offset = getOffset(load, point);
  Value buffer = load.getSource();
  Type scalar = getMemoryType(nn::getElementType(buffer));
  auto vector = VectorType::get(point.lanes, scalar);
  std::optional<Expr> stride = getLaneStride(offset, point);
  bool guardsVary = varyByLane(*this, guards, point);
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
  if (stride != 1 && !gathers) {
    if (Value shuffled = loadPieces(load, offset, guards, point))
      return shuffled;
    if (allLanes && guards.empty())
      return loadIfDense(buffer, offset, point, [&] {
        return forEachLane(point, [&](int64_t lane) {
          return read(getAddress(buffer, atLane(offset, point, lane)), scalar);
        });
      });
  }
  // Indices that come straight from a table need not pass through a vector.
  if (gathers && allLanes && guards.empty() &&
      llvm::all_of(load.getVariables(), isFromTable))
    return forEachLane(point, [&](int64_t lane) {
      Point single{llvm::map_to_vector<4>(
          point.index, [&](const Expr &i) { return atLane(i, point, lane); })};
      return read(getAddress(buffer, getOffset(load, single)), scalar);
    });
  if (stride != 1)
    return loadLanes(buffer, offset, point, getMask(guards, point));
  return loadMasked(getAddress(buffer, atLane(offset, point, 0)), vector,
                    guards, point);
}

} // namespace lapidary::cpu
