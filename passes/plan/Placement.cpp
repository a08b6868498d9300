#include "passes/plan/Placement.h"

#include "dialects/nn/Formula.h"
#include "dialects/nn/Labels.h"
#include "dialects/nn/Storage.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/plan/Updates.h"

namespace lapidary {

using namespace nn;

Expr Placement::locate(ArrayRef<Expr> index) const {
  Expr distance;
  for (auto [i, stride] : llvm::zip_equal(index, strides))
    distance += i * stride;
  return distance;
}

Expr countBytes(Value tensor) {
  return product(getShape(tensor)) * getStorageSize(getElementType(tensor));
}

static Shape getDenseStrides(ArrayRef<Expr> shape) {
  Shape strides;
  for (size_t dim = 0; dim < shape.size(); ++dim)
    strides.push_back(product(shape.drop_front(dim + 1)));
  return strides;
}

/// The placement of the same elements under the shape `to`, if strides can
/// express it.
static std::optional<Placement>
reshape(Placement placement, ArrayRef<Expr> from, ArrayRef<Expr> to) {
  Shape dense = getDenseStrides(from), sizes, strides;
  bool isDense = true;
  for (auto [size, stride, tight] :
       llvm::zip_equal(from, placement.strides, dense)) {
    if (size == 1)
      continue;
    isDense &= stride == tight;
    sizes.push_back(size);
    strides.push_back(stride);
  }
  placement.strides = getDenseStrides(to);
  if (isDense)
    return placement;
  if (!llvm::equal(sizes, llvm::make_filter_range(
                              to, [](const Expr &size) { return size != 1; })))
    return std::nullopt;
  const Expr *next = strides.begin();
  for (auto [size, stride] : llvm::zip_equal(to, placement.strides))
    stride = size == 1 ? 0 : *next++;
  return placement;
}

bool isLoopOverBands(Operation *op) {
  return isa_and_present<LoopOp>(op) && op->hasAttr(bandsAttrName);
}

bool appends(OpOperand &passed) {
  if (OpOperand *output = findOutput(passed)) {
    std::optional<Update> update = findUpdate(passed, *output);
    return update && !update->carry;
  }
  auto loop = dyn_cast<LoopOp>(passed.getOwner()->getParentOp());
  return loop && isa<PassOp>(passed.getOwner()) &&
         getPrefix(passed.get()) ==
             loop.getBody()->getArgument(passed.getOperandNumber());
}

/// The output that is all that becomes of `tensor`, if a branch gives that.
static OpOperand *findOutputOfBranch(Value tensor) {
  auto branch = tensor.getDefiningOp<IfOp>();
  if (!branch || !tensor.hasOneUse() ||
      tensor.use_begin()->getOwner()->getBlock() != branch->getBlock())
    return nullptr;
  return findOutput(*tensor.use_begin());
}

OpOperand *findOutput(OpOperand &use) {
  Operation *user = use.getOwner();
  if (isa<func::ReturnOp>(user))
    return &use;
  if (!isa<PassOp>(user))
    return nullptr;
  return findOutputOfBranch(
      user->getParentOp()->getResult(use.getOperandNumber()));
}

bool isForwarded(Value tensor) { return findOutputOfBranch(tensor) != nullptr; }

bool Placements::tryClaim(Value tensor, const Placement &placement,
                          Block *block) {
  // The buffer must exist by the time that the tensor is computed, and so must
  // the symbols in its size. That of a band is made before its loop.
  Operation *op = tensor.getDefiningOp();
  if ((!isa_and_present<MapOp, RoutineOp, ConcatOp, ReshapeOp>(op) &&
       !isLoopOverBands(op)) ||
      op->getBlock() != block || claimed.contains(tensor) ||
      (placement.isOverwritten && !tensor.hasOneUse()) ||
      (!isLoopOverBands(block->getParentOp()) &&
       symbolsBefore.lookup(op) !=
           symbolsBefore.lookup(placement.owner.getDefiningOp())))
    return false;
  for (Operation *user : tensor.getUsers())
    if (isa<ReshapeOp>(user) &&
        !reshape(placement, getShape(tensor), getShape(user->getResult(0))))
      return false;
  if (auto alias = dyn_cast<ReshapeOp>(op)) {
    Value source = alias.getSource();
    std::optional<Placement> same =
        reshape(placement, getShape(tensor), getShape(source));
    if (!same || !tryClaim(source, *same, block))
      return false;
  }
  claimed[tensor] = placement;
  return true;
}

Value Placements::copy(OpOperand &use, Location location) {
  TensorBuilder b(use.getOwner());
  b.setLoc(location);
  Tensor source = b.tensor(use.get());
  use.set(b.copy(source, source.getElementType()).getValue());
  return use.get();
}

void Placements::claim(OpOperand &use, const Placement &placement) {
  if (!tryClaim(use.get(), placement, use.getOwner()->getBlock()))
    claimed[copy(use, use.getOwner()->getLoc())] = placement;
}

void Placements::claimWhole(OpOperand &use, bool isOverwritten) {
  Placement placement{use.get(), 0, getDenseStrides(getShape(use.get())),
                      isOverwritten};
  if (!tryClaim(use.get(), placement, use.getOwner()->getBlock())) {
    placement.owner = copy(use, use.get().getLoc());
    claimed[placement.owner] = placement;
  }
  destinations[placement.owner] = &use;
}

bool Placements::growsAt(Value tensor, const Placement &placement) const {
  OpOperand *destination = getDestination(placement.owner);
  return destination && appends(*destination) && placement.offset == 0 &&
         skipReshapes(tensor) == getPrefix(destination->get());
}

void Placements::placeParts(ConcatOp concat) {
  Placement next = get(concat);
  claimed[concat] = next;
  for (OpOperand &part : concat->getOpOperands()) {
    if (!growsAt(part.get(), next))
      claim(part, next);
    next.offset +=
        getShape(part.get())[concat.getAxis()] * next.strides[concat.getAxis()];
  }
}

/// The earlier bands lie where the whole will, and the next is computed there.
void Placements::placeBand(ConcatOp more) {
  Placement next = get(more->getParentOp()->getResult(0));
  next.offset += getShape(more.getParts().front())[more.getAxis()] *
                 next.strides[more.getAxis()];
  claim(more->getOpOperand(1), next);
}

/// Has the result of a loop over bands stand for the whole, whose shape is
/// known before the loop starts. The empty start then needs no buffer.
static void makeWhole(LoopOp loop) {
  Value result = loop.getResult(0);
  auto whole = cast<ReshapeOp>(*result.user_begin());
  result.setType(whole.getType());
  whole.replaceAllUsesWith(result);
  whole.erase();
  Operation *start = loop.getInitial().front().getDefiningOp();
  loop.getInitialMutable().clear();
  if (start->use_empty())
    start->erase();
}

void Placements::placeBlock(Block &block) {
  for (LoopOp loop : block.getOps<LoopOp>())
    if (isLoopOverBands(loop))
      makeWhole(loop);
  int symbols = 0;
  for (Operation &op : block) {
    // Claims look through one reshape only.
    if (auto alias = dyn_cast<ReshapeOp>(op))
      alias.setOperand(skipReshapes(alias.getSource()));
    symbolsBefore[&op] = symbols;
    symbols += decidesSizes(&op) ? 1 : 0;
  }
  // A result may be wanted in a later one, so that goes first.
  auto ops = llvm::to_vector(llvm::make_pointer_range(block));
  if (isLoopOverBands(block.getParentOp())) {
    ops.pop_back();
    placeBand(cast<ConcatOp>(ops.pop_back_val()));
  }
  for (Operation *op : llvm::reverse(ops)) {
    if (auto concat = dyn_cast<ConcatOp>(op)) {
      placeParts(concat);
    } else if (isa<RoutineOp>(op)) {
      for (auto [initial, result] :
           llvm::zip(op->getOpOperands(), op->getResults())) {
        Placement placement = get(result);
        claimed[result] = placement;
        placement.isOverwritten = true;
        claim(initial, placement);
      }
    } else if (isa<func::ReturnOp, PassOp, LoopOp>(op)) {
      for (OpOperand &use : op->getOpOperands())
        if (!isForwarded(use.get()) &&
            (!appends(use) || !isa<BlockArgument>(skipReshapes(use.get()))))
          claimWhole(use, /*isOverwritten=*/isa<LoopOp>(op));
    }
    if (isa<IfOp, LoopOp>(op))
      for (Region &region : op->getRegions())
        placeBlock(region.front());
  }
}

Placements::Placements(func::FuncOp function) {
  placeBlock(function.front());
  for (CallOp call : collect<CallOp>(function))
    for (OpOperand &use : call->getOpOperands())
      if (get(use.get()).strides != getDenseStrides(getShape(use.get())))
        copy(use, call.getLoc());
}

Placement Placements::get(Value tensor) const {
  if (auto found = claimed.find(tensor); found != claimed.end())
    return found->second;
  if (auto alias = tensor.getDefiningOp<ReshapeOp>()) {
    std::optional<Placement> same = reshape(
        get(alias.getSource()), getShape(alias.getSource()), getShape(tensor));
    assert(same && "a claim ignored a reshape");
    return *same;
  }
  return {tensor, 0, getDenseStrides(getShape(tensor))};
}

} // namespace lapidary
