// A register tile loads vectors of columns from one operand of a `dot`, and
// broadcasts single elements of the other. A tile in shared memory is copied in
// vectors along the depth. This pass puts each operand in the form that makes
// that fast. The copies are ordinary maps, so those of weights are done by
// constant folding.

#include "dialects/nn/Factor.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Sizes.h"
#include "dialects/nn/Storage.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"
#include "passes/optimize/Contiguous.h"
#include "passes/optimize/Padding.h"
#include "passes/optimize/TiedWeights.h"
#include "passes/optimize/Views.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace lapidary {

#define GEN_PASS_DEF_PACKOPERANDS
#include "passes/Passes.h.inc"

using namespace nn;

/// With fewer rows to read an operand, a copy costs more than it saves.
constexpr int64_t fewestRows = 4;

namespace {

/// How a `dot` reads one of its operands.
struct Operand {
  Operand(ReduceOp dot, LoadOp load, unsigned column, const Sizes &sizes);

  LoadOp load;
  /// The innermost loop of the `dot`, and whether that is worth a vector.
  unsigned innermost;
  bool hasLongRuns;
  /// Whether it is a window that reads some elements at several indices.
  bool slides;
  /// How often each element is read, and whether that usually pays for a copy.
  Expr reuse = 1;
  bool isReused;
  /// Whether only one operand of the `dot` varies along a row.
  bool isOuterProduct;
};

class PackOperands : public impl::PackOperandsBase<PackOperands> {
public:
  void runOnOperation() override;

private:
  void prepareForRegisters(MapOp map, const Operand &operand, unsigned column);
  void prepareForSharedTiles(MapOp map, const Operand &operand,
                             unsigned column);
  bool mayWasteCopy(const Operand &operand);
  bool prepareGroups(MapOp map, ReduceOp dot, unsigned column);
  void packIntoPanels(MapOp map, LoadOp load, unsigned column, int64_t width,
                      bool hasGroups = false);

  target::MachineAttr machine;
  DenseSet<Value> constants;
  Sizes sizes;
  /// The panels so far, by what they are read from, where, their type, and
  /// their block.
  DenseMap<std::tuple<Value, Attribute, Type, Block *>, Value> panels;
};

} // namespace

/// Packs as `[batch..., panel, depth..., column in panel]`, the order in which
/// a tile reads. The last panel is filled up with copies of the last column.
/// The innermost loop of a product in groups comes after all that.
void PackOperands::packIntoPanels(MapOp map, LoadOp load, unsigned column,
                                  int64_t width, bool hasGroups) {
  Shape extents = getLoopExtents(load), shape;
  Index packed;
  SmallVector<unsigned> loops;
  for (auto [loop, extent] : llvm::enumerate(extents)) {
    if (!usesLoop(load, loop))
      continue;
    Expr i = Expr::loop(loop);
    loops.push_back(loop);
    shape.push_back(loop == column ? ceilDiv(extent, width) : extent);
    packed.push_back(loop == column ? floorDiv(i, width, extents) : i);
  }
  size_t within = shape.size() - (hasGroups ? 1 : 0);
  shape.insert(shape.begin() + within, Expr(width));
  packed.insert(packed.begin() + within,
                mod(Expr::loop(column), width, extents));

  TensorBuilder b(map);
  b.setLoc(load->getParentOp()->getLoc());
  Tensor source = b.tensor(load.getSource());
  Tensor copy = b.view(source, shape, [&](Index i) {
    Expr place = i[within];
    i.erase(i.begin() + within);
    Index at(extents.size());
    for (auto [loop, k] : llvm::zip(loops, i))
      at[loop] = k;
    at[column] =
        min(at[column] * width + place, extents[column] - 1, b.getExtents());
    return Index(llvm::map_range(load.getIndices(),
                                 [&](const Expr &e) { return e.at(at); }));
  });
  Value result = copy.getValue();
  Operation *packing = result.getDefiningOp();
  // Both sides of a branch then share the panels of a weight.
  if (constants.contains(source.getValue()) && getSymbols(packing).empty()) {
    packing->moveBefore(
        source.getValue().getParentBlock()->findAncestorOpInBlock(*map));
    redirectGathersToPanels(load, loops, result, packed);
  }
  if (LoadOp view = getViewLoad(cast<MapOp>(packing)))
    result = panels
                 .try_emplace({source.getValue(), view.getIndicesAttr(),
                               result.getType(), packing->getBlock()},
                              result)
                 .first->second;
  load.getSourceMutable().assign(result);
  load.setIndices(packed);
}

