#include "passes/plan/Placement.h"

#include "dialects/nn/TensorBuilder.h"

namespace lapidary {

using namespace nn;

Expr Placement::locate(ArrayRef<Expr> index) const {
  Expr distance;
  for (auto [i, stride] : llvm::zip_equal(index, strides))
    distance += i * stride;
  return distance;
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

bool Placements::tryClaim(Value tensor, const Placement &placement) {
  // The buffer must exist by the time that the tensor is computed, and so must
  // the symbols in its size.
  Operation *op = tensor.getDefiningOp();
  if (!op || isa<ConstantOp>(op) || claimed.contains(tensor) ||
      symbolsBefore.lookup(op) !=
          symbolsBefore.lookup(placement.owner.getDefiningOp()))
    return false;
  for (Operation *user : tensor.getUsers())
    if (isa<ReshapeOp>(user) &&
        !reshape(placement, getShape(tensor), getShape(user->getResult(0))))
      return false;
  if (auto alias = dyn_cast<ReshapeOp>(op)) {
    Value source = alias.getSource();
    std::optional<Placement> same =
        reshape(placement, getShape(tensor), getShape(source));
    if (!same || !tryClaim(source, *same))
      return false;
  }
  claimed[tensor] = placement;
  return true;
}

void Placements::claim(OpOperand &use, Placement placement) {
  Operation *user = use.getOwner();
  bool isOutput = isa<func::ReturnOp>(user);
  if (!tryClaim(use.get(), placement)) {
    TensorBuilder b(user);
    b.setLoc(isOutput ? use.get().getLoc() : user->getLoc());
    Tensor source = b.tensor(use.get());
    use.set(b.copy(source, source.getElementType()).getValue());
    if (isOutput)
      placement.owner = use.get();
    claimed[use.get()] = placement;
  }
}

Placements::Placements(func::FuncOp function) {
  int symbols = 0;
  for (Operation &op : function.front()) {
    // Claims look through one reshape only.
    if (auto alias = dyn_cast<ReshapeOp>(op))
      if (auto earlier = alias.getSource().getDefiningOp<ReshapeOp>())
        alias.setOperand(earlier.getSource());
    symbolsBefore[&op] = symbols;
    symbols += isa<ReadSizeOp>(op) ? 1 : 0;
  }
  for (OpOperand &use : function.front().getTerminator()->getOpOperands()) {
    claim(use, {use.get(), 0, getDenseStrides(getShape(use.get()))});
    outputs[use.get()] = use.getOperandNumber();
  }
  // A concatenation may be a part of a later one, so that goes first.
  auto concats = llvm::to_vector(function.getOps<ConcatOp>());
  for (ConcatOp concat : llvm::reverse(concats)) {
    Placement next = get(concat);
    claimed[concat] = next;
    for (OpOperand &part : concat->getOpOperands()) {
      claim(part, next);
      next.offset += getShape(part.get())[concat.getAxis()] *
                     next.strides[concat.getAxis()];
    }
  }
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

std::optional<unsigned> Placements::getOutputIndex(Value owner) const {
  auto found = outputs.find(owner);
  return found == outputs.end() ? std::nullopt : std::optional(found->second);
}

} // namespace lapidary
