#include "dialects/nn/Formula.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace lapidary {

#define GEN_PASS_DEF_PROPAGATELAYOUTS
#include "passes/Passes.h.inc"

using namespace nn;

/// The index in the shape `to` of the element at `index` in the shape `from`,
/// unless finding it takes a division.
static std::optional<Index> reshapeIndex(ArrayRef<Expr> index,
                                         ArrayRef<Expr> from, ArrayRef<Expr> to,
                                         ArrayRef<Expr> extents) {
  Index result;
  while (!to.empty()) {
    // The shortest runs of dimensions that hold equally many elements.
    auto [taken, given] = [&] {
      for (size_t j = 1; j <= to.size(); ++j)
        for (size_t i = 0; i <= from.size(); ++i)
          if (product(from.take_front(i)) == product(to.take_front(j)))
            return std::pair(i, j);
      return std::pair(from.size(), to.size());
    }();
    Expr position = linearize(index.take_front(taken), from.take_front(taken));
    Index part = delinearize(position, to.take_front(given), extents);
    for (const Expr &i : part)
      if (i != position &&
          i.contains([](const Atom &atom) { return atom.kind == Atom::Div; }))
        return std::nullopt;
    llvm::append_range(result, part);
    index = index.drop_front(taken);
    from = from.drop_front(taken);
    to = to.drop_front(given);
  }
  return result;
}

/// Reads through a reshape that joins dimensions of a view, where they lie in
/// order in what the view reads: the pixels of a channels-last image, say.
static bool foldJoinedView(LoadOp load, ReshapeOp reshape) {
  auto map = reshape.getSource().getDefiningOp<MapOp>();
  LoadOp view = map ? getViewLoad(map) : nullptr;
  if (!view || load.getNumOperands() > 1)
    return false;
  Shape extents = getLoopExtents(load);
  Index index = delinearize(linearize(load.getIndices(), getShape(reshape)),
                            map.getShape(), extents);
  Expr offset = linearize(view.getIndices(), getShape(view.getSource()))
                    .at(index, extents);
  if (!offset.isLinear())
    return false;
  TensorBuilder b(getFormulaOwner(load));
  Tensor source = b.tensor(view.getSource());
  load.getSourceMutable().assign(b.reshape(source, source.count()).getValue());
  load.setIndices(offset);
  return true;
}

/// Makes `load` read one step closer to where its element really is.
static bool foldSource(LoadOp load) {
  Shape extents = getLoopExtents(load);
  Value source;
  Index index;
  if (auto reshape = load.getSource().getDefiningOp<ReshapeOp>()) {
    source = reshape.getSource();
    std::optional<Index> found = reshapeIndex(
        load.getIndices(), getShape(reshape), getShape(source), extents);
    if (!found)
      return foldJoinedView(load, reshape);
    index = *found;
  } else if (auto map = load.getSource().getDefiningOp<MapOp>()) {
    LoadOp view = getViewLoad(map);
    // A reduction reads each element often, so a copy beats dividing each time.
    if (!view ||
        (isa<ReduceOp>(load->getParentOp()) && !hasLinearIndices(view)))
      return false;
    source = view.getSource();
    for (const Expr &i : view.getIndices())
      index.push_back(i.at(load.getIndices(), extents));
    // Views that are not linear would multiply each other's length.
    constexpr int64_t longestIndex = 48;
    if (llvm::any_of(index, [](const Expr &i) {
          return i.getComplexity() > longestIndex;
        }))
      return false;
  } else {
    return false;
  }
  load.getSourceMutable().assign(source);
  load.setIndices(index);
  return true;
}

/// Folds the views that `map` reads. If it then copies a tensor in order, it is
/// replaced by a reshape. Returns what stands for it.
static Value foldViews(MapOp map) {
  for (LoadOp load : collect<LoadOp>(map))
    while (foldSource(load))
      ;
  LoadOp view = getViewLoad(map);
  if (!view)
    return map;
  ArrayRef<Expr> from = getShape(view.getSource()), to = map.getShape();
  Index index = loopIndices(to.size());
  for (auto [i, size] : llvm::zip_equal(index, to))
    i = size == 1 ? 0 : i;
  if (product(from) != product(to) ||
      linearize(view.getIndices(), from) != linearize(index, to))
    return map;
  TensorBuilder b(map);
  Value same = b.reshape(b.tensor(view.getSource()), to).getValue();
  map.replaceAllUsesWith(same);
  map.erase();
  return same;
}

