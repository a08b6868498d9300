#include "passes/optimize/StateShape.h"

#include "dialects/nn/Formula.h"
#include "dialects/nn/Labels.h"

namespace lapidary {

using namespace nn;

SizeRelations::SizeRelations(func::FuncOp function,
                             ArrayRef<BlockArgument> states)
    : names(function->getAttrOfType<ArrayAttr>(NNDialect::symbolsAttrName)),
      body(&function.front()) {
  for (BlockArgument input : function.getArguments())
    if (!llvm::is_contained(states, input))
      given.push_back(getShape(input));
  auto define = [&](ArrayRef<SizeSymbol> symbols, ArrayRef<Expr> values) {
    for (auto [symbol, value] : llvm::zip_equal(symbols, values))
      definitions[symbol.id].push_back(value);
  };
  function.walk([&](Operation *op) {
    if (auto size = dyn_cast<DefineSizeOp>(op)) {
      define(size.getSize(), size.getValue());
      addEquality(size.getSize().getExpr(), size.getValue(), op->getBlock());
    } else if (auto loop = dyn_cast<LoopOp>(op)) {
      define(loop.getSizes(), loop.getStarts());
      define(loop.getSizes(), cast<PassOp>(loop.getBody()->back()).getSizes());
    } else if (auto branch = dyn_cast<IfOp>(op)) {
      for (Region &side : op->getRegions())
        define(branch.getSizes(), cast<PassOp>(side.front().back()).getSizes());
    } else if (auto check = dyn_cast<RequireOp>(op)) {
      Expr excess = check.getLhs() - check.getRhs();
      if (check.getCondition() == min(excess, -excess))
        addEquality(check.getLhs(), check.getRhs(), op->getBlock());
    }
  });
}

void SizeRelations::addEquality(const Expr &lhs, const Expr &rhs,
                                Block *block) {
  equalities.insert({lhs, {rhs, block}});
  equalities.insert({rhs, {lhs, block}});
}

static void addOnce(Index &sizes, const Expr &size) {
  if (!llvm::is_contained(sizes, size))
    sizes.push_back(size);
}

Index SizeRelations::findEqual(const Expr &size, Block *block) const {
  Index equal = {size};
  for (size_t next = 0; next < equal.size(); ++next)
    for (const auto &[known, fact] :
         llvm::make_range(equalities.equal_range(equal[next])))
      if (!block || fact.second->getParent()->isAncestor(block->getParent()))
        addOnce(equal, fact.first);
  return equal;
}

bool SizeRelations::onlyRenames(ReshapeOp reshape) const {
  ArrayRef<Expr> from = getShape(reshape.getSource()), to = getShape(reshape);
  if (from.size() != to.size() ||
      getElementType(reshape.getSource()) != getElementType(reshape))
    return false;
  // The count of the elements answers for one size.
  return llvm::count_if(llvm::seq(from.size()), [&](size_t axis) {
           return from[axis] != to[axis] &&
                  !llvm::is_contained(
                      findEqual(from[axis], reshape->getBlock()), to[axis]);
         }) <= 1;
}

Index SizeRelations::findAlternatives(Index sizes) const {
  Index alternatives;
  for (size_t next = 0; next < sizes.size(); ++next) {
    Expr size = sizes[next];
    const Atom *atom = size.getAtom();
    Index values;
    if (atom && atom->isSymbol())
      values = definitions.lookup(atom->id);
    else if (atom && atom->kind == Atom::Broadcast)
      values = {atom->lhs, atom->rhs};
    if (values.empty())
      addOnce(alternatives, size);
    for (const Expr &value : values)
      addOnce(sizes, value);
  }
  return alternatives;
}

StringRef SizeRelations::getName(const Atom &symbol) const {
  return cast<StringAttr>(names[symbol.id]).getValue();
}

bool SizeRelations::dependsOn(const Expr &size, const Expr &symbol) const {
  Index sizes = {size};
  for (size_t next = 0; next < sizes.size(); ++next) {
    auto isNamesake = [&](const Atom &atom) {
      if (!atom.isSymbol())
        return false;
      for (const Expr &value : definitions.lookup(atom.id))
        addOnce(sizes, value);
      return getName(atom) == getName(*symbol.getAtom());
    };
    if (Expr(sizes[next]).contains(isNamesake))
      return true;
  }
  return false;
}

std::optional<Expr> SizeRelations::findNamesake(const Expr &symbol) const {
  auto isNamesake = [&](const Expr &size) {
    return size.getAtom() &&
           getName(*size.getAtom()) == getName(*symbol.getAtom());
  };
  for (ArrayRef<Expr> shape : given)
    if (llvm::count_if(shape, isNamesake) == 1)
      return *llvm::find_if(shape, isNamesake);
  return std::nullopt;
}

std::optional<Expr> SizeRelations::findFixed(const Expr &symbol,
                                             Index sizes) const {
  auto isGiven = [&](const Expr &size) {
    return !size.getConstant() &&
           llvm::any_of(given, [&](ArrayRef<Expr> shape) {
             return llvm::is_contained(shape, size);
           });
  };
  for (Index candidates : {std::move(sizes), findEqual(symbol, nullptr)}) {
    candidates = findAlternatives(candidates);
    if (const Expr *found = llvm::find_if(candidates, isGiven);
        found != candidates.end())
      return *found;
    llvm::erase_if(candidates,
                   [](const Expr &size) { return !size.getConstant(); });
    if (candidates.size() == 1)
      return candidates.front();
  }
  return std::nullopt;
}

/// Adds what the branches give for `tensor`, but for empty placeholders. With
/// `isUsual`, what a model's general version gives is left out too.
static void collectSides(Value tensor, bool isUsual,
                         SmallVectorImpl<Value> &sides) {
  auto branch = tensor.getDefiningOp<IfOp>();
  if (!branch) {
    if (product(getShape(tensor)) != 0)
      sides.push_back(tensor);
    return;
  }
  bool takesFirst = isUsual && branch->hasAttr(versionsAttrName);
  for (Region &side : branch->getRegions().take_front(takesFirst ? 1 : 2))
    collectSides(side.front().back().getOperand(
                     cast<OpResult>(tensor).getResultNumber()),
                 isUsual, sides);
}

/// The sizes that `tensor` has on `axis`, on those sides.
static Index getSizes(Value tensor, size_t axis, bool isUsual) {
  SmallVector<Value> sides;
  collectSides(tensor, isUsual, sides);
  Index sizes;
  for (Value side : sides)
    addOnce(sizes, getShape(side)[axis]);
  return sizes;
}

/// How `present` is made of `past`, if it is by appending or by writing rows.
static std::optional<StateShape> findRows(BlockArgument past, Value present) {
  SmallVector<Value> sides;
  collectSides(skipReshapes(present), /*isUsual=*/false, sides);
  for (Value side : sides) {
    side = skipReshapes(side);
    if (getShape(side).size() != getShape(past).size())
      continue;
    if (MapOp carry = findCarry(side)) {
      Value cache = getCarriedLoad(carry).getSource();
      int64_t axis = getCarriedAxis(carry);
      if (skipReshapes(cache) == past)
        return StateShape{axis,
                          !getShape(past)[axis].getConstant() &&
                              getShape(cache)[axis] != getShape(side)[axis]};
    } else if (auto concat = side.getDefiningOp<ConcatOp>()) {
      Value first = concat.getParts().front();
      if (skipReshapes(first) == past || findRows(past, first))
        return StateShape{static_cast<int64_t>(concat.getAxis()), true};
    }
  }
  return std::nullopt;
}

/// Whether `tensor` is a part of a concatenation along `axis`.
static bool isJoinedAlong(Value tensor, int64_t axis) {
  return llvm::any_of(tensor.getUsers(), [&](Operation *user) {
    if (auto reshape = dyn_cast<ReshapeOp>(user))
      return getShape(reshape).size() == getShape(tensor).size() &&
             isJoinedAlong(reshape, axis);
    auto concat = dyn_cast<ConcatOp>(user);
    return concat && std::cmp_equal(concat.getAxis(), axis);
  });
}

bool SizeRelations::mayGrow(BlockArgument past, int64_t axis,
                            ArrayRef<Expr> next) const {
  const Expr &size = getShape(past)[axis];
  if (size.getConstant() || findNamesake(size))
    return false;
  return isJoinedAlong(past, axis) ||
         llvm::any_of(next, [&](const Expr &other) {
           bool isSymbol = other.getAtom() && other.getAtom()->isSymbol();
           return !isSymbol && dependsOn(other, size);
         });
}

FailureOr<Expr> SizeRelations::findFirstSize(BlockArgument past, Value present,
                                             int64_t axis) const {
  const Expr &size = getShape(past)[axis];
  std::optional<Expr> first = findNamesake(size);
  if (!first)
    first = findFixed(size, getSizes(present, axis, /*isUsual=*/false));
  if (first)
    return *first;
  InFlightDiagnostic error = emitError(past.getLoc());
  error << "it cannot be a state: nothing tells what its size '"
        << getName(*size.getAtom()) << "', on axis " << axis
        << ", is in the first run";
  error.attachNote() << "fix that size with --dim or --shape";
  return error;
}

/// Checks that a state can keep its fixed size on `axis`, which its output has
/// as one of `next`.
static LogicalResult checkFixed(BlockArgument past, int64_t axis, bool grows,
                                ArrayRef<Expr> next) {
  const Expr &size = getShape(past)[axis];
  auto differs = [&](const Expr &other) {
    return isAtMost(other + 1, size) || isAtMost(size + 1, other);
  };
  if (!grows && (next.empty() || !llvm::all_of(next, differs)))
    return success();
  InFlightDiagnostic error = emitError(past.getLoc());
  error << "it cannot be a state: its size on axis " << axis << " is fixed at "
        << size.str() << ", but its output has another";
  error.attachNote()
      << "leave a size that grows open, in the model and in --dim and --shape";
  return error;
}

FailureOr<StateShape> SizeRelations::addState(BlockArgument past,
                                              Value present) {
  ArrayRef<Expr> shape = getShape(past);
  std::optional<StateShape> rows = findRows(past, present);
  StateShape state = rows.value_or(StateShape());
  for (int64_t axis : llvm::seq(std::ssize(shape))) {
    Index next = findAlternatives(getSizes(present, axis, /*isUsual=*/true));
    if (!rows && !state.grows && mayGrow(past, axis, next)) {
      state.outerAxis = axis;
      state.grows = true;
    }
    bool grows = state.grows && axis == state.outerAxis;
    if (shape[axis].getConstant()) {
      if (failed(checkFixed(past, axis, grows, next)))
        return failure();
      state.first.push_back(shape[axis]);
    } else if (grows) {
      state.first.push_back(0);
    } else {
      FailureOr<Expr> first = findFirstSize(past, present, axis);
      if (failed(first))
        return failure();
      state.first.push_back(*first);
      // The runtime sees to this.
      addEquality(shape[axis], *first, body);
    }
  }
  return state;
}

} // namespace lapidary
