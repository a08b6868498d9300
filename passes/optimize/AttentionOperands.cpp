#include "passes/optimize/AttentionOperands.h"

#include "dialects/nn/Attention.h"
#include "dialects/nn/TensorBuilder.h"
#include "dialects/target/Target.h"
#include "passes/optimize/Contiguous.h"
#include "passes/optimize/Views.h"

namespace lapidary {

using namespace nn;

static Attention getParts(MapOp map) {
  return Attention(findReduction(map, Combiner::Attend));
}

/// The loads within `map` that `value` is computed from.
static SetVector<LoadOp> findLoadsBehind(MapOp map, Value value) {
  SetVector<LoadOp> loads;
  SetVector<Operation *> slice;
  slice.insert(value.getDefiningOp());
  for (size_t next = 0; next < slice.size(); ++next) {
    if (auto load = dyn_cast<LoadOp>(slice[next]))
      loads.insert(load);
    for (Value operand : slice[next]->getOperands())
      if (Operation *op = operand.getDefiningOp();
          op && map->isProperAncestor(op))
        slice.insert(op);
  }
  return loads;
}

/// The map that `load` reads, if that is a short formula with no reduction.
static MapOp getShortSource(LoadOp load, size_t mostOps) {
  auto source = load.getSource().getDefiningOp<MapOp>();
  return source && load.getNumOperands() == 1 &&
                 source.getOps<ReduceOp>().empty() &&
                 source.getBody()->getOperations().size() <= mostOps
             ? source
             : nullptr;
}

static void absorb(MapOp map, MapOp source, LoadOp load) {
  inlineLoad(source, load, load);
  tidyFormula(map);
  foldViewsInto(map);
}

/// Keys and values are read by each block of queries, so only a scale or a
/// conversion of one tensor is cheaper there than a copy of the whole cache.
static void absorbScales(MapOp map) {
  constexpr size_t mostOps = 5;
  for (Value Attention::*factor : {&Attention::key, &Attention::value}) {
    auto load = (getParts(map).*factor).getDefiningOp<LoadOp>();
    MapOp source = load ? getShortSource(load, mostOps) : nullptr;
    if (source && source->hasOneUse() && source.getOps<IndexOp>().empty() &&
        llvm::none_of(source.getBody()->getOperations(),
                      [](Operation &op) {
                        return isa<math::MathDialect>(op.getDialect());
                      }) &&
        llvm::count_if(source.getOps<LoadOp>(), [](LoadOp inner) {
          return getLoopsUsed(inner).any();
        }) == 1)
      absorb(map, source, load);
  }
}

/// A query is read once, so its formula may be long, as a rotation's is. That
/// may lie in two halves, which a vector must not straddle.
static void absorbQuery(MapOp map) {
  constexpr size_t mostOps = 32;
  auto load = getParts(map).query.getDefiningOp<LoadOp>();
  if (!load || !load.getSource().hasOneUse())
    return;
  if (auto reshape = load.getSource().getDefiningOp<ReshapeOp>()) {
    ArrayRef<Expr> from = getShape(reshape.getSource()), to = getShape(reshape);
    int64_t width = target::getMachine(map).getPanelWidth();
    if (!reshape.getSource().getDefiningOp<MapOp>() || to.empty() ||
        from.size() != to.size() + 1 || from.drop_back(2) != to.drop_back() ||
        getElementType(reshape) != getElementType(reshape.getSource()) ||
        mod(from.back(), width) != 0 || load.getNumOperands() != 1)
      return;
    Index index(load.getIndices());
    index.append(delinearize(index.pop_back_val(), from.take_back(2),
                             getLoopExtents(load)));
    load.getSourceMutable().assign(reshape.getSource());
    load.setIndices(index);
    reshape.erase();
  }
  if (MapOp source = getShortSource(load, mostOps);
      source && source->hasOneUse())
    absorb(map, source, load);
}

/// Whether `load` reads an element for each query and each key.
static bool isQuadratic(LoadOp load, const Attention &parts) {
  llvm::SmallBitVector used = getLoopsUsed(load);
  return load->getParentOp() == parts.attend && used.test(parts.position) &&
         llvm::any_of(llvm::seq(parts.position - 1), [&](unsigned loop) {
           return used.test(loop) && parts.isQueryLoop(loop);
         });
}

/// Computes each mask where it is used, if it comes from less than its own
/// size: from positions, and a flag for each key. Else `map` is left spoilt.
static LogicalResult absorbMasks(MapOp map) {
  constexpr size_t mostOps = 48;
  size_t limit = collect<Operation *>(map).size() + mostOps;
  while (collect<Operation *>(map).size() <= limit) {
    Attention parts = getParts(map);
    auto loads = collect<LoadOp>(map);
    auto *found = llvm::find_if(
        loads, [&](LoadOp load) { return isQuadratic(load, parts); });
    if (found == loads.end())
      return success();
    MapOp source = getShortSource(*found, mostOps);
    if (!source || !hasLinearIndices(*found))
      break;
    absorb(map, source, *found);
  }
  return failure();
}

/// `map` with `loop` cut into two, of which the inner has `inner` steps.
static MapOp splitHeads(MapOp map, unsigned loop, const Expr &inner) {
  TensorBuilder b(map);
  Shape shape(map.getShape());
  shape[loop] = floorDiv(shape[loop], inner);
  shape.insert(shape.begin() + loop + 1, inner);
  Tensor split = b.map(shape, map.getType().getElementType(), [&](Index i) {
    i[loop] = i[loop] * inner + i[loop + 1];
    i.erase(i.begin() + loop + 1);
    IRMapping mapping;
    cloneFormula(b, *map.getBody(), i, mapping);
    return Scalar(b, mapping.lookup(map.getYielded()));
  });
  map.replaceAllUsesWith(b.reshape(split, map.getShape()).getValue());
  map.erase();
  return split.getValue().getDefiningOp<MapOp>();
}

/// Exporters repeat each head of the keys by an Expand, and then join the
/// repeats to the heads by a Reshape. Both fold once the map has both loops.
static MapOp separateGroups(MapOp map) {
  Attention parts = getParts(map);
  for (LoadOp load : findLoadsBehind(map, parts.key)) {
    auto reshape = load.getSource().getDefiningOp<ReshapeOp>();
    auto repeated =
        reshape ? reshape.getSource().getDefiningOp<MapOp>() : nullptr;
    LoadOp view = repeated ? getViewLoad(repeated) : nullptr;
    if (!view)
      continue;
    ArrayRef<Expr> shape = repeated.getShape();
    for (size_t dim = 1; dim < shape.size(); ++dim) {
      if (!shape[dim].getConstant() || shape[dim] == 1 || usesLoop(view, dim))
        continue;
      for (unsigned loop : llvm::seq(parts.position - 1))
        if (map.getShape()[loop] == shape[dim - 1] * shape[dim] &&
            usesLoop(load, loop)) {
          MapOp split = splitHeads(map, loop, shape[dim]);
          foldViewsInto(split);
          return split;
        }
    }
  }
  return map;
}

MapOp absorbOperands(MapOp map) {
  absorbScales(map);
  absorbQuery(map);
  map = separateGroups(map);
  if (auto values = getParts(map).value.getDefiningOp<LoadOp>();
      values && values.getNumOperands() == 1)
    makeContiguous(map, values, map.getShape().size() - 1);

  auto copy = cast<MapOp>(OpBuilder(map).clone(*map));
  if (failed(absorbMasks(copy))) {
    copy.erase();
    return map;
  }
  map.replaceAllUsesWith(copy.getResult());
  map.erase();
  return copy;
}

} // namespace lapidary
