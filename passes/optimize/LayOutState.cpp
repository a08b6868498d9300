#include "dialects/nn/Formula.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"
#include "passes/optimize/StateShape.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace lapidary {

#define GEN_PASS_DEF_LAYOUTSTATE
#include "passes/Passes.h.inc"

using namespace nn;

namespace {

/// Moves one axis of a state to the front, in its argument, in its result, and
/// in the ops that make one of the other. Every other user gets a view in the
/// model's order, which later passes fold into its loads.
class AxisMover {
public:
  AxisMover(const SizeRelations &relations, int64_t axis, int64_t rank);

  /// Moves the axis of `tensor`, whose definition is ready for that, and of
  /// what is made of it with no copy.
  void retype(Value tensor);
  /// Has `use` take its tensor with the axis moved.
  void demand(OpOperand &use);

private:
  Shape permute(ArrayRef<Expr> shape) const {
    return Shape(applyPermutation(shape, order));
  }
  /// Where the model's `axis` goes.
  int64_t locate(int64_t axis) const { return inverse[axis]; }
  /// Takes the op of `use`, which has a view, along if it can.
  void follow(OpOperand &use);
  /// Has a reshape that joins or splits only the other axes, as those of the
  /// batch and the heads, work on the tensor behind its view.
  void regroup(ReshapeOp reshape);
  void moveCarry(MapOp carry);
  void moveRoutine(RoutineOp routine, unsigned number);

  const SizeRelations &relations;
  SmallVector<int64_t> order, inverse;
  /// The tensor behind each view.
  DenseMap<Value, Value> moved;
};

struct LayOutState : impl::LayOutStateBase<LayOutState> {
  void runOnOperation() override;
};

} // namespace

/// The permutation that moves `axis` to the front.
static SmallVector<int64_t> putFirst(int64_t axis, int64_t rank) {
  auto order = llvm::to_vector(llvm::seq(rank));
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  return order;
}

AxisMover::AxisMover(const SizeRelations &relations, int64_t axis, int64_t rank)
    : relations(relations), order(putFirst(axis, rank)),
      inverse(invertPermutationVector(order)) {}

void AxisMover::retype(Value tensor) {
  auto uses = llvm::to_vector(llvm::make_pointer_range(tensor.getUses()));
  tensor.setType(
      nn::TensorType::get(permute(getShape(tensor)), getElementType(tensor)));
  Operation *op = tensor.getDefiningOp();
  TensorBuilder b(op ? op->getNextNode() : &tensor.getParentBlock()->front());
  // A view's shape may use the sizes of the inputs.
  while (isa<InputSizeOp>(*b.getInsertionPoint()))
    b.setInsertionPointAfter(&*b.getInsertionPoint());
  b.setLoc(tensor.getLoc());
  Value view = b.transpose(b.tensor(tensor), inverse).getValue();
  moved[view] = tensor;
  for (OpOperand *use : uses)
    use->set(view);
  for (OpOperand *use : uses)
    if (use->get() == view)
      follow(*use);
}

void AxisMover::regroup(ReshapeOp reshape) {
  ArrayRef<Expr> from = getShape(reshape.getSource()), to = getShape(reshape);
  if (getElementType(reshape.getSource()) != getElementType(reshape))
    return;
  for (int64_t axis : llvm::seq(std::ssize(to))) {
    if (to[axis] != from[order.front()] ||
        product(to.take_front(axis)) != product(from.take_front(order.front())))
      continue;
    SmallVector<int64_t> own = putFirst(axis, std::ssize(to));
    TensorBuilder b(reshape);
    Tensor grouped = b.reshape(b.tensor(moved.lookup(reshape.getSource())),
                               applyPermutation(to, own));
    return reshape.replaceAllUsesWith(
        b.transpose(grouped, invertPermutationVector(own)).getValue());
  }
}

void AxisMover::moveCarry(MapOp carry) {
  LoadOp cache = getCarriedLoad(carry);
  cache.getSourceMutable().assign(moved.lookup(cache.getSource()));
  cache.setIndices(permute(cache.getIndices()));
  carry->setAttr(carriesAttrName, Builder(carry).getI64IntegerAttr(
                                      locate(getCarriedAxis(carry))));
  // Indices are simplified by the extents, so those must be the new ones.
  nn::TensorType type = carry.getType();
  carry.getResult().setType(
      nn::TensorType::get(permute(type.getShape()), type.getElementType()));
  Index loops = loopIndices(order.size());
  for (Operation &op : *carry.getBody())
    reindex(&op, applyPermutation(ArrayRef(loops), inverse));
  carry.getResult().setType(type);
  retype(carry);
}

void AxisMover::moveRoutine(RoutineOp routine, unsigned number) {
  demand(routine->getOpOperand(number));
  Value buffer = routine.getBody()->getArgument(number);
  buffer.setType(routine->getOperand(number).getType());
  for (Operation *access : buffer.getUsers()) {
    if (auto read = dyn_cast<ReadOp>(access))
      read.setIndices(permute(read.getIndices()));
    else if (auto write = dyn_cast<WriteOp>(access))
      write.setIndices(permute(write.getIndices()));
  }
  retype(routine.getResult(number));
}