Operand::Operand(ReduceOp dot, LoadOp load, unsigned column, const Sizes &sizes)
    : load(load) {
  constexpr int64_t shortestRun = 16;
  Shape extents = getLoopExtents(load);
  Expr reads = 1;
  for (auto [loop, extent] : llvm::enumerate(extents))
    (usesLoop(load, loop) ? reads : reuse) *= extent;
  innermost = extents.size() - 1;
  hasLongRuns = sizes.getTypical(extents.back()) >= shortestRun;
  slides = !isAtMost(reads, product(getShape(load.getSource())));
  isReused = sizes.getTypical(reuse) >= fewestRows;
  isOuterProduct = llvm::count_if(collect<LoadOp>(dot), [&](LoadOp other) {
                     return usesLoop(other, column);
                   }) == 1;
}

/// A row of the table that takes the factors of `dot` as they are, or null.
static target::DotAttr findRow(target::MachineAttr machine, ReduceOp dot) {
  if (auto factors = getStoredFactors(dot))
    for (target::DotAttr row : machine.getDots(dot.getType()))
      if (row.getLhs() == factors->first.type &&
          row.getRhs() == factors->second.type)
        return row;
  return {};
}

/// Whether `load` reads one element for all the columns of a panel, as it does
/// the scale of a block of columns.
static bool isUniformInPanel(LoadOp load, unsigned column, int64_t width) {
  Shape extents = getLoopExtents(load);
  Index index = loopIndices(extents.size());
  unsigned place = extents.size();
  extents.emplace_back(width);
  index[column] = index[column] * width + Expr::loop(place);
  return llvm::none_of(load.getIndices(), [&](const Expr &i) {
    return i.at(index, extents).usesLoop(place);
  });
}

/// Whether a run may have too few rows to pay for packing a matrix that is an
/// input or a cache, though the typical run has enough. That is so in decoding.
bool PackOperands::mayWasteCopy(const Operand &operand) {
  LoadOp load = operand.load;
  Value source = getPrefix(load.getSource());
  if (auto concat = source.getDefiningOp<ConcatOp>())
    source = getPrefix(concat.getParts().front());
  return isa<BlockArgument>(source) && hasLinearIndices(load) &&
         cast<ReduceOp>(load->getParentOp()).getExtents().size() == 1 &&
         sizes.getRange(operand.reuse).min < fewestRows;
}

/// Pads an image whose vectors run along its lines. The copy has all channels
/// of a line together, so a thread copies what it goes on to multiply.
static void padLineByLine(MapOp map, LoadOp load, unsigned channel) {
  padInMemory(map, load, load.getType());
  if (load.getPadding())
    return;
  auto padded = load.getSource().getDefiningOp<MapOp>();
  auto order =
      llvm::to_vector(llvm::seq<int64_t>(std::ssize(padded.getShape())));
  std::stable_partition(order.begin(), order.end() - 1, [&](int64_t dim) {
    return !load.getIndices()[dim].usesLoop(channel);
  });
  if (llvm::is_sorted(order))
    return;
  auto view = permuteLoops(padded, order).getDefiningOp<MapOp>();
  load.getSourceMutable().assign(getViewLoad(view).getSource());
  load.setIndices(applyPermutation(load.getIndices(), order));
}

