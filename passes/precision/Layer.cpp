#include "passes/precision/Layer.h"

#include "dialects/nn/Attention.h"
#include "dialects/nn/Precision.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

namespace lapidary {

using namespace nn;

/// The load that is `factor`, if it needs nothing else of its formula.
static LoadOp getPlainLoad(ReduceOp dot, Value factor) {
  auto load = factor.getDefiningOp<LoadOp>();
  if (!load || load->getParentOp() != dot || !load.getVariables().empty() ||
      (load.getPadding() && !matchPattern(load.getPadding(), m_AnyZeroFloat())))
    return {};
  return load;
}

static std::optional<Layer> match(MapOp map, const DenseSet<Value> &constants) {
  if (ReduceOp attend = findReduction(map, Combiner::Attend))
    return Layer{Layer::Attention, map, attend};
  ReduceOp dot = findDot(map);
  std::optional<unsigned> column = getColumnLoop(map);
  if (!dot || !column || !isa<FloatType>(dot.getType()) ||
      dot.getExtents().empty() || constants.contains(map))
    return std::nullopt;
  LoadOp input = getPlainLoad(dot, dot.getYielded()[0]),
         weights = getPlainLoad(dot, dot.getYielded()[1]);
  if (!input || !weights || !usesLoop(weights, *column))
    return std::nullopt;

  // Integer sums of more terms than this could leave no bits for a weight.
  constexpr int64_t deepest = 1 << 20;
  Layer layer{Layer::Weightless, map, dot, input, weights};
  Expr depth = product(dot.getExtents());
  bool hasWeights =
      constants.contains(weights.getSource()) &&
      !constants.contains(input.getSource()) && !weights.getPadding() &&
      depth.getConstant() && depth != 0 && isAtMost(depth, deepest) &&
      product(layer.getColumns()).getConstant().value_or(0) > 0 &&
      llvm::none_of(weights.getIndices(), std::mem_fn(&Expr::usesSymbols));
  bool isOuterProduct = !usesLoop(input, *column);
  if (hasWeights)
    layer.kind = isOuterProduct ? Layer::Dense : Layer::Depthwise;
  return hasWeights || isOuterProduct ? std::optional(layer) : std::nullopt;
}

SmallVector<Layer> findLayers(Operation *function) {
  DenseSet<Value> constants = findConstants(function);
  SmallVector<Layer> layers;
  for (MapOp map : collect<MapOp>(function))
    if (std::optional<Layer> layer = match(map, constants))
      layers.push_back(*layer);
  return layers;
}

Precision Layer::fit(Precision wanted, bool hasSamples,
                     target::MachineAttr machine) const {
  using enum Precision;
  if (kind == Attention)
    return wanted != Full && wanted != Winograd &&
                   !isAtMost(countQueries(), fewRows) &&
                   llvm::any_of(machine.getVariants(), target::findWordRow)
               ? Int16
               : Full;
  // To find a depthwise layer's range in each run would take longer than the
  // layer does.
  bool hasGrid = kind != Weightless && hasSamples;
  bool fits = wanted == Bf16 || (wanted == Int16  ? hasGrid
                                 : wanted == Int8 ? hasGrid || kind == Dense
                                                  : kind == Dense);
  return fits ? wanted : Full;
}

/// Whether `index` of the input uses no loop that the weights do not.
static bool followsWeights(const Layer &layer, const Expr &index) {
  return !index.contains([&](const Atom &atom) {
    return atom.isSymbol() ||
           (atom.kind == Atom::Loop && !usesLoop(layer.weights, atom.id));
  });
}

static std::optional<size_t> findChannels(const Layer &layer) {
  // An image's colours are alike, and are multiplied fastest as planes.
  constexpr int64_t mostColours = 4;
  ArrayRef<Expr> shape = getShape(layer.input.getSource());
  Shape extents = getLoopExtents(layer.input);
  for (size_t dim : llvm::reverse(llvm::seq(shape.size()))) {
    const Expr &index = layer.input.getIndices()[dim];
    bool isLast = dim + 1 == shape.size();
    if (shape[dim].getConstant().value_or(0) > (isLast ? 1 : mostColours) &&
        (isLast || !index.getConstant()) && followsWeights(layer, index) &&
        isAtMost(0, index, extents) && isAtMost(index, shape[dim] - 1, extents))
      return dim;
  }
  return std::nullopt;
}

int64_t Layer::countChannels() const {
  std::optional<size_t> dim = findChannels(*this);
  return dim ? getShape(input.getSource())[*dim].getOffset() : 1;
}

Expr Layer::getChannel(ArrayRef<Expr> index) const {
  std::optional<size_t> dim = findChannels(*this);
  return dim ? input.getIndices()[*dim].at(index) : 0;
}

bool Layer::multipliesRows() const {
  ArrayRef<Expr> indices = input.getIndices();
  size_t rank = map.getShape().size(), loops = getLoopExtents(input).size();
  auto isSummed = [&](const Expr &i) {
    return llvm::any_of(llvm::seq(rank, loops),
                        [&](size_t loop) { return i.usesLoop(loop); });
  };
  return kind == Dense && !input.getPadding() && !indices.empty() &&
         indices.back() == Expr::loop(loops - 1) &&
         getShape(input.getSource()).back() == getDepth() &&
         dot.getExtents().back() == getDepth() &&
         llvm::none_of(indices.drop_back(), isSummed);
}

Expr Layer::countQueries() const {
  nn::Attention parts(dot);
  Expr count = 1;
  for (auto [loop, extent] : llvm::enumerate(map.getShape().drop_back()))
    count *= parts.isQueryLoop(loop) ? extent : 1;
  return count;
}

/// The first index and the count of what `load` reads along `dim`, unless that
/// is all of it, or all but what a stride leaves over.
static std::optional<std::pair<Expr, Expr>> findSlice(LoadOp load, size_t dim) {
  Shape extents = getLoopExtents(load);
  const Expr &index = load.getIndices()[dim];
  Expr first = index.at(Index(extents.size())), count = 1,
       size = getShape(load.getSource())[dim];
  int64_t longestStride = 0;
  for (auto [loop, extent] : llvm::enumerate(extents)) {
    auto uses = [&](const Expr &e) { return e.usesLoop(loop); };
    std::optional<Expr> stride = index.getStride(loop);
    if (!uses(index))
      continue;
    if (!stride || stride->getConstant().value_or(0) <= 0 ||
        llvm::any_of(load.getGuards(), uses))
      return std::nullopt;
    count += *stride * (extent - 1);
    longestStride = std::max(longestStride, stride->getOffset());
  }
  if (longestStride == 0 ? size == 1 || load.getPadding()
                         : first == 0 && !isAtMost(count + longestStride, size))
    return std::nullopt;
  return std::pair(first, max(count, 0));
}

void Layer::isolateInput(bool hasChannels) const {
  Shape shape(getShape(input.getSource()));
  Index starts(shape.size()), indices(input.getIndices());
  for (auto [dim, index] : llvm::enumerate(indices)) {
    // What may be a channel keeps its place.
    bool stays = hasChannels && followsWeights(*this, index) &&
                 (!index.getConstant() || dim + 1 == shape.size());
    if (auto slice = stays ? std::nullopt : findSlice(input, dim)) {
      std::tie(starts[dim], shape[dim]) = *slice;
      index += -starts[dim];
    }
  }
  auto order = llvm::to_vector(llvm::seq<int64_t>(std::ssize(shape)));
  if (std::optional<size_t> dim = findChannels(*this); dim && hasChannels)
    std::rotate(&order[*dim], &order[*dim] + 1, order.end());
  if (llvm::is_sorted(order) &&
      ArrayRef<Expr>(shape) == getShape(input.getSource()))
    return;
  TensorBuilder b(map);
  b.setLoc(dot.getLoc());
  Tensor part = b.view(b.tensor(input.getSource()),
                       applyPermutation(shape, order), [&](const Index &i) {
                         Index at = starts;
                         for (auto [place, dim] : llvm::zip_equal(i, order))
                           at[dim] += place;
                         return at;
                       });
  input.getSourceMutable().assign(part.getValue());
  input.setIndices(applyPermutation(indices, order));
}

Shape Layer::getColumns() const {
  Shape shape(map.getShape());
  for (auto [loop, size] : llvm::enumerate(shape))
    size = usesLoop(weights, loop) ? size : 1;
  return shape;
}

Index Layer::toColumn(ArrayRef<Expr> index) const {
  Index column(index.take_front(map.getShape().size()));
  for (auto [loop, i] : llvm::enumerate(column))
    i = usesLoop(weights, loop) ? i : 0;
  return column;
}

Scalar Layer::readWeight(TensorBuilder &b, ArrayRef<Expr> index) const {
  return b.load(weights.getSource(), locate(weights.getIndices(), index))
      .to(b.getF32Type());
}

Scalar Layer::readInput(TensorBuilder &b, Value source, ArrayRef<Expr> index,
                        function_ref<Scalar()> padding) const {
  return b.load(source, locate(input.getIndices(), index),
                locate(input.getGuards(), index),
                input.getPadding() ? padding().getValue() : Value());
}

void Layer::replaceDot(TensorBuilder &b, TensorBuilder::Formula formula) const {
  auto sums =
      b.map(map.getShape(),
            [&](const Index &i) { return formula(i).to(dot.getType()); })
          .getValue()
          .getDefiningOp<MapOp>();
  findDot(sums)->setAttr(approximateAttrName, b.getUnitAttr());
  Index own = loopIndices(map.getShape().size());
  for (auto [i, size] : llvm::zip_equal(own, map.getShape()))
    i = size == 1 ? 0 : i;
  b.setInsertionPoint(dot);
  Value site = b.load(sums, own);
  dot.replaceAllUsesWith(site);
  inlineLoad(sums, site.getDefiningOp<LoadOp>(), dot);
  dot.erase();
  sums.erase();
}

} // namespace lapidary
