// Removes repeated and unused ops. Upstream's CSE and DCE must keep every
// check, and every read of a size. These know more: no size changes within a
// formula, failing twice is failing once, and a check guards only its own
// result.

#include "dialects/nn/Formula.h"

#include "llvm/ADT/ScopedHashTable.h"

namespace lapidary::nn {
namespace {

/// Compares ops by what they compute.
struct SameComputation : llvm::DenseMapInfo<Operation *> {
  static unsigned getHashValue(const Operation *op) {
    return OperationEquivalence::computeHash(
        const_cast<Operation *>(op), OperationEquivalence::directHashValue,
        OperationEquivalence::ignoreHashValue,
        OperationEquivalence::IgnoreLocations);
  }
  static bool isEqual(const Operation *lhs, const Operation *rhs) {
    auto isOp = [](const Operation *op) {
      return op != getEmptyKey() && op != getTombstoneKey();
    };
    return lhs == rhs ||
           (isOp(lhs) && isOp(rhs) &&
            OperationEquivalence::isEquivalentTo(
                const_cast<Operation *>(lhs), const_cast<Operation *>(rhs),
                OperationEquivalence::IgnoreLocations));
  }
};

/// Replaces each op of a formula or a routine by an equal one before it.
class Merger {
public:
  void merge(Block &block);

private:
  struct Earlier {
    Operation *op = nullptr;
    int64_t writesBefore = 0;
  };
  using Table = llvm::ScopedHashTable<Operation *, Earlier, SameComputation>;

  Table known;
  int64_t writes = 0;
};

} // namespace

/// Whether `op` is one of `OpTs`, or has one within it.
template <typename... OpTs> static bool holds(Operation *op) {
  auto stop = [](Operation *nested) {
    return isa<OpTs...>(nested) ? WalkResult::interrupt()
                                : WalkResult::advance();
  };
  return op->walk(stop).wasInterrupted();
}

/// Whether nothing would miss `op`, which is in a formula or a routine.
static bool isUnused(Operation *op) {
  return op->use_empty() && !op->hasTrait<OpTrait::IsTerminator>() &&
         !holds<WriteOp>(op);
}

void Merger::merge(Block &block) {
  Table::ScopeTy scope(known);
  for (Operation &op : llvm::make_early_inc_range(block.without_terminator())) {
    // Were it kept, it could stand for a later op that is needed.
    if (isUnused(&op)) {
      op.erase();
      continue;
    }
    for (Region &region : op.getRegions())
      for (Block &nested : region)
        merge(nested);
    writes += isa<WriteOp>(op) ? 1 : 0;
    bool isRead = isa<ReadOp>(op);
    if (!isRead && holds<ReadOp, WriteOp, VariableOp>(&op))
      continue;

    Earlier earlier = known.lookup(&op);
    if (!earlier.op || (isRead && (earlier.op->getBlock() != &block ||
                                   earlier.writesBefore != writes))) {
      known.insert(&op, {&op, writes});
      continue;
    }
    if (isa<UnknownLoc>(earlier.op->getLoc()))
      earlier.op->setLoc(op.getLoc());
    op.replaceAllUsesWith(earlier.op);
    op.erase();
  }
}

/// From the end, so that a whole chain goes at once.
static void eraseUnused(Region &region) {
  for (Block &block : region)
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
      if (isUnused(&op))
        op.erase();
      else
        llvm::for_each(op.getRegions(), eraseUnused);
    }
}

void tidyFormula(Operation *owner) {
  Region &formula = owner->getRegion(0);
  Merger().merge(formula.front());
  eraseUnused(formula);
}

void tidyFunction(Operation *function) {
  for (Region &region : function->getRegions()) {
    for (Operation &op :
         llvm::make_early_inc_range(llvm::reverse(region.front()))) {
      bool hasFormula = isa<MapOp, RoutineOp>(op);
      if (hasFormula ? op.use_empty() : isOpTriviallyDead(&op))
        op.erase();
      else if (hasFormula)
        tidyFormula(&op);
      else
        tidyFunction(&op);
    }
  }
}

} // namespace lapidary::nn