void PackOperands::prepareForRegisters(MapOp map, const Operand &operand,
                                       unsigned column) {
  LoadOp load = operand.load;
  if (usesLoop(load, column)) {
    // Weights that fill up a last block are read twice, but in no window.
    bool isConstant = constants.contains(load.getSource());
    if ((operand.slides && (!isConstant || hasLinearIndices(load))) ||
        load.getPadding() || !load.getVariables().empty()) {
      makeContiguous(map, load, column);
      // A tile takes whole vectors of columns, with no masks.
      if (operand.isOuterProduct &&
          llvm::any_of(load.getGuards(), [&](const Expr &guard) {
            return guard.usesLoop(column);
          }))
        padLineByLine(map, load, operand.innermost);
    } else if (isConstant
                   ? !isUniformInPanel(load, column, machine.getPanelWidth())
                   : operand.isOuterProduct && operand.isReused) {
      if (mayWasteCopy(operand))
        moveIntoBranch(map, operand.reuse - fewestRows);
      packIntoPanels(map, load, column, machine.getPanelWidth());
    }
    return;
  }
  if (operand.hasLongRuns) {
    if (operand.isReused)
      makeContiguous(map, load, operand.innermost);
  } else if (load.getPadding()) {
    Type element = getElementType(load.getSource());
    padInMemory(map, load, isRounded(element) ? load.getType() : element);
  }
  // A broadcast cannot convert as it loads, but a row may need no conversion.
  target::DotAttr row = findRow(machine, cast<ReduceOp>(load->getParentOp()));
  if (!isRounded(getElementType(load.getSource())) ||
      (row && row.getGroup() == 1))
    return;
  TensorBuilder b(map);
  b.setLoc(load->getParentOp()->getLoc());
  load.getSourceMutable().assign(
      b.copy(b.tensor(load.getSource()), load.getType()).getValue());
}

/// Cuts the innermost loop of `dot` into the groups that its rows take, if
/// there are such and it can be.
bool PackOperands::prepareGroups(MapOp map, ReduceOp dot, unsigned column) {
  target::DotAttr row = findRow(machine, dot);
  int64_t group = row ? row.getGroup() : 1;
  if (group == 1)
    return false;
  auto [lhs, rhs] = *getStoredFactors(dot);
  LoadOp activations = lhs.load, weights = rhs.load;
  if (!map.getShape()[column].getConstant() || usesLoop(activations, column) ||
      !usesLoop(weights, column) || weights.getPadding())
    return false;
  // The plain row is half as fast with floats, which not every copy is worth.
  if (Operand columns(dot, weights, column, sizes);
      isa<FloatType>(dot.getType()) &&
      !constants.contains(weights.getSource()) &&
      (columns.slides || !columns.isReused || mayWasteCopy(columns)))
    return false;
  if (dot.getType().isInteger() && constants.contains(weights.getSource()))
    groupAlongLines(map, dot, group);
  Expr run = dot.getExtents().back();
  bool isWhole = mod(run, group) == 0;
  if (!isWhole && !run.getConstant())
    return false;
  Operand operand(dot, activations, column, sizes);
  if (isWhole && !usesLoop(weights, operand.innermost))
    return false;
  if (isWhole)
    makeContiguous(map, activations, operand.innermost);
  if (Value padding = activations.getPadding();
      padding &&
      (!operand.hasLongRuns || !(matchPattern(padding, m_Zero()) ||
                                 matchPattern(padding, m_PosZeroFloat()))))
    padInMemory(map, activations, getElementType(activations.getSource()));
  if (!isWhole && !fillDepth(map, dot, llvm::alignTo(run.getOffset(), group)))
    return false;

  Shape extents(dot.getExtents());
  extents.back() = floorDiv(extents.back(), group);
  extents.emplace_back(group);
  dot.setExtents(extents);
  Index index = loopIndices(operand.innermost + 1);
  index.back() = index.back() * group + Expr::loop(index.size());
  for (Operation &op : *dot.getBody())
    reindex(&op, index);
  packIntoPanels(map, weights, column, machine.getPanelWidth(),
                 /*hasGroups=*/true);
  return true;
}

