// The attributes by which an output may take the place of an input: as a state,
// which a session keeps from run to run, or as a cache that a caller has bound
// to both.

#ifndef LAPIDARY_DIALECTS_NN_STATE_H
#define LAPIDARY_DIALECTS_NN_STATE_H

#include "dialects/nn/NNOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace lapidary::nn {

/// Of a function, until `nn-lay-out-state` has run: for the name of each input
/// that is a state, the name of its output.
constexpr StringLiteral statesAttrName = "nn.states";

// That pass leaves the next four.

/// Of a state's result: the number of its argument.
constexpr StringLiteral feedsAttrName = "nn.feeds";

/// Of a state's argument: which of the model's axes it has moved to the front.
constexpr StringLiteral outerAxisAttrName = "nn.outer_axis";

/// Likewise: that the size on that axis may change from run to run.
constexpr StringLiteral growsAttrName = "nn.grows";

/// Likewise: its shape in the first run, in the model's order. Each size is a
/// number, or the symbol of another input's.
constexpr StringLiteral firstShapeAttrName = "nn.first_shape";

/// Of a *carry*: a map that copies a cache for a routine to write rows into,
/// along the axis that this gives. The cache is the source of the map's first
/// load. If the routine is given the cache itself instead, its result differs
/// only in rows that are not in use.
constexpr StringLiteral carriesAttrName = "nn.carries";

/// Of a carry: the first row that the routine may write, and the end of those.
constexpr StringLiteral rowsAttrName = "nn.rows";

inline bool isCarry(Operation *op) {
  return isa_and_present<MapOp>(op) && op->hasAttr(carriesAttrName);
}

inline int64_t getCarriedAxis(MapOp carry) {
  return carry->getAttrOfType<IntegerAttr>(carriesAttrName).getInt();
}

inline LoadOp getCarriedLoad(MapOp carry) {
  return *carry.getOps<LoadOp>().begin();
}

/// The carry from which a routine makes `tensor`, or null.
inline MapOp findCarry(Value tensor) {
  auto routine = tensor.getDefiningOp<RoutineOp>();
  if (!routine || routine.getInitial().empty() ||
      tensor != routine.getResult(0))
    return nullptr;
  Operation *base = routine.getInitial().front().getDefiningOp();
  return isCarry(base) ? cast<MapOp>(base) : nullptr;
}

/// Whether `tensor` is the argument of a state that has been laid out.
inline bool isState(Value tensor) {
  auto argument = dyn_cast<BlockArgument>(tensor);
  auto function =
      argument ? dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp())
               : nullptr;
  return function &&
         function.getArgAttr(argument.getArgNumber(), outerAxisAttrName);
}

} // namespace lapidary::nn

#endif // LAPIDARY_DIALECTS_NN_STATE_H
