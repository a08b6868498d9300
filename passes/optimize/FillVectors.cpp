// A convolution has its features last, and those are a vector's lanes. This
// pass finds other lanes for those that have too few.

#include "dialects/nn/Formula.h"
#include "dialects/nn/Sizes.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"
#include "passes/optimize/Contiguous.h"
#include "passes/optimize/Views.h"

namespace lapidary {

#define GEN_PASS_DEF_FILLVECTORS
#include "passes/Passes.h.inc"

using namespace nn;

namespace {

/// A map whose `dot` of floats has at most half a panel of columns.
struct NarrowProduct {
  static std::optional<NarrowProduct> match(MapOp map, int64_t panelWidth);

  /// Has neighbouring groups share a vector, if there are enough.
  Value joinGroups() const;
  /// Has a vector run along a line of the image, with the features in planes.
  Value followLines(const Sizes &sizes) const;

  mutable MapOp map;
  mutable ReduceOp dot;
  mutable LoadOp image, filter;
  unsigned column;
  int64_t width, panelWidth;
};

} // namespace

std::optional<NarrowProduct> NarrowProduct::match(MapOp map,
                                                  int64_t panelWidth) {
  ReduceOp dot = findDot(map);
  std::optional<unsigned> column = getColumnLoop(map);
  if (!dot || !column || !dot.getType().isF32() ||
      dot.getExtents().size() < 2 || collect<ReduceOp>(map).size() != 1)
    return std::nullopt;
  int64_t width = map.getShape()[*column].getConstant().value_or(0);
  auto image = dot.getYielded()[0].getDefiningOp<LoadOp>(),
       filter = dot.getYielded()[1].getDefiningOp<LoadOp>();
  if (width == 0 || 2 * width > panelWidth || !image || !filter ||
      !usesLoop(filter, *column) || filter.getNumOperands() > 1 ||
      !image.getVariables().empty() || !hasLinearIndices(image))
    return std::nullopt;
  return NarrowProduct{map, dot, image, filter, *column, width, panelWidth};
}

Value NarrowProduct::joinGroups() const {
  Shape shape(map.getShape()), taps(dot.getExtents());
  if (column == 0 || panelWidth % width != 0 || usesLoop(image, column) ||
      !usesLoop(image, column - 1) || !usesLoop(filter, column - 1) ||
      !isAtMost(panelWidth, shape[column - 1] * width) ||
      !isAtMost(taps.back(), width) || taps[taps.size() - 2] == 1)
    return {};
  // With the taps of a line innermost, they share what is loaded for a channel.
  Index index = loopIndices(shape.size() + taps.size());
  std::swap(index.back(), index[index.size() - 2]);
  std::swap(taps.back(), taps[taps.size() - 2]);
  dot.setExtents(taps);
  for (Operation &op : *dot.getBody())
    reindex(&op, index);

  shape[column] *= std::exchange(shape[column - 1], 1);
  TensorBuilder b(map);
  Tensor joined = b.map(shape, getElementType(map), [&](Index i) {
    i[column - 1] = floorDiv(i[column], width);
    i[column] = mod(i[column], width);
    IRMapping mapping;
    cloneFormula(b, *map.getBody(), i, mapping);
    return Scalar(b, mapping.lookup(map.getYielded()));
  });
  return b.reshape(joined, map.getShape()).getValue();
}

Value NarrowProduct::followLines(const Sizes &sizes) const {
  auto order = llvm::to_vector(llvm::seq<int64_t>(std::ssize(map.getShape())));
  std::stable_partition(order.begin() + 1, order.end(), [&](int64_t loop) {
    return !usesLoop(image, loop) || usesLoop(filter, loop);
  });
  auto line = static_cast<unsigned>(order.back());
  bool isStrided = llvm::any_of(image.getIndices(), [&](const Expr &i) {
    return i.usesLoop(line) && i.getStride(line) != 1;
  });
  if (!usesLoop(image, line) || usesLoop(filter, line) || isStrided ||
      sizes.getTypical(map.getShape()[line]) < panelWidth)
    return {};
  // A copy into planes pays where a window reads each pixel several times, and
  // the features leave a narrow vector part empty too.
  bool isWindow = product(dot.getExtents().drop_back()) != 1;
  if (!isDenseAlong(image, line) && (!isWindow || 2 * width == panelWidth))
    return {};
  return permuteLoops(map, order);
}

static void noteReaders(Value tensor, DenseSet<Operation *> &readers) {
  for (Operation *user : tensor.getUsers())
    if (isa<ReshapeOp>(user))
      noteReaders(user->getResult(0), readers);
    else if (isa<LoadOp>(user))
      readers.insert(getFormulaOwner(user));
}

namespace {

struct FillVectors : impl::FillVectorsBase<FillVectors> {
  void runOnOperation() override {
    target::MachineAttr machine = target::getMachine(getOperation());
    if (machine.hasSharedTiles())
      return markAllAnalysesPreserved();
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      Sizes sizes(function);
      // Those that read a new view, at any remove, may now read through it.
      DenseSet<Operation *> readers;
      for (MapOp map : collect<MapOp>(function)) {
        if (readers.erase(map)) {
          Value before = map, after = foldViews(map);
          if (after != before || getViewLoad(map))
            noteReaders(after, readers);
          if (after != before)
            continue;
        }
        auto found = NarrowProduct::match(map, machine.getPanelWidth());
        Value better = found ? found->joinGroups() : nullptr;
        if (found && !better)
          better = found->followLines(sizes);
        if (!better)
          continue;
        map.replaceAllUsesWith(better);
        map.erase();
        noteReaders(better, readers);
      }
      llvm::for_each(readers, foldViewsInto);
      tidyFunction(function);
    }
  }
};

} // namespace
} // namespace lapidary
