#include "dialects/nn/Formula.h"
#include "dialects/nn/Sizes.h"
#include "dialects/nn/State.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"
#include "passes/optimize/StateShape.h"
#include "passes/optimize/Views.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace lapidary {

#define GEN_PASS_DEF_PROPAGATELAYOUTS
#include "passes/Passes.h.inc"

using namespace nn;

/// The one load of `map` that varies, if `map` is a function of its value alone
/// and reads the elements in order.
static LoadOp findOnlyStream(MapOp map) {
  LoadOp stream;
  for (Operation &op : *map.getBody()) {
    auto load = dyn_cast<LoadOp>(op);
    if (isa<ReduceOp, IndexOp>(op) || (load && load.getNumOperands() > 1))
      return nullptr;
    if (!load || getLoopsUsed(load).none())
      continue;
    if (stream || !readsInOrder(map, load))
      return nullptr;
    stream = load;
  }
  return stream;
}

/// Applies an elementwise `map` of a reshaped product before the reshape, where
/// it can be the product's epilogue.
static bool passReshape(MapOp map) {
  LoadOp stream = findOnlyStream(map);
  if (!stream || !stream.getSource().getDefiningOp<ReshapeOp>())
    return false;
  Value source = skipReshapes(stream.getSource());
  auto producer = source.getDefiningOp<MapOp>();
  if (!producer || !findDot(producer) ||
      getElementType(source) != getElementType(stream.getSource()) ||
      product(getShape(source)) != product(map.getShape()))
    return false;
  TensorBuilder b(map);
  Tensor applied = b.map(
      getShape(source), map.getType().getElementType(), [&](const Index &i) {
        IRMapping mapping;
        cloneFormula(b, *map.getBody(), Index(map.getShape().size(), 0),
                     mapping);
        auto copy = mapping.lookup(stream.getResult()).getDefiningOp<LoadOp>();
        Value element = b.tensor(source)(i).getValue();
        element.getDefiningOp()->moveBefore(copy);
        copy.replaceAllUsesWith(element);
        Value result = mapping.lookup(map.getYielded());
        return Scalar(b, result == copy.getResult() ? element : result);
      });
  map.replaceAllUsesWith(b.reshape(applied, map.getShape()).getValue());
  map.erase();
  return true;
}

/// Gives an elementwise `map` the loops of a product that it reads in order,
/// where those are its own, but cut finer. So what follows a grouped
/// convolution can be its epilogue, though it counts all groups' channels as
/// one.
static void refineLoops(MapOp map) {
  if (getViewLoad(map) || !map.getOps<ReduceOp>().empty())
    return;
  for (LoadOp load : map.getOps<LoadOp>()) {
    auto producer = skipReshapes(load.getSource()).getDefiningOp<MapOp>();
    if (!producer || producer == load.getSource().getDefiningOp() ||
        !findDot(producer) || load.getPadding() || !readsInOrder(map, load))
      continue;
    ArrayRef<Expr> finer = producer.getShape();
    Index index = delinearize(linearize(loopIndices(finer.size()), finer),
                              map.getShape(), finer);
    if (product(finer) != product(map.getShape()) ||
        !llvm::all_of(index, std::mem_fn(&Expr::isLinear)))
      continue;
    TensorBuilder b(map);
    Tensor refined = b.map(finer, getElementType(map), [&](const Index &) {
      IRMapping mapping;
      cloneFormula(b, *map.getBody(), index, mapping);
      return Scalar(b, mapping.lookup(map.getYielded()));
    });
    foldViewsInto(refined.getValue().getDefiningOp());
    map.replaceAllUsesWith(b.reshape(refined, map.getShape()).getValue());
    return map.erase();
  }
}

static int64_t estimateCount(Value tensor, const Sizes &sizes) {
  return sizes.getTypical(product(getShape(tensor)));
}

/// The first index of `load` that uses `loop`, or else one that is looked up
/// along it, as those of a Resize are. Null if there is neither.
static const Expr *findIndexAlong(LoadOp load, unsigned loop) {
  for (const Expr &i : load.getIndices())
    if (i.usesLoop(loop))
      return &i;
  for (const Expr &i : load.getIndices())
    if (i.contains([&](const Atom &atom) {
          return atom.kind == Atom::Operand &&
                 getLoopsUsed(load.getVariables()[atom.id]).test(loop);
        }))
      return &i;
  return nullptr;
}

/// The order of the dimensions of `map` in which it reads its largest operand
/// from front to back. Dimensions that this leaves open keep their places.
static SmallVector<int64_t> getReadingOrder(MapOp map, const Sizes &sizes) {
  auto order = llvm::to_vector(llvm::seq<int64_t>(std::ssize(map.getShape())));
  // Among equals, rows that fill a vector go first, and then a `dot`, since
  // `map` may then be its epilogue.
  int64_t panelWidth = target::getMachine(map).getPanelWidth();
  auto rank = [&](LoadOp load) {
    auto source = load.getSource().getDefiningOp<MapOp>();
    ArrayRef<Expr> shape = getShape(load.getSource());
    const auto last = llvm::find_if(llvm::reverse(shape),
                                    [](const Expr &size) { return size != 1; });
    return std::tuple(estimateCount(load.getSource(), sizes),
                      last != shape.rend() &&
                          sizes.getTypical(*last) >= panelWidth,
                      source && findDot(source));
  };
  LoadOp main;
  for (LoadOp load : collect<LoadOp>(map))
    if (!main || rank(load) > rank(main))
      main = load;
  if (!main)
    return order;

  SmallVector<std::tuple<size_t, int64_t, int64_t>> keys;
  for (int64_t dim : order)
    if (const Expr *i = findIndexAlong(main, dim))
      keys.emplace_back(
          i - main.getIndices().data(),
          -std::abs(sizes.getTypical(i->getStride(dim).value_or(1))), dim);
  auto sorted = keys;
  llvm::sort(sorted);
  for (auto [place, key] : llvm::zip_equal(keys, sorted))
    order[std::get<2>(place)] = std::get<2>(key);
  return order;
}

