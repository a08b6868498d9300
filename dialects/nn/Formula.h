// A formula is the body of an `nn.map` or of an `exec.kernel`: scalar ops whose
// expressions name the loops round them. These functions query and rewrite one.

#ifndef LAPIDARY_DIALECTS_NN_FORMULA_H
#define LAPIDARY_DIALECTS_NN_FORMULA_H

#include "dialects/nn/NNOps.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SmallBitVector.h"

namespace lapidary::nn {

/// The map, routine or kernel that holds `op`.
Operation *getFormulaOwner(Operation *op);

/// The extents of the loops of a map, a routine or a kernel.
ArrayRef<Expr> getOwnExtents(Operation *owner);

/// The extents of all loops round `op`, outermost first.
Shape getLoopExtents(Operation *op);

/// Calls `visit` with each index expression of `op` itself.
void forEachExpr(Operation *op, function_ref<void(const Expr &)> visit);

/// The symbols in the formula and the extents of `owner`, in a fixed order.
Index getSymbols(Operation *owner);

/// The loops on which `value` depends, among those round the op that defines
/// it.
llvm::SmallBitVector getLoopsUsed(Value value);

/// All ops of one kind in a formula, in order.
template <typename OpT> SmallVector<OpT> collect(Operation *owner) {
  SmallVector<OpT> ops;
  owner->walk<WalkOrder::PreOrder>([&](OpT op) { ops.push_back(op); });
  return ops;
}

/// The first such reduction directly within `owner`, or null.
ReduceOp findReduction(Operation *owner, Combiner combiner);
inline ReduceOp findDot(Operation *owner) {
  return findReduction(owner, Combiner::Dot);
}

/// The load that is the whole of `map`, if it only rearranges one tensor's
/// elements; else null.
LoadOp getViewLoad(MapOp map);

/// The last loop of `owner` whose extent is not 1: the one that is vectorized.
std::optional<unsigned> getColumnLoop(Operation *owner);

/// Whether the indices or guards of `load` use a loop.
bool usesLoop(LoadOp load, unsigned loop);

/// Whether `load` finds its element with no division, minimum or maximum.
bool hasLinearIndices(LoadOp load);

/// `tensor`, or what it is a reshape of.
Value skipReshapes(Value tensor);

/// The tensor that lies at the start of `tensor`, which is that, reshaped and
/// with more joined to it along axis 0.
Value getPrefix(Value tensor);

/// The tensors of `function` that depend on no input and no symbol.
DenseSet<Value> findConstants(Operation *function);

/// Rewrites the expressions of `op` itself for loop `i` to be `index[i]`.
void reindex(Operation *op, ArrayRef<Expr> index);

/// Copies the ops of `formula`, but for its terminator, to the insertion point
/// of `builder`, which is within another formula. The copy computes the
/// element at `index`. `mapping` gets the copy of each value.
void cloneFormula(OpBuilder &builder, Block &formula, ArrayRef<Expr> index,
                  IRMapping &mapping);

/// Replaces `site`, a load of `producer`, by its formula, which goes `before`
/// an op. The value is rounded as if it had been stored.
void inlineLoad(MapOp producer, LoadOp site, Operation *before);

/// Moves `map` into a branch for the runs in which `guard` is not negative. The
/// others get a copy of it as it is now.
void moveIntoBranch(MapOp map, const Expr &guard);

/// Removes the unused and the repeated ops from the formula of `owner`.
void tidyFormula(Operation *owner);

/// Removes the unused tensors from `function`, and tidies each formula.
void tidyFunction(Operation *function);

} // namespace lapidary::nn

#endif // LAPIDARY_DIALECTS_NN_FORMULA_H
