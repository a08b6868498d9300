#include "dialects/nn/Sizes.h"

#include <algorithm>

namespace lapidary::nn {

Sizes::Sizes(ArrayRef<SizeSymbol> symbols) {
  for (const SizeSymbol &symbol : symbols)
    set(symbol);
}

Sizes::Sizes(Operation *scope) {
  scope->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto definer = dyn_cast<SizeDefiner>(op))
      for (const SizeSymbol &symbol : definer.getDefinedSizes())
        set(symbol);
    return isa<MapOp, RoutineOp>(op) ? WalkResult::skip()
                                     : WalkResult::advance();
  });
}

SizeSymbol Sizes::get(const Atom &symbol) const {
  auto found = symbols.find(symbol.id);
  assert(found != symbols.end() && "a symbol of another scope");
  return found->second;
}

SmallVector<SizeSymbol> Sizes::getAll(ArrayRef<Expr> symbols) const {
  SmallVector<SizeSymbol> all;
  for (const Expr &symbol : symbols)
    all.push_back(get(symbol));
  return all;
}

SizeRange Sizes::getRange(const Expr &expr) const {
  return findRange(expr, [&](const Atom &symbol) { return get(symbol).range; });
}

int64_t Sizes::evaluate(const Expr &expr,
                        function_ref<int64_t(const SizeSymbol &)> pick) const {
  auto replace = [&](const Atom &atom) {
    return Expr(atom.isSymbol() ? pick(get(atom)) : 0);
  };
  return expr.substitute(replace).getOffset();
}

int64_t Sizes::getTypical(const Expr &expr) const {
  return evaluate(expr, [](const SizeSymbol &size) { return size.typical; });
}

int64_t Sizes::getSmallest(const Expr &expr) const {
  return evaluate(expr, [](const SizeSymbol &size) {
    return std::clamp<int64_t>(1, size.range.min, size.range.max);
  });
}

static void forEachExprIn(Attribute attr,
                          function_ref<void(const Expr &)> visit) {
  if (auto expr = dyn_cast<ExprAttr>(attr))
    visit(expr.getValue());
  else if (auto list = dyn_cast<ExprListAttr>(attr))
    llvm::for_each(list.getValue(), visit);
  else if (auto array = dyn_cast<ArrayAttr>(attr))
    for (Attribute element : array)
      forEachExprIn(element, visit);
}

unsigned countSymbols(Operation *function) {
  unsigned count = 0;
  // The number of a symbol that is gone may still name a random op's stream.
  if (auto names =
          function->getAttrOfType<ArrayAttr>(NNDialect::symbolsAttrName))
    count = names.size();
  function->walk([&](SizeDefiner definer) {
    for (const SizeSymbol &symbol : definer.getDefinedSizes())
      count = std::max(count, symbol.id + 1);
  });
  return count;
}

void forEachAttributeExpr(Operation *op,
                          function_ref<void(const Expr &)> visit) {
  // Listing properties is slow, and most ops are of these kinds.
  if (isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect()))
    return;
  if (auto load = dyn_cast<LoadOp>(op)) {
    llvm::for_each(load.getIndices(), visit);
    llvm::for_each(load.getGuards(), visit);
    return;
  }
  NamedAttrList attrs(op->getRawDictionaryAttrs());
  if (op->getPropertiesStorage())
    op->getName().populateInherentAttrs(op, attrs);
  for (NamedAttribute attr : attrs)
    forEachExprIn(attr.getValue(), visit);
}

} // namespace lapidary::nn