static void followOperand(MapOp map, const Sizes &sizes) {
  // A view costs nothing, and a `dot` has chosen its order.
  if (getViewLoad(map) || findDot(map))
    return;
  SmallVector<int64_t> order = getReadingOrder(map, sizes);
  if (!llvm::is_sorted(order)) {
    auto view = permuteLoops(map, order).getDefiningOp<MapOp>();
    map.replaceAllUsesWith(view.getResult());
    map.erase();
    map = getViewLoad(view).getSource().getDefiningOp<MapOp>();
  }
  refineLoops(map);
}

/// `first` and `second` as one view, if they are views that meet along `axis`.
static std::optional<Tensor> joinViews(TensorBuilder &b, Tensor first,
                                       Tensor second, int64_t axis) {
  auto getView = [](Tensor part) {
    auto map = part.getValue().getDefiningOp<MapOp>();
    return map ? getViewLoad(map) : nullptr;
  };
  LoadOp head = getView(first), tail = getView(second);
  if (!head || !tail || head.getSource() != tail.getSource() ||
      !hasLinearIndices(head))
    return std::nullopt;
  auto locate = [&](const Index &i) {
    return Index(llvm::map_range(head.getIndices(),
                                 [&](const Expr &e) { return e.at(i); }));
  };
  Shape shape(first.shape());
  Index beyond = loopIndices(shape.size());
  beyond[axis] += shape[axis];
  if (ArrayRef<Expr>(locate(beyond)) != tail.getIndices())
    return std::nullopt;
  shape[axis] += second.dim(axis);
  Tensor joined = b.view(b.tensor(head.getSource()), shape, locate);
  return b.tensor(foldViews(joined.getValue().getDefiningOp<MapOp>()));
}

/// Adds `part` to those of a concatenation. The pieces of a split become whole
/// again, and can then be computed in place.
static void appendPart(TensorBuilder &b, SmallVectorImpl<Tensor> &parts,
                       Tensor part, int64_t axis) {
  if (std::optional<Tensor> joined =
          parts.empty() ? std::nullopt : joinViews(b, parts.back(), part, axis))
    parts.back() = *joined;
  else
    parts.push_back(part);
}

static void followOperand(ConcatOp concat, const Sizes &sizes) {
  // What a loop or a run appends to must stay as it lies.
  if (auto prefix = dyn_cast<BlockArgument>(getPrefix(concat));
      prefix &&
      (isState(prefix) || isa<LoopOp>(prefix.getOwner()->getParentOp())))
    return;
  Value largest = *llvm::max_element(concat.getParts(), [&](Value a, Value b) {
    return estimateCount(a, sizes) < estimateCount(b, sizes);
  });
  auto view = largest.getDefiningOp<MapOp>();
  if (!view || !getViewLoad(view))
    return;
  SmallVector<int64_t> order = getReadingOrder(view, sizes);
  if (llvm::is_sorted(order))
    return;
  TensorBuilder b(concat);
  int64_t axis = llvm::find(order, concat.getAxis()) - order.begin();
  SmallVector<Tensor> parts;
  for (Value part : concat.getParts()) {
    Value permuted = b.transpose(b.tensor(part), order).getValue();
    appendPart(b, parts, b.tensor(foldViews(permuted.getDefiningOp<MapOp>())),
               axis);
  }
  concat.replaceAllUsesWith(
      b.transpose(b.concat(parts, axis), invertPermutationVector(order))
          .getValue());
  concat.erase();
}

/// Where a reshape only gives other names to the sizes of a view, as for the
/// parts of a concatenation, the view takes those names, and can be folded.
static void renameView(ReshapeOp reshape, const SizeRelations &relations) {
  auto view = reshape.getSource().getDefiningOp<MapOp>();
  if (!view || !getViewLoad(view) || !relations.onlyRenames(reshape))
    return;
  Value renamed = OpBuilder(reshape).clone(*view)->getResult(0);
  renamed.setType(reshape.getType());
  reshape.replaceAllUsesWith(renamed);
  reshape.erase();
}

static void propagateWithin(Operation *parent, const Sizes &sizes,
                            const SizeRelations &relations) {
  for (Region &region : parent->getRegions()) {
    for (Operation &op : llvm::make_early_inc_range(region.front())) {
      if (auto concat = dyn_cast<ConcatOp>(op)) {
        followOperand(concat, sizes);
      } else if (auto reshape = dyn_cast<ReshapeOp>(op)) {
        renameView(reshape, relations);
      } else if (isa<RoutineOp>(op) || isCarry(&op)) {
        foldViewsInto(&op);
      } else if (auto map = dyn_cast<MapOp>(op)) {
        Value before = map;
        if (foldViews(map) == before && !passReshape(map))
          followOperand(map, sizes);
      } else {
        propagateWithin(&op, sizes, relations);
      }
    }
  }
}

namespace {

struct PropagateLayouts : impl::PropagateLayoutsBase<PropagateLayouts> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      propagateWithin(function, Sizes(function), SizeRelations(function, {}));
      tidyFunction(function);
    }
  }
};

} // namespace
} // namespace lapidary
