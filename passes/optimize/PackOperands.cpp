// A register tile loads vectors of columns from one operand of a `dot`, and
// broadcasts single elements of the other. A tile in shared memory is copied in
// vectors along the depth. This pass puts each operand in the form that makes
// that fast. The copies are ordinary maps, so those of weights are done by
// constant folding.

#include "dialects/nn/Formula.h"
#include "dialects/nn/Storage.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"

namespace lapidary {

#define GEN_PASS_DEF_PACKOPERANDS
#include "passes/Passes.h.inc"

using namespace nn;

namespace {

/// How a `dot` reads one of its operands.
struct Operand {
  Operand(ReduceOp dot, LoadOp load, unsigned column);

  LoadOp load;
  /// The innermost loop of the `dot`, and whether that is worth a vector.
  unsigned innermost;
  bool hasLongRuns;
  /// Whether it is a window that reads some elements at several indices.
  bool slides;
  /// Whether each element is read often enough to pay for a copy.
  bool isReused;
  /// Whether only one operand of the `dot` varies along a row.
  bool isOuterProduct;
};

class PackOperands : public impl::PackOperandsBase<PackOperands> {
public:
  using Base::Base;
  void runOnOperation() override;

private:
  void prepareForRegisters(MapOp map, const Operand &operand, unsigned column);
  void prepareForSharedTiles(MapOp map, const Operand &operand,
                             unsigned column);
  void packIntoPanels(MapOp map, LoadOp load, unsigned column, int64_t width);

