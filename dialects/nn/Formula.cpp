#include "dialects/nn/Formula.h"

#include "dialects/nn/Sizes.h"
#include "dialects/nn/Storage.h"

#include <set>

namespace lapidary::nn {

/// Whether `op` is a loop or a branch of a routine.
static bool isStatement(Operation *op) {
  return op->getName().getDialectNamespace() == "scf";
}

Operation *getFormulaOwner(Operation *op) {
  Operation *parent = op->getParentOp();
  return isa<ReduceOp>(parent) || isStatement(parent) ? getFormulaOwner(parent)
                                                      : parent;
}

ArrayRef<Expr> getOwnExtents(Operation *owner) {
  if (auto map = dyn_cast<MapOp>(owner))
    return map.getShape();
  // `exec` builds on this dialect, so a kernel is known by its attribute.
  auto extents = owner->getAttrOfType<ExprListAttr>("extents");
  return extents ? extents.getValue() : ArrayRef<Expr>();
}

static Shape getExtentsWithin(Operation *parent) {
  if (isStatement(parent))
    return getLoopExtents(parent);
  auto reduce = dyn_cast<ReduceOp>(parent);
  if (!reduce)
    return Shape(getOwnExtents(parent));
  Shape extents = getLoopExtents(reduce);
  llvm::append_range(extents, reduce.getExtents());
  return extents;
}

Shape getLoopExtents(Operation *op) {
  return getExtentsWithin(op->getParentOp());
}

void forEachExpr(Operation *op, function_ref<void(const Expr &)> visit) {
  if (auto load = dyn_cast<LoadOp>(op)) {
    llvm::for_each(load.getIndices(), visit);
    llvm::for_each(load.getGuards(), visit);
  } else if (auto index = dyn_cast<IndexOp>(op)) {
    visit(index.getValue());
  }
}

Index getSymbols(Operation *owner) {
  std::set<Expr, ExprOrder> symbols;
  auto note = [&](const Expr &expr) {
    expr.contains([&](const Atom &atom) {
      if (atom.isSymbol())
        symbols.emplace(atom);
      return false;
    });
  };
  llvm::for_each(getOwnExtents(owner), note);
  for (Value result : owner->getResults())
    llvm::for_each(getShape(result), note);
  owner->walk([&](Operation *op) { forEachAttributeExpr(op, note); });
  return {symbols.begin(), symbols.end()};
}

llvm::SmallBitVector getLoopsUsed(Value value) {
  Operation *root = value.getDefiningOp();
  Operation *owner = getFormulaOwner(root);
  llvm::SmallBitVector used(getLoopExtents(root).size());

  llvm::SetVector<Operation *> slice;
  slice.insert(root);
  for (size_t next = 0; next < slice.size(); ++next) {
    Operation *op = slice[next];
    // The loops of a reduction that is complete are not round `root`.
    Operation *shared = root;
    while (!shared->getParentOp()->isProperAncestor(op))
      shared = shared->getParentOp();
    size_t visible =
        shared == root ? used.size() : getLoopExtents(shared).size();
    forEachExpr(op, [&](const Expr &expr) {
      for (size_t loop = 0; loop < visible; ++loop)
        if (expr.usesLoop(loop))
          used.set(loop);
    });
    if (auto reduce = dyn_cast<ReduceOp>(op))
      slice.insert(reduce.getBody()->getTerminator());
    for (Value operand : op->getOperands())
      if (Operation *source = operand.getDefiningOp();
          source && owner->isProperAncestor(source))
        slice.insert(source);
  }
  return used;
}

ReduceOp findReduction(Operation *owner, Combiner combiner) {
  for (ReduceOp reduce : owner->getRegion(0).getOps<ReduceOp>())
    if (reduce.getCombiner() == combiner)
      return reduce;
  return {};
}

LoadOp getViewLoad(MapOp map) {
  auto load = map.getYielded().getDefiningOp<LoadOp>();
  if (!load || load.getNumOperands() != 1 ||
      getElementType(load.getSource()) != map.getType().getElementType())
    return {};
  return load;
}

std::optional<unsigned> getColumnLoop(Operation *owner) {
  ArrayRef<Expr> extents = getOwnExtents(owner);
  for (unsigned loop = extents.size(); loop-- > 0;)
    if (extents[loop] != 1)
      return loop;
  return std::nullopt;
}

bool usesLoop(LoadOp load, unsigned loop) {
  bool used = false;
  forEachExpr(load, [&](const Expr &expr) { used |= expr.usesLoop(loop); });
  return used;
}

bool hasLinearIndices(LoadOp load) {
  return llvm::all_of(load.getIndices(), std::mem_fn(&Expr::isLinear));
}

Value skipReshapes(Value tensor) {
  while (auto reshape = tensor.getDefiningOp<ReshapeOp>())
    tensor = reshape.getSource();
  return tensor;
}

Value getPrefix(Value tensor) {
  tensor = skipReshapes(tensor);
  auto concat = tensor.getDefiningOp<ConcatOp>();
  return concat && concat.getAxis() == 0 ? getPrefix(concat.getParts().front())
                                         : tensor;
}

DenseSet<Value> findConstants(Operation *function) {
  DenseSet<Value> constants;
  function->walk([&](Operation *op) {
    if (!isa<ConstantOp, MapOp, ReshapeOp, ConcatOp, RoutineOp>(op))
      return;
    bool constant = getSymbols(op).empty();
    op->walk([&](Operation *user) {
      if (!isa<ReadOp, WriteOp>(user))
        for (Value operand : user->getOperands())
          constant &= !isa<TensorType>(operand.getType()) ||
                      constants.contains(operand);
    });
    if (constant)
      constants.insert_range(op->getResults());
  });
  return constants;
}

void reindex(Operation *op, ArrayRef<Expr> index) {
  if (!isa<LoadOp, IndexOp>(op))
    return;
  Shape extents = getLoopExtents(op);
  if (auto indexOp = dyn_cast<IndexOp>(op))
    return indexOp.setValue(indexOp.getValue().at(index, extents));

  auto load = cast<LoadOp>(op);
  auto rewrite = [&](ArrayRef<Expr> exprs) {
    return llvm::map_to_vector(
        exprs, [&](const Expr &expr) { return expr.at(index, extents); });
  };
  load.setIndices(rewrite(load.getIndices()));
  auto guards = rewrite(load.getGuards());
  llvm::erase_if(
      guards, [&](const Expr &guard) { return isAtMost(0, guard, extents); });
  load.setGuards(guards);
  if (guards.empty())
    load.getPaddingMutable().clear();
}

void cloneFormula(OpBuilder &builder, Block &formula, ArrayRef<Expr> index,
                  IRMapping &mapping) {
  size_t depth = getExtentsWithin(builder.getBlock()->getParentOp()).size();
  auto move = [](auto &self, Operation *op, Index outer, size_t first) -> void {
    reindex(op, outer);
    auto reduce = dyn_cast<ReduceOp>(op);
    if (!reduce)
      return;
    for (const Expr &extent : reduce.getExtents()) {
      outer.push_back(extent == 1 ? Expr(0) : Expr::loop(first));
      ++first;
    }
    for (Operation &nested : *reduce.getBody())
      self(self, &nested, outer, first);
  };
  for (Operation &op : formula.without_terminator())
    move(move, builder.clone(op, mapping), Index(index), depth);
}

void inlineLoad(MapOp producer, LoadOp site, Operation *before) {
  ImplicitLocOpBuilder b(producer.getLoc(), before);
  IRMapping mapping;
  cloneFormula(b, *producer.getBody(), site.getIndices(), mapping);
  Value value = mapping.lookup(producer.getYielded());
  if (Type element = producer.getType().getElementType();
      isRounded(element) && !getViewLoad(producer))
    value = RoundOp::create(b, value.getType(), value, element);
  Operation *user = getFormulaOwner(site);
  user->setLoc(b.getFusedLoc({producer.getLoc(), user->getLoc()}));
  site.replaceAllUsesWith(value);
  site.erase();
}

void moveIntoBranch(MapOp map, const Expr &guard) {
  ImplicitLocOpBuilder b(map.getLoc(), map);
  auto branch =
      IfOp::create(b, TypeRange(map.getType()), guard, ArrayRef<SizeSymbol>());
  map.replaceAllUsesWith(branch.getResult(0));
  b.createBlock(&branch.getElseRegion());
  PassOp::create(b, ArrayRef<Expr>(), b.clone(*map)->getResults());
  b.createBlock(&branch.getThenRegion());
  map->moveBefore(PassOp::create(b, ArrayRef<Expr>(), map.getResult()));
}

} // namespace lapidary::nn