static int64_t estimateCount(Value tensor) {
  return product(getShape(tensor)).estimate();
}

/// The order of the dimensions of `map` in which it reads its largest operand
/// from front to back. Dimensions that this leaves open keep their places.
static SmallVector<int64_t> getReadingOrder(MapOp map) {
  auto order = llvm::to_vector(llvm::seq<int64_t>(std::ssize(map.getShape())));
  // Among equals a `dot` goes first, since `map` may then be its epilogue.
  auto rank = [](LoadOp load) {
    auto source = load.getSource().getDefiningOp<MapOp>();
    return std::pair(estimateCount(load.getSource()),
                     source && findDot(source));
  };
  LoadOp main;
  for (LoadOp load : collect<LoadOp>(map))
    if (!main || rank(load) > rank(main))
      main = load;
  if (!main || !main.getVariables().empty())
    return order;

  SmallVector<std::tuple<size_t, int64_t, int64_t>> keys;
  for (int64_t dim : order)
    for (auto [position, i] : llvm::enumerate(main.getIndices()))
      if (i.usesLoop(dim)) {
        keys.emplace_back(
            position, -std::abs(i.getStride(dim).value_or(1).estimate()), dim);
        break;
      }
  auto sorted = keys;
  llvm::sort(sorted);
  for (auto [place, key] : llvm::zip_equal(keys, sorted))
    order[std::get<2>(place)] = std::get<2>(key);
  return order;
}

/// Replaces `op` by a view of `permuted`, which has its dimensions in `order`.
static void replaceWithView(TensorBuilder &b, Operation *op, Tensor permuted,
                            ArrayRef<int64_t> order) {
  Tensor view = b.transpose(permuted, invertPermutationVector(order));
  op->getResult(0).replaceAllUsesWith(view.getValue());
  op->erase();
}

static void followOperand(MapOp map) {
  // A view costs nothing, and a `dot` has chosen its order.
  if (getViewLoad(map) || findDot(map))
    return;
  SmallVector<int64_t> order = getReadingOrder(map);
  if (llvm::is_sorted(order))
    return;
  TensorBuilder b(map);
  Tensor permuted =
      b.map(applyPermutation(map.getShape(), order),
            map.getType().getElementType(), [&](const Index &i) {
              IRMapping mapping;
              cloneFormula(
                  b, *map.getBody(),
                  applyPermutation(ArrayRef(i), invertPermutationVector(order)),
                  mapping);
              return Scalar(b, mapping.lookup(map.getYielded()));
            });
  replaceWithView(b, map, permuted, order);
}

static void followOperand(ConcatOp concat) {
  Value largest = *llvm::max_element(concat.getParts(), [](Value a, Value b) {
    return estimateCount(a) < estimateCount(b);
  });
  auto view = largest.getDefiningOp<MapOp>();
  if (!view || !getViewLoad(view))
    return;
  SmallVector<int64_t> order = getReadingOrder(view);
  if (llvm::is_sorted(order))
    return;
  TensorBuilder b(concat);
  SmallVector<Tensor> parts;
  for (Value part : concat.getParts()) {
    Tensor permuted = b.transpose(b.tensor(part), order);
    parts.push_back(
        b.tensor(foldViews(permuted.getValue().getDefiningOp<MapOp>())));
  }
  int64_t axis = llvm::find(order, concat.getAxis()) - order.begin();
  replaceWithView(b, concat, b.concat(parts, axis), order);
}

namespace {

struct PropagateLayouts : impl::PropagateLayoutsBase<PropagateLayouts> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      for (Operation &op : llvm::make_early_inc_range(function.front())) {
        if (auto concat = dyn_cast<ConcatOp>(op)) {
          followOperand(concat);
        } else if (auto map = dyn_cast<MapOp>(op)) {
          Value before = map;
          if (foldViews(map) == before)
            followOperand(map);
        }
      }
      tidyFunction(function);
    }
  }
};

} // namespace
} // namespace lapidary
