#include "dialects/nn/NNOps.h"

#include "dialects/nn/Formula.h"
#include "dialects/nn/Storage.h"

#include <utility>

namespace lapidary::nn {

ArrayRef<Expr> getShape(Value tensor) {
  return cast<TensorType>(tensor.getType()).getShape();
}

Type getElementType(Value tensor) {
  if (auto type = dyn_cast<TensorType>(tensor.getType()))
    return type.getElementType();
  return cast<MemRefType>(tensor.getType()).getElementType();
}

SmallVector<SizeSymbol> InputSizeOp::getDefinedSizes() { return {getSize()}; }
SmallVector<SizeSymbol> DefineSizeOp::getDefinedSizes() { return {getSize()}; }
SmallVector<SizeSymbol> ReadSizeOp::getDefinedSizes() { return {getSize()}; }

SmallVector<SizeSymbol> DrawOp::getDefinedSizes() {
  return {getCount(), getSeed()};
}

SmallVector<SizeSymbol> IfOp::getDefinedSizes() {
  return SmallVector<SizeSymbol>(getSizes());
}

SmallVector<SizeSymbol> LoopOp::getDefinedSizes() {
  SmallVector<SizeSymbol> sizes(getSizes());
  sizes.push_back(getCounter());
  return sizes;
}

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

static void getFormulaEffects(Operation *owner, Effects &effects) {
  effects.emplace_back(MemoryEffects::Read::get(), SizeResource::get());
  if (!collect<CheckIndexOp>(owner).empty())
    effects.emplace_back(MemoryEffects::Write::get(), FailureResource::get());
}

void MapOp::getEffects(Effects &effects) { getFormulaEffects(*this, effects); }

void RoutineOp::getEffects(Effects &effects) {
  getFormulaEffects(*this, effects);
}

/// Checks that `exprs` name only the loops round `op`, and its `variables`.
static LogicalResult verifyScope(Operation *op, ArrayRef<Expr> exprs,
                                 size_t variables) {
  size_t loops = getLoopExtents(op).size();
  auto isUnbound = [&](const Atom &atom) {
    return (atom.kind == Atom::Loop && atom.id >= loops) ||
           (atom.kind == Atom::Operand && atom.id >= variables);
  };
  for (const Expr &expr : exprs)
    if (expr.contains(isUnbound))
      return op->emitOpError()
             << "uses '" << expr.str() << "' within " << loops
             << " loops and with " << variables << " variables";
  return success();
}

LogicalResult MapOp::verifyRegions() {
  Type expected = getComputeType(getType().getElementType());
  TypeRange given = getBody()->getTerminator()->getOperandTypes();
  if (given != TypeRange(expected))
    return emitOpError() << "must yield one " << expected << ", but yields ("
                         << given << ")";
  return success();
}

LogicalResult ReshapeOp::verify() {
  Type before = nn::getElementType(getSource()),
       after = getType().getElementType();
  if (getStorageSize(before) != getStorageSize(after))
    return emitOpError() << "must keep the size of an element, but turns "
                         << before << " into " << after;
  Expr from = product(getShape(getSource())),
       to = product(getType().getShape());
  if (from != to && (from - to).getConstant())
    return emitOpError() << "turns " << from.str() << " elements into "
                         << to.str();
  return success();
}

LogicalResult ConcatOp::verify() {
  size_t rank = getType().getShape().size();
  if (getAxis() >= rank)
    return emitOpError() << "has axis " << getAxis() << ", but rank " << rank;
  Expr total;
  for (Value part : getParts()) {
    if (getShape(part).size() != rank ||
        nn::getElementType(part) != getType().getElementType())
      return emitOpError() << "cannot have a part of type " << part.getType()
                           << " in " << getType();
    total += getShape(part)[getAxis()];
  }
  if (total != getType().getShape()[getAxis()])
    return emitOpError() << "has parts that add up to " << total.str()
                         << ", not " << getType().getShape()[getAxis()].str();
  return success();
}

/// Checks that the region of a routine or a loop has its results as arguments.
static LogicalResult verifyArguments(Operation *op) {
  TypeRange given = op->getRegion(0).front().getArgumentTypes(),
            results = op->getResultTypes();
  if (given != results)
    return op->emitOpError() << "must have an argument for each result ("
                             << results << "), but has (" << given << ")";
  return success();
}

LogicalResult RoutineOp::verifyRegions() {
  TypeRange given = getInitial().getTypes(), results = getResultTypes();
  if (given != results.take_front(given.size()))
    return emitOpError() << "must start from tensors of its results' types ("
                         << results << "), not (" << given << ")";
  return verifyArguments(*this);
}

LogicalResult CallOp::verify() {
  if (size_t count = getNumOperands() + getNumResults();
      getDtypes().size() != count)
    return emitOpError() << "has " << getDtypes().size() << " dtypes for "
                         << count << " inputs and results";
  return success();
}

LogicalResult ReadSizeOp::verify() {
  if (Type element = getElementType(getSource());
      !element.isSignlessInteger(64))
    return emitOpError() << "must read 'i64', not " << element;
  auto tensor = dyn_cast<TensorType>(getSource().getType());
  std::optional<int64_t> count =
      tensor ? product(tensor.getShape()).getConstant() : std::nullopt;
  if (count && std::cmp_greater_equal(getPosition(), *count))
    return emitOpError() << "reads position " << getPosition() << " of "
                         << *count << " elements";
  return success();
}

/// Checks that `sizes` and `tensors` can be the `symbols` and results of `op`.
/// Whoever builds it answers for the shapes, of which the prover may know less.
static LogicalResult verifyPassed(Operation *op, ArrayRef<SizeSymbol> symbols,
                                  ArrayRef<Expr> sizes, ValueRange tensors) {
  if (sizes.size() != symbols.size() || tensors.size() != op->getNumResults())
    return op->emitOpError()
           << "must be given " << symbols.size() << " sizes and "
           << op->getNumResults() << " tensors, not " << sizes.size() << " and "
           << tensors.size();
  for (auto [given, result] : llvm::zip_equal(tensors, op->getResults()))
    if (getShape(given).size() != getShape(result).size() ||
        getElementType(given) != getElementType(result))
      return op->emitOpError() << "cannot take " << given.getType() << " for "
                               << result.getType();
  return success();
}

static LogicalResult verifyPasses(Operation *op, ArrayRef<SizeSymbol> symbols) {
  for (Region &region : op->getRegions()) {
    auto pass = dyn_cast<PassOp>(region.front().back());
    if (!pass)
      return op->emitOpError() << "must end each region with 'nn.pass', not '"
                               << region.front().back().getName() << "'";
    if (failed(verifyPassed(op, symbols, pass.getSizes(), pass.getTensors())))
      return failure();
  }
  return success();
}

LogicalResult IfOp::verifyRegions() { return verifyPasses(*this, getSizes()); }

LogicalResult LoopOp::verifyRegions() {
  return success(
      succeeded(verifyArguments(*this)) &&
      succeeded(verifyPassed(*this, getSizes(), getStarts(), getInitial())) &&
      succeeded(verifyPasses(*this, getSizes())));
}

/// Checks an op that moves a value of type `moved` from or to `memory`.
template <typename OpT>
static LogicalResult verifyAccess(OpT op, Value memory, Type moved) {
  auto tensor = dyn_cast<TensorType>(memory.getType());
  size_t rank = tensor ? tensor.getShape().size() : 1;
  if (op.getIndices().size() != rank)
    return op.emitOpError()
           << "has " << op.getIndices().size() << " indices for rank " << rank;
  if (Type expected = getComputeType(getElementType(memory)); moved != expected)
    return op.emitOpError() << "must move " << expected << " for an element of "
                            << getElementType(memory) << ", not " << moved;
  return verifyScope(op, op.getIndices(), op.getVariables().size());
}

LogicalResult ReadOp::verify() {
  return verifyAccess(*this, getBuffer(), getType());
}

LogicalResult WriteOp::verify() {
  return verifyAccess(*this, getBuffer(), getValue().getType());
}

LogicalResult LoadOp::verify() {
  if (failed(verifyAccess(*this, getSource(), getType())))
    return failure();
  if (getGuards().empty() == static_cast<bool>(getPadding()))
    return emitOpError()
           << "must have padding if and only if it has guards, and has "
           << getGuards().size();
  return verifyScope(*this, getGuards(), 0);
}

LogicalResult IndexOp::verify() { return verifyScope(*this, getValue(), 0); }

/// Whether `inner` is the score of an attention, or a block's sum of integers.
static bool mayHold(ReduceOp outer, ReduceOp inner) {
  return findDot(outer) == inner &&
         (outer.isAttend() ||
          (outer.isDot() && isa<FloatType>(outer.getType()) &&
           isa<IntegerType>(inner.getType())));
}

LogicalResult ReduceOp::verifyRegions() {
  if (auto outer = (*this)->getParentOfType<ReduceOp>();
      outer && !mayHold(outer, *this))
    return emitOpError() << "must not be inside another reduction, but is in '"
                         << stringifyCombiner(outer.getCombiner()) << "'";
  if (isAttend() && (!findDot(*this) || !getWeightType()))
    return emitOpError() << "must hold a 'dot', and have a 'weight_type'";
  SmallVector<Type> expected(isDot() || isAttend() ? 2 : 1, getType());
  if (!llvm::equal(getYielded().getTypes(), expected))
    return emitOpError() << "must yield (" << expected << "), not ("
                         << TypeRange(getYielded()) << ")";
  return success();
}

} // namespace lapidary::nn
