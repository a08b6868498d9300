#include "dialects/nn/Formula.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"

namespace lapidary::nn {

Operation *getFormulaOwner(Operation *op) {
  Operation *parent = op->getParentOp();
  return isa<ReduceOp>(parent) ? parent->getParentOp() : parent;
}

ArrayRef<Expr> getOwnExtents(Operation *owner) {
  if (auto map = dyn_cast<MapOp>(owner))
    return map.getShape();
  // `exec` builds on this dialect, so a kernel is known by its attribute.
  auto extents = owner->getAttrOfType<ExprListAttr>("extents");
  return extents ? extents.getValue() : ArrayRef<Expr>();
}

static Shape getExtentsWithin(Operation *parent) {
  auto reduce = dyn_cast<ReduceOp>(parent);
  if (!reduce)
    return Shape(getOwnExtents(parent));
  Shape extents(getOwnExtents(reduce->getParentOp()));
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

bool usesSymbols(Operation *owner) {
  bool found =
      llvm::any_of(getOwnExtents(owner), std::mem_fn(&Expr::usesSymbols));
  owner->walk([&](Operation *op) {
    for (NamedAttribute attr : op->getAttrDictionary()) {
      if (auto expr = dyn_cast<ExprAttr>(attr.getValue()))
        found |= expr.getValue().usesSymbols();
      else if (auto list = dyn_cast<ExprListAttr>(attr.getValue()))
        found |= llvm::any_of(list.getValue(), std::mem_fn(&Expr::usesSymbols));
    }
  });
  return found;
}

llvm::SmallBitVector getLoopsUsed(Value value) {
  Operation *root = value.getDefiningOp();
  Operation *owner = getFormulaOwner(root);
  llvm::SmallBitVector used(getLoopExtents(root).size());
  size_t outerLoops = getOwnExtents(owner).size();

  llvm::SetVector<Operation *> slice;
  slice.insert(root);
  for (size_t next = 0; next < slice.size(); ++next) {
    Operation *op = slice[next];
    // The loops of a reduction that is complete are not round `root`.
    size_t visible =
        op->getBlock() == root->getBlock() ? used.size() : outerLoops;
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

ReduceOp findDot(Operation *owner) {
  for (ReduceOp reduce : owner->getRegion(0).getOps<ReduceOp>())
    if (reduce.isDot())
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

DenseSet<Value> findConstants(Operation *function) {
  DenseSet<Value> constants;
  for (Operation &op : function->getRegion(0).front()) {
    bool constant = op.getNumResults() == 1 && !usesSymbols(&op);
    op.walk([&](Operation *user) {
      for (Value operand : user->getOperands())
        constant &=
            !isa<TensorType>(operand.getType()) || constants.contains(operand);
    });
    if (constant)
      constants.insert(op.getResult(0));
  }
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
  for (Operation &op : formula.without_terminator()) {
    Operation *copy = builder.clone(op, mapping);
    reindex(copy, index);
    auto reduce = dyn_cast<ReduceOp>(copy);
    if (!reduce)
      continue;
    Index inner(index);
    for (auto [i, extent] : llvm::enumerate(reduce.getExtents()))
      inner.push_back(extent == 1 ? Expr(0) : Expr::loop(depth + i));
    for (Operation &nested : *reduce.getBody())
      reindex(&nested, inner);
  }
}

void tidyFormula(Operation *owner) {
  IRRewriter rewriter(owner->getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, owner);
  owner->getRegion(0).walk<WalkOrder::PostOrder, ReverseIterator>(
      [](Operation *op) {
        if (isOpTriviallyDead(op))
          op->erase();
      });
}

void tidyFunction(Operation *function) {
  Block &body = function->getRegion(0).front();
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body))) {
    if (isOpTriviallyDead(&op))
      op.erase();
    else if (isa<MapOp>(op))
      tidyFormula(&op);
  }
}

} // namespace lapidary::nn
