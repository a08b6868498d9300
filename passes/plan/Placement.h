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

  /// The distance of the element at `index` from the first.
  Expr locate(ArrayRef<Expr> index) const;
};

/// Decides where each tensor of a function lies, so that reshapes,
/// concatenations and outputs need no code: their sources are computed in
/// place. Where a source cannot be, a copying map is added to the function.
class Placements {
public:
  explicit Placements(func::FuncOp function);

  Placement get(Value tensor) const;
  /// The output that a buffer's owner is, if it is one.
  std::optional<unsigned> getOutputIndex(Value owner) const;

private:
  /// Has the tensor in `use` computed at `placement`.
  void claim(OpOperand &use, Placement placement);
  bool tryClaim(Value tensor, const Placement &placement);

  DenseMap<Value, Placement> claimed;
  DenseMap<Value, unsigned> outputs;
  /// For each op, how many symbols are read from data before it.
  DenseMap<Operation *, int> symbolsBefore;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_PLAN_PLACEMENT_H
