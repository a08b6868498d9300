#ifndef LAPIDARY_PASSES_PLAN_PLACEMENT_H
#define LAPIDARY_PASSES_PLAN_PLACEMENT_H

#include "dialects/nn/NNOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace lapidary {

/// Where the elements of a tensor lie.
struct Placement {
  /// The tensor that fills the whole buffer.
  Value owner;
  /// In elements, as are the strides.
  Expr offset;
  Shape strides;
  /// Whether the elements change once their one user has taken them over.
  bool isOverwritten = false;

  /// The distance of the element at `index` from the first.
  Expr locate(ArrayRef<Expr> index) const;
};

/// The size of a buffer that holds `tensor` and no more.
Expr countBytes(Value tensor);

/// Whether `op` is a loop that fills in its result, a band in each step.
bool isLoopOverBands(Operation *op);

/// Whether sizes that follow `op` may depend on what only it finds out.
inline bool decidesSizes(Operation *op) {
  return isa<nn::ReadSizeOp, nn::DrawOp, nn::IfOp, nn::LoopOp>(op) &&
         !isLoopOverBands(op);
}

/// Whether `passed` starts with the argument that it replaces, in a loop's next
/// step or as a state in the next run. That can then grow where it is.
bool appends(OpOperand &passed);

/// The operand of the function's return that `use` is, or to which branches
/// pass it on with no other use; else null.
OpOperand *findOutput(OpOperand &use);
/// Whether `tensor` is such a result of a branch. Each side then writes the
/// output itself, and the result has no buffer.
bool isForwarded(Value tensor);

/// Decides where each tensor of a function lies, so that reshapes,
/// concatenations, outputs and what a region passes on need no code: their
/// sources are computed in place. Where a source cannot be, a copying map is
/// added to the function.
class Placements {
public:
  explicit Placements(func::FuncOp function);

  Placement get(Value tensor) const;
  /// The use for which the buffer of `owner` is made, if that says where it is:
  /// an output, a loop's initial value, or what a region passes on.
  OpOperand *getDestination(Value owner) const {
    return destinations.lookup(owner);
  }

private:
  void placeBlock(Block &block);
  void placeParts(nn::ConcatOp concat);
  void placeBand(nn::ConcatOp more);
  /// Has the tensor in `use` computed at `placement`.
  void claim(OpOperand &use, const Placement &placement);
  /// Gives it a buffer of its own, which is made for this use.
  void claimWhole(OpOperand &use, bool isOverwritten);
  bool tryClaim(Value tensor, const Placement &placement, Block *block);
  /// Replaces the tensor in `use` by a copy that is made just before.
  Value copy(OpOperand &use, Location location);
  /// Whether `tensor` is an argument that grows at `placement`.
  bool growsAt(Value tensor, const Placement &placement) const;

  DenseMap<Value, Placement> claimed;
  DenseMap<Value, OpOperand *> destinations;
  /// For each op, how often data has decided symbols before it in its block.
  DenseMap<Operation *, int> symbolsBefore;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_PLAN_PLACEMENT_H
