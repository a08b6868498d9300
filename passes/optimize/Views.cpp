#include "passes/optimize/Views.h"

#include "dialects/nn/Formula.h"
#include "dialects/nn/TensorBuilder.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace lapidary {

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
    // An input may be read under other names for its sizes, and those are the
    // ones that the loops have.
    if (getElementType(source) != getElementType(reshape) ||
        (isa<BlockArgument>(source) &&
         product(getShape(source)) != product(getShape(reshape))))
      return false;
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

void foldViewsInto(Operation *owner) {
  for (LoadOp load : collect<LoadOp>(owner))
    while (foldSource(load))
      ;
}

bool readsInOrder(MapOp map, LoadOp load) {
  ArrayRef<Expr> from = getShape(load.getSource()), to = map.getShape();
  Index index = loopIndices(to.size());
  for (auto [i, size] : llvm::zip_equal(index, to))
    i = size == 1 ? 0 : i;
  return product(from) == product(to) &&
         linearize(load.getIndices(), from) == linearize(index, to);
}

Value foldViews(MapOp map) {
  foldViewsInto(map);
  LoadOp view = getViewLoad(map);
  if (!view || !readsInOrder(map, view))
    return map;
  TensorBuilder b(map);
  Value same = b.reshape(b.tensor(view.getSource()), map.getShape()).getValue();
  map.replaceAllUsesWith(same);
  map.erase();
  return same;
}

Value permuteLoops(MapOp map, ArrayRef<int64_t> order) {
  SmallVector<int64_t> inverse = invertPermutationVector(order);
  TensorBuilder b(map);
  Tensor permuted =
      b.map(applyPermutation(map.getShape(), order), getElementType(map),
            [&](const Index &i) {
              IRMapping mapping;
              cloneFormula(b, *map.getBody(),
                           applyPermutation(ArrayRef(i), inverse), mapping);
              return Scalar(b, mapping.lookup(map.getYielded()));
            });
  return b.transpose(permuted, inverse).getValue();
}

} // namespace lapidary