  DenseSet<Value> constants;
  /// The panels so far, by what they are read from, where, and their type.
  DenseMap<std::tuple<Value, Attribute, Type>, Value> panels;
};

} // namespace

/// Packs as `[batch..., panel, depth..., column in panel]`, the order in which
/// a tile reads. The last panel is filled up with copies of the last column.
void PackOperands::packIntoPanels(MapOp map, LoadOp load, unsigned column,
                                  int64_t width) {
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
  shape.emplace_back(width);
  packed.push_back(mod(Expr::loop(column), width, extents));

  TensorBuilder b(map);
  Tensor source = b.tensor(load.getSource());
  Tensor copy = b.view(source, shape, [&](const Index &i) {
    Index at(extents.size());
    for (auto [loop, k] : llvm::zip(loops, i))
      at[loop] = k;
    at[column] = min(at[column] * shape.back() + i.back(), extents[column] - 1,
                     b.getExtents());
    return Index(llvm::map_range(load.getIndices(),
                                 [&](const Expr &e) { return e.at(at); }));
  });
  Value result = copy.getValue();
  if (LoadOp view = getViewLoad(result.getDefiningOp<MapOp>()))
    result = panels
                 .try_emplace({source.getValue(), view.getIndicesAttr(),
                               result.getType()},
                              result)
                 .first->second;
  load.getSourceMutable().assign(result);
  load.setIndices(packed);
}

static bool isDenseAlong(LoadOp load, unsigned loop) {
  return linearize(load.getIndices(), getShape(load.getSource()))
             .getStride(loop) == 1;
}

/// Copies the source of `load` so that `loop` runs along its last dimension.
static void makeContiguous(MapOp map, LoadOp load, unsigned loop) {
  TensorBuilder b(map);
  Tensor source = b.tensor(load.getSource());
  if (isDenseAlong(load, loop))
    return;
  auto order = llvm::to_vector(llvm::seq(source.rank()));
  std::ranges::stable_partition(order, [&](int64_t dim) {
    return !load.getIndices()[dim].usesLoop(loop);
  });
  Index index;
  for (int64_t dim : order)
    index.push_back(load.getIndices()[dim]);
  load.getSourceMutable().assign(b.transpose(source, order).getValue());
  load.setIndices(index);
}

/// Copies what `load` reads with its padding round it, and drops the guards.
static void padInMemory(MapOp map, LoadOp load) {
  Shape extents = getLoopExtents(load), shape;
  Index last, first(extents.size(), 0), lowest, shifted;
  for (const Expr &extent : extents)
    last.push_back(extent - 1);
  for (const Expr &i : load.getIndices()) {
    for (size_t loop = 0; loop < extents.size(); ++loop)
      if (!isAtMost(0, i.getStride(loop).value_or(-1)))
        return;
    lowest.push_back(i.at(first));
    shifted.push_back(i - lowest.back());
    shape.push_back(max(shifted.back().at(last) + 1, 0));
  }
  // Each guard bounds one index, and becomes a guard of the copy.
  TensorBuilder b(map);
  Tensor source = b.tensor(load.getSource());
  Index guards;
  for (auto [done, guard] : llvm::enumerate(load.getGuards())) {
    for (auto [dim, i] : llvm::enumerate(shifted))
      for (int64_t sign : {1, -1})
        if (Expr rest = guard - sign * i;
            !i.getConstant() && rest == rest.at(first))
          guards.push_back(rest + sign * Expr::loop(dim));
    if (guards.size() != done + 1)
      return;
  }
  Tensor padded = b.map(shape, [&](const Index &i) {
    Index at, bounds;
    for (auto [k, offset] : llvm::zip_equal(i, lowest))
      at.push_back(k + offset);
    for (const Expr &guard : guards)
      bounds.push_back(guard.at(i));
    Value padding = b.clone(*load.getPadding().getDefiningOp())->getResult(0);
    return b.load(source.getValue(), at, bounds, padding);
  });
  load.getSourceMutable().assign(padded.getValue());
  load.setIndices(shifted);
  load.setGuards({});
  load.getPaddingMutable().clear();
}

Operand::Operand(ReduceOp dot, LoadOp load, unsigned column) : load(load) {
  // Below these, a copy costs more than it saves.
  constexpr int64_t fewestRows = 4, shortestRun = 16;
  Shape extents = getLoopExtents(load);
  Expr reuse = 1, reads = 1;
  for (auto [loop, extent] : llvm::enumerate(extents))
    (usesLoop(load, loop) ? reads : reuse) *= extent;
  innermost = extents.size() - 1;
  hasLongRuns = extents.back().estimate() >= shortestRun;
  slides = !isAtMost(reads, product(getShape(load.getSource())));
  isReused = reuse.estimate() >= fewestRows;
  isOuterProduct = llvm::count_if(collect<LoadOp>(dot), [&](LoadOp other) {
                     return usesLoop(other, column);
                   }) == 1;
}

void PackOperands::prepareForRegisters(MapOp map, const Operand &operand,
                                       unsigned column) {
  LoadOp load = operand.load;
  if (usesLoop(load, column)) {
    if (operand.slides || load.getPadding())
      makeContiguous(map, load, column);
    else if (constants.contains(load.getSource()) ||
             (operand.isOuterProduct && operand.isReused))
      packIntoPanels(map, load, column, panelWidth);
    return;
  }
  if (operand.hasLongRuns) {
    if (operand.isReused)
      makeContiguous(map, load, operand.innermost);
  } else if (load.getPadding() &&
             load.getPadding().getDefiningOp<arith::ConstantOp>()) {
    padInMemory(map, load);
  }
  // A broadcast cannot convert as it loads.
  if (TensorBuilder b(map); isRounded(getElementType(load.getSource())))
    load.getSourceMutable().assign(
        b.copy(b.tensor(load.getSource()), load.getType()).getValue());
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
  for (auto function : getOperation().getOps<func::FuncOp>()) {
    constants = findConstants(function);
    panels.clear();
    for (MapOp map : llvm::to_vector(function.getOps<MapOp>())) {
      ReduceOp dot = findDot(map);
      std::optional<unsigned> column = getColumnLoop(map);
      if (!dot || !column)
        continue;
      for (LoadOp load : collect<LoadOp>(dot)) {
        if (sharedTiles)
          prepareForSharedTiles(map, {dot, load, *column}, *column);
        else
          prepareForRegisters(map, {dot, load, *column}, *column);
      }
    }
    tidyFunction(function);
  }
}

} // namespace lapidary
