#include "codegen/cpu/Transposes.h"

#include "codegen/cpu/Reductions.h"
#include "codegen/cpu/Shuffles.h"
#include "dialects/nn/Formula.h"

namespace lapidary::cpu {

/// Up to this stride, a vector is shuffled out of a few whole ones.
constexpr int64_t longestShortRow = 4;

static bool isPlain(nn::LoadOp load) { return load.getNumOperands() == 1; }

/// Whether the vectors of `load` run along `cross`, and not along `column`.
static bool readsAcross(nn::LoadOp load, unsigned cross, unsigned column) {
  const Expr &offset = load.getIndices()[0];
  std::optional<Expr> stride = offset.getStride(column);
  bool isFar = stride ? !isAtMost(max(*stride, -*stride), longestShortRow)
                      : offset.usesLoop(column);
  return isPlain(load) && offset.getStride(cross) == 1 && isFar &&
         getStorageSize(nn::getElementType(load.getSource())) <= 8;
}

/// Whether the lanes go along `cross`, through rows that lie end to end.
static bool hasShortRows(exec::KernelOp kernel, unsigned cross) {
  ArrayRef<Expr> extents = kernel.getExtents();
  const Expr &offset = kernel.getStore().getOffset();
  return cross + 2 == extents.size() && extents.back().getConstant() &&
         isAtMost(1, extents.back()) &&
         isAtMost(extents.back(), longestShortRow) &&
         offset.getStride(cross + 1) == 1 &&
         offset.getStride(cross) == extents.back();
}

/// Whether vectors down the short rows of `kernel` beat those along them.
static bool gainsFromLongVectors(exec::KernelOp kernel, int64_t lanes) {
  unsigned column = kernel.getExtents().size() - 1;
  auto reductions = nn::collect<nn::ReduceOp>(kernel);
  auto loads = nn::collect<nn::LoadOp>(kernel);
  auto isShort = [](nn::ReduceOp reduce) {
    return isAtMost(product(reduce.getExtents()), longestShortRow);
  };
  auto isNear = [&](nn::LoadOp load) {
    std::optional<Expr> stride = load.getIndices()[0].getStride(column - 1);
    return isPlain(load) && stride &&
           isAtMost(max(*stride, -*stride), longestShortRow);
  };
  auto isDense = [&](nn::LoadOp load) {
    std::optional<Expr> stride = load.getIndices()[0].getStride(column);
    return stride == 0 || stride == 1;
  };
  return llvm::all_of(reductions, isShort) && llvm::all_of(loads, isNear) &&
         (!reductions.empty() || !llvm::all_of(loads, isDense) ||
          !isAtMost(std::min(lanes, longestShortRow),
                    kernel.getExtents().back()));
}

std::optional<unsigned> findCrossLoop(exec::KernelOp kernel, int64_t lanes) {
  // A long formula hides its loads, and a tile repeats it for each lane.
  constexpr size_t longestFormula = 32;
  ArrayRef<Expr> extents = kernel.getExtents();
  if (extents.size() < 2)
    return std::nullopt;
  unsigned column = extents.size() - 1;
  auto isLong = [&](unsigned loop) {
    return kernel.getTypical(extents[loop]) >= lanes;
  };
  if (hasShortRows(kernel, column - 1))
    return isLong(column - 1) && gainsFromLongVectors(kernel, lanes)
               ? std::optional(column - 1)
               : std::nullopt;
  if (!isLong(column) || !kernel.getOps<nn::ReduceOp>().empty() ||
      kernel.getBody()->getOperations().size() > longestFormula)
    return std::nullopt;
  for (auto load : kernel.getOps<nn::LoadOp>())
    for (unsigned loop : llvm::seq(column))
      if (isLong(loop) && readsAcross(load, loop, column))
        return loop;
  return std::nullopt;
}

Index getTileGuards(exec::KernelOp kernel, unsigned cross, int64_t lanes) {
  Index guards = {kernel.getExtents()[cross] - lanes};
  if (!hasShortRows(kernel, cross))
    guards.push_back(kernel.getExtents().back() - lanes);
  llvm::erase_if(guards, [&](const Expr &guard) {
    return kernel.getRange(guard).min >= 0;
  });
  return guards;
}

void scheduleTranspose(ImplicitLocOpBuilder &b, exec::KernelOp kernel,
                       unsigned cross, int64_t lanes) {
  constexpr int64_t rows = 256, columns = 64;
  exec::Tiling tiling;
  tiling.addOuter(kernel.getExtents());
  bool isShort = hasShortRows(kernel, cross);
  tiling.tile[cross] = lanes;
  tiling.block[cross] = rows;
  tiling.tile.back() = isShort ? tiling.loops.back().getOffset() : lanes;
  tiling.block.back() = isShort ? tiling.loops.back() : columns;
  exec::StageOp::create(b, exec::StageKind::Transpose, tiling, lanes);
}

/// The square from `corner` on, a vector for each of its rows.
static void emitSquare(Emitter &e, const Index &corner, unsigned cross,
                       int64_t lanes) {
  unsigned column = corner.size() - 1;
  auto cover = [&](unsigned across, unsigned along) {
    Points points;
    for (int64_t step : llvm::seq(lanes)) {
      Point point{corner};
      point.index[across] += step;
      points.push_back(e.spread(point, lanes, along));
    }
    return points;
  };
  Points rows = cover(cross, column), columns = cover(column, cross);
  for (auto load : e.kernel.getOps<nn::LoadOp>()) {
    if (!readsAcross(load, cross, column))
      continue;
    auto loaded = llvm::map_to_vector(
        columns, [&](Point &point) { return e.get(load, point).getValue(); });
    for (auto [row, value] : llvm::zip_equal(rows, transposeSquare(e, loaded)))
      row.values[load] = value;
  }
  e.store(rows);
}

/// The short rows from `corner` on, a vector for each column.
static void emitShortRows(Emitter &e, const Index &corner, int64_t lanes) {
  unsigned column = corner.size() - 1;
  int64_t count = e.kernel.getExtents().back().getOffset();
  Point shared = e.spread({corner}, lanes, column - 1);
  auto reduce = [&](Value value, Point &point) {
    if (auto reduction = value.getDefiningOp<nn::ReduceOp>())
      emitReductions(e, reduction, point, {.unroll = longestShortRow});
  };
  for (Value value : findRowValues(e.kernel)) {
    reduce(value, shared);
    e.get(value, shared);
  }
  SmallVector<Value> results;
  for (int64_t place : llvm::seq(count)) {
    Point point = shared;
    point.index.back() = place;
    for (auto reduction : e.kernel.getOps<nn::ReduceOp>())
      if (!point.values.contains(reduction))
        reduce(reduction, point);
    results.push_back(
        e.splat(e.get(e.kernel.getStore().getValue(), point), point));
  }
  e.write({e, interleaveLanes(e, results)},
          e.spread({corner}, count * lanes, column));
}

bool emitTranspose(Emitter &e, exec::StageOp stage) {
  ArrayRef<Expr> extents = e.kernel.getExtents();
  auto lanes = static_cast<int64_t>(stage.getLanes());
  std::optional<unsigned> cross = findCrossLoop(e.kernel, lanes);
  if (!cross || stage.getLoops() != extents || !llvm::isPowerOf2_64(lanes) ||
      stage.getTile()[*cross] != lanes)
    return false;
  bool isShort = hasShortRows(e.kernel, *cross);
  SmallVector<unsigned, 2> tiled = {*cross};
  if (!isShort)
    tiled.push_back(extents.size() - 1);
  auto guards = cast<exec::ScheduleOp>(stage->getParentOp()).getGuards();
  if (!llvm::all_of(getTileGuards(e.kernel, *cross, lanes),
                    [&](const Expr &guard) {
                      return guards && llvm::is_contained(*guards, guard);
                    }) ||
      !llvm::all_of(tiled, [&](unsigned loop) {
        return isAtMost(lanes, stage.getBlock()[loop]);
      }))
    return false;

  // The last block takes what is left over, and its last tile steps back so as
  // to be full.
  Shape tasks(extents);
  tasks.back() = 1;
  for (unsigned loop : tiled)
    tasks[loop] = max(floorDiv(extents[loop], stage.getBlock()[loop]), 1);
  // Threads share out the longer side, as they do in the kernels round this
  // one.
  bool swaps = !isShort && e.kernel.getTypical(extents.back()) >
                               e.kernel.getTypical(extents[*cross]);
  Shape ordered = tasks;
  if (swaps)
    std::swap(ordered[*cross], ordered.back());
  e.forEachTask(ordered, [&](Index task) {
    if (swaps)
      std::swap(task[*cross], task.back());
    Index corner = task;
    auto forEachTile = [&](unsigned loop, function_ref<void()> body) {
      const Expr &block = stage.getBlock()[loop], begin = task[loop] * block;
      Expr end = select(isLess(task[loop] + 1, tasks[loop]), begin + block,
                        extents[loop]);
      Expr last = e.bind(e.evaluate(end - lanes), extents[loop]);
      e.loop(ceilDiv(last + lanes - begin, lanes), [&](const Expr &tile) {
        corner[loop] =
            e.bind(e.evaluate(min(begin + tile * lanes, last)), extents[loop]);
        body();
      });
    };
    forEachTile(*cross, [&] {
      if (isShort)
        return emitShortRows(e, corner, lanes);
      forEachTile(tiled.back(), [&] { emitSquare(e, corner, *cross, lanes); });
    });
  });
  return true;
}

} // namespace lapidary::cpu