void AxisMover::follow(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto reshape = dyn_cast<ReshapeOp>(user)) {
    if (!relations.onlyRenames(reshape))
      return regroup(reshape);
    demand(use);
    retype(reshape);
  } else if (auto concat = dyn_cast<ConcatOp>(user)) {
    if (use.getOperandNumber() != 0)
      return;
    for (OpOperand &part : concat->getOpOperands())
      demand(part);
    concat.setAxis(locate(static_cast<int64_t>(concat.getAxis())));
    retype(concat);
  } else if (auto routine = dyn_cast<RoutineOp>(user)) {
    moveRoutine(routine, use.getOperandNumber());
  } else if (Operation *map = user->getParentOp();
             isCarry(map) && getCarriedLoad(cast<MapOp>(map)) == user) {
    moveCarry(cast<MapOp>(map));
  }
}

void AxisMover::demand(OpOperand &use) {
  if (auto branch = use.get().getDefiningOp<IfOp>()) {
    auto result = cast<OpResult>(use.get());
    for (Region &side : branch->getRegions())
      demand(side.front().back().getOpOperand(result.getResultNumber()));
    // This use alone is to get no view.
    use.drop();
    retype(result);
    use.set(result);
  } else if (Value source = moved.lookup(use.get())) {
    use.set(source);
  } else {
    TensorBuilder b(use.getOwner());
    b.setLoc(use.get().getLoc());
    use.set(b.transpose(b.tensor(use.get()), order).getValue());
  }
}

/// Legalization leaves a port's name on the first of its tensors.
static constexpr StringLiteral portNameAttrName = "onnx.name";

/// The number of the argument or the result that starts the port `name`.
static unsigned findPort(ArrayAttr ports, Attribute name) {
  const auto *found = llvm::find_if(ports, [&](Attribute attrs) {
    return cast<DictionaryAttr>(attrs).get(portNameAttrName) == name;
  });
  return found - ports.begin();
}

/// Checks that the result `number` is one tensor, of the rank of `past`.
static LogicalResult checkRank(func::FuncOp function, BlockArgument past,
                               unsigned number) {
  if (number + 1 < function.getNumResults() &&
      !function.getResultAttr(number + 1, portNameAttrName))
    return emitError(past.getLoc(), "it cannot be a state: only a run could "
                                    "tell the rank of its output");
  size_t rank = getShape(function.front().back().getOperand(number)).size();
  if (rank == getShape(past).size())
    return success();
  return emitError(past.getLoc())
         << "it cannot be a state: it has rank " << getShape(past).size()
         << ", but its output has rank " << rank;
}

static void annotate(func::FuncOp function, unsigned argument, unsigned result,
                     const StateShape &shape) {
  Builder b(function);
  function.setResultAttr(result, feedsAttrName, b.getI64IntegerAttr(argument));
  function.setArgAttr(argument, outerAxisAttrName,
                      b.getI64IntegerAttr(shape.outerAxis));
  function.setArgAttr(argument, firstShapeAttrName,
                      b.getAttr<ExprListAttr>(ArrayRef(shape.first)));
  if (shape.grows)
    function.setArgAttr(argument, growsAttrName, b.getUnitAttr());
}

static LogicalResult layOut(func::FuncOp function, DictionaryAttr pairs) {
  SmallVector<BlockArgument> pasts;
  SmallVector<unsigned> results;
  for (NamedAttribute pair : pairs) {
    pasts.push_back(function.getArgument(
        findPort(function.getArgAttrsAttr(), pair.getName())));
    results.push_back(findPort(function.getResAttrsAttr(), pair.getValue()));
  }
  Operation &end = function.front().back();
  SizeRelations relations(function, pasts);
  SmallVector<int64_t> axes;
  for (auto [past, result] : llvm::zip_equal(pasts, results)) {
    if (failed(checkRank(function, past, result)))
      return failure();
    FailureOr<StateShape> shape =
        relations.addState(past, end.getOperand(result));
    if (failed(shape))
      return failure();
    annotate(function, past.getArgNumber(), result, *shape);
    axes.push_back(shape->outerAxis);
  }
  for (auto [past, result, axis] : llvm::zip_equal(pasts, results, axes)) {
    if (axis == 0)
      continue;
    AxisMover mover(relations, axis, std::ssize(getShape(past)));
    mover.retype(past);
    mover.demand(end.getOpOperand(result));
  }
  function.setType(FunctionType::get(function.getContext(),
                                     function.front().getArgumentTypes(),
                                     end.getOperandTypes()));
  tidyFunction(function);
  return success();
}

void LayOutState::runOnOperation() {
  for (auto function : getOperation().getOps<func::FuncOp>())
    if (Attribute pairs = function->removeAttr(statesAttrName);
        pairs && failed(layOut(function, cast<DictionaryAttr>(pairs))))
      signalPassFailure();
}

} // namespace lapidary