/// Fills up the channels of a convolution with zeros, in both factors, until a
/// GPU can copy each pixel in whole accesses. An image's three become four.
static void padChannels(MapOp map, const Sizes &sizes) {
  constexpr int64_t vectorBytes = 16, leastReuse = 16;
  ReduceOp dot = findDot(map);
  std::optional<unsigned> column = getColumnLoop(map);
  if (!dot || !column)
    return;
  auto loads = llvm::to_vector(dot.getOps<LoadOp>());
  if (dot.getExtents().size() < 2 || loads.size() != 2 ||
      !llvm::all_of(dot.getYielded(), [](Value factor) {
        return factor.getDefiningOp<LoadOp>();
      }))
    return;
  Type element = getElementType(loads[0].getSource());
  int64_t channels = dot.getExtents().back().getConstant().value_or(0);
  if (channels == 0 || (!element.isF32() && !isHalf(element)))
    return;
  int64_t padded =
      channels <= 4
          ? llvm::bit_ceil<uint64_t>(channels)
          : llvm::alignTo(channels, vectorBytes / getStorageSize(element));
  auto suits = [&](LoadOp load) {
    Operand operand(dot, load, *column, sizes);
    return operand.isOuterProduct &&
           sizes.getTypical(operand.reuse) >= leastReuse &&
           getElementType(load.getSource()) == element &&
           (!load.getPadding() ||
            matchPattern(load.getPadding(), m_PosZeroFloat()));
  };
  if (padded != channels && llvm::all_of(loads, suits))
    fillDepth(map, dot, padded);
}

void PackOperands::prepareForSharedTiles(MapOp map, const Operand &operand,
                                         unsigned column) {
  LoadOp load = operand.load;
  bool isWindow = operand.slides || load.getPadding();
  // A copy at run time pays only for what would be gathered, and often.
  bool isScattered = llvm::none_of(llvm::seq(column + 1), [&](unsigned loop) {
    return isDenseAlong(load, loop);
  });
  if (!isWindow && !constants.contains(load.getSource()) &&
      !(isScattered && operand.isReused && operand.hasLongRuns))
    return;
  if (!operand.isOuterProduct) {
    makeContiguous(map, load, column);
  } else if (isWindow) {
    if (operand.hasLongRuns && operand.isReused)
      makeContiguous(map, load, operand.innermost);
  } else if (!isDenseAlong(load, operand.innermost)) {
    packIntoPanels(map, load, column, /*width=*/1);
  }
}

void PackOperands::runOnOperation() {
  machine = target::getMachine(getOperation());
  bool sharedTiles = machine.hasSharedTiles();
  for (auto function : getOperation().getOps<func::FuncOp>()) {
    sizes = Sizes(function);
    if (sharedTiles)
      for (MapOp map : collect<MapOp>(function))
        padChannels(map, sizes);
    constants = findConstants(function);
    panels.clear();
    for (MapOp map : collect<MapOp>(function)) {
      ReduceOp dot = findDot(map);
      std::optional<unsigned> column = getColumnLoop(map);
      if (!dot || !column || (!sharedTiles && prepareGroups(map, dot, *column)))
        continue;
      ReduceOp block = findDot(dot);
      for (LoadOp load : collect<LoadOp>(dot)) {
        if (block && usesLoop(load, *column))
          packIntoPanels(map, load, *column, machine.getPanelWidth(),
                         /*hasGroups=*/load->getParentOp() == block);
        else if (block)
          continue;
        else if (sharedTiles)
          prepareForSharedTiles(map, {dot, load, *column, sizes}, *column);
        else
          prepareForRegisters(map, {dot, load, *column, sizes}, *column);
      }
    }
    tidyFunction(function);
  }
}

} // namespace lapidary
