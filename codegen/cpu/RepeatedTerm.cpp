#include "codegen/cpu/RepeatedTerm.h"

#include "codegen/cpu/Reductions.h"
#include "dialects/nn/Formula.h"

namespace lapidary::cpu {
namespace {

/// Compares values within a reduction of one loop with values outside it, with
/// the kernel's last loop in place of the reduction's.
class Comparison {
public:
  explicit Comparison(size_t rank) : index(loopIndices(rank)) {
    index.push_back(Expr::loop(rank - 1));
  }

  bool areEqual(Value inner, Value outer);

private:
  bool areAlike(Operation *inner, Operation *outer) const;

  Index index;
  DenseMap<std::pair<Value, Value>, bool> known;
};

} // namespace

/// Whether the ops would be equal if their operands were.
bool Comparison::areAlike(Operation *inner, Operation *outer) const {
  if (!inner || !outer || inner->getName() != outer->getName() ||
      inner->getResultTypes() != outer->getResultTypes() ||
      inner->getNumOperands() != outer->getNumOperands() ||
      isa<nn::ReduceOp>(inner))
    return false;
  Index moved, wanted;
  nn::forEachExpr(inner,
                  [&](const Expr &expr) { moved.push_back(expr.at(index)); });
  nn::forEachExpr(outer, [&](const Expr &expr) { wanted.push_back(expr); });
  return moved.empty()
             ? inner->getAttrDictionary() == outer->getAttrDictionary()
             : moved == wanted;
}

bool Comparison::areEqual(Value inner, Value outer) {
  if (inner == outer)
    return true;
  if (auto found = known.find({inner, outer}); found != known.end())
    return found->second;
  Operation *first = inner.getDefiningOp(), *second = outer.getDefiningOp();
  bool equal = areAlike(first, second) &&
               llvm::equal(first->getOperands(), second->getOperands(),
                           [&](Value a, Value b) { return areEqual(a, b); });
  return known[{inner, outer}] = equal;
}

std::optional<RepeatedTerm> RepeatedTerm::find(exec::KernelOp kernel) {
  constexpr size_t cheapestKept = 16;
  ArrayRef<Expr> extents = kernel.getExtents();
  unsigned column = extents.size() - 1;
  exec::StoreOp store = kernel.getStore();
  for (auto reduce : kernel.getOps<nn::ReduceOp>()) {
    if (reduce.getExtents() != extents.take_back() || reduce.isDot() ||
        nn::getLoopsUsed(reduce).test(column) ||
        reduce.getBody()->getOperations().size() < cheapestKept ||
        !isa<FloatType>(reduce.getType()) ||
        reduce.getType() != nn::getElementType(store.getBuffer()) ||
        store.getOffset().getStride(column) != 1)
      continue;
    Comparison comparison(extents.size());
    for (Operation &op : kernel.getBody()->without_terminator())
      if (comparison.areEqual(reduce.getYielded()[0], op.getResult(0)))
        return RepeatedTerm{reduce, op.getResult(0)};
  }
  return std::nullopt;
}

void RepeatedTerm::reduceAndKeep(Emitter &e, Point &row) {
  auto keep = [&](Point &term) {
    Point column{term.index, term.lanes, term.mask};
    column.index.erase(column.index.end() - 2);
    e.write(e.get(reduce.getYielded()[0], term), column);
  };
  Value total = reduceInLanes(e, reduce, row, {.onTerm = keep});
  row.values[reduce] = total;
}

} // namespace lapidary::cpu
