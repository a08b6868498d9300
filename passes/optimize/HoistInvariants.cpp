#include "dialects/nn/Formula.h"
#include "dialects/nn/State.h"
#include "passes/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <set>

namespace lapidary {

#define GEN_PASS_DEF_HOISTINVARIANTS
#include "passes/Passes.h.inc"

using namespace nn;

using Symbols = std::set<Expr, ExprOrder>;

/// Whether `op` computes tensors from what is known before `parent` runs, given
/// the symbols that are `local` to that.
static bool isInvariant(Operation *op, Operation *parent,
                        const Symbols &local) {
  if (!isa<ConstantOp, MapOp, ReshapeOp, ConcatOp, RoutineOp>(op))
    return false;
  Index symbols = getSymbols(op);
  if (llvm::any_of(symbols, [&](const Expr &s) { return local.contains(s); }))
    return false;
  return llvm::all_of(collect<Operation *>(op), [&](Operation *user) {
    // What can fail must not run unless the model says so.
    return !isa<CheckIndexOp>(user) &&
           llvm::all_of(user->getOperands(), [&](Value operand) {
             Operation *holder = operand.getParentRegion()->getParentOp();
             return op->isAncestor(holder) || !parent->isAncestor(holder);
           });
  });
}

static void hoistFrom(Operation *parent, const DenseSet<Value> &constants) {
  Symbols local;
  auto noteSymbols = [&](Operation *op) {
    if (auto definer = dyn_cast<SizeDefiner>(op))
      for (const SizeSymbol &symbol : definer.getDefinedSizes())
        local.insert(symbol.getExpr());
  };
  noteSymbols(parent);
  for (Region &region : parent->getRegions()) {
    // A requirement may be what makes the loads after it safe.
    bool mayRunEarly = isa<LoopOp>(parent);
    for (Operation &op : llvm::make_early_inc_range(region.front())) {
      noteSymbols(&op);
      mayRunEarly &= !isa<RequireOp>(op);
      if (isInvariant(&op, parent, local) &&
          (mayRunEarly || constants.contains(op.getResult(0))))
        op.moveBefore(parent);
    }
  }
}

/// Moves into a side of `branch` the maps before it that only that side needs.
static void sinkInto(IfOp branch, const DenseSet<Value> &constants) {
  auto earlier = llvm::to_vector(llvm::make_pointer_range(
      llvm::make_range(branch->getBlock()->begin(), branch->getIterator())));
  for (Operation &op : llvm::make_pointee_range(llvm::reverse(earlier))) {
    if (!isa<MapOp, ReshapeOp>(op) || isCarry(&op) || op.use_empty() ||
        constants.contains(op.getResult(0)))
      continue;
    for (Region &side : branch->getRegions())
      if (llvm::all_of(op.getUsers(), [&](Operation *user) {
            return side.isAncestor(user->getParentRegion());
          }))
        op.moveBefore(&side.front().front());
  }
}

namespace {

struct HoistInvariants : impl::HoistInvariantsBase<HoistInvariants> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      DenseSet<Value> constants = findConstants(function);
      // Inner regions come first, so an op can leave several.
      function.walk([&](Operation *op) {
        if (isa<IfOp, LoopOp>(op))
          hoistFrom(op, constants);
      });
      for (IfOp branch : collect<IfOp>(function))
        sinkInto(branch, constants);
    }
  }
};

} // namespace
} // namespace lapidary
