#include "codegen/cpu/RepeatedTerm.h"
#include "codegen/cpu/Schedules.h"
#include "dialects/nn/Formula.h"

namespace lapidary::x86 {

/// About how many elements make one task.
constexpr int64_t taskSize = 2048;
/// The columns of a task that transposes, whose cache lines its rows share.
constexpr int64_t transposedBlock = 32;

/// Whether a load runs along memory from row to row, and not along a row.
static bool readsAcross(exec::KernelOp kernel) {
  unsigned column = kernel.getExtents().size() - 1;
  return llvm::any_of(nn::collect<nn::LoadOp>(kernel), [&](nn::LoadOp load) {
    const Expr &offset = load.getIndices()[0];
    return offset.getStride(column - 1) == 1 && offset.usesLoop(column);
  });
}

/// Whether the lanes are better spent along a reduction than along the row.
static bool prefersLanesInside(exec::KernelOp kernel, nn::ReduceOp reduce,
                               unsigned column, int64_t lanes) {
  ArrayRef<Expr> extents = reduce.getExtents();
  return !extents.empty() && kernel.getTypical(extents.back()) >= lanes &&
         countGathers(reduce, column + extents.size()) <
             countGathers(reduce, column);
}

void scheduleRows(Emitter &e) {
  Shape extents(e.kernel.getExtents());
  if (extents.empty())
    return e.forEachTask({}, [&](const Index &) {
      Point point;
      e.store(point);
    });

  unsigned column = extents.size() - 1;
  SmallVector<Value> rowValues = findRowValues(e.kernel);
  int64_t lanes = e.cpu.getLanes(e.getF32Type()), work = 1;
  bool reducesRows = false;
  SmallVector<nn::ReduceOp> reductions;
  for (auto reduce : e.kernel.getOps<nn::ReduceOp>()) {
    if (llvm::is_contained(rowValues, reduce.getResult())) {
      reducesRows = true;
      continue;
    }
    reductions.push_back(reduce);
    work +=
        std::max<int64_t>(e.kernel.getTypical(product(reduce.getExtents())), 0);
    if (prefersLanesInside(e.kernel, reduce, column, lanes))
      lanes = 1;
  }
  // Several vectors at once hide the latency of a reduction or a long formula.
  constexpr size_t longestPlain = 24;
  bool isLong =
      !reductions.empty() || e.kernel.getBody()->getOperations().size() >
                                 rowValues.size() + longestPlain;
  int64_t width = lanes * (isLong && lanes > 1 ? Emitter::chains : 1);

  std::optional<RepeatedTerm> repeated = RepeatedTerm::find(e.kernel, e.cpu);

  // A task is some rows, or a piece of a long one.
  Expr length = extents.pop_back_val(), tiles = ceilDiv(length, width);
  int64_t budget = std::max<int64_t>(taskSize / (work * width), 1);
  bool transposes =
      reductions.empty() && !reducesRows && column > 0 && readsAcross(e.kernel);
  if (transposes)
    budget = llvm::divideCeil(transposedBlock, width);
  Expr tilesPerTask = reducesRows || isAtMost(tiles, budget) ? tiles : budget;
  Expr pieces = tilesPerTask == tiles ? 1 : ceilDiv(tiles, budget);
  assert((!repeated || pieces == 1) && "one task must own the terms of a row");
  Expr rows = extents.empty() ? 1 : extents.pop_back_val();
  int64_t rowsPerTask = std::max<int64_t>(
      budget / std::max<int64_t>(e.kernel.getTypical(tiles), 1), 1);
  if (transposes)
    rowsPerTask = 2 * transposedBlock;
  extents.append({ceilDiv(rows, rowsPerTask), pieces});

  e.forEachTask(extents, [&](Index task) {
    Expr firstTile = task.pop_back_val() * tilesPerTask;
    Expr firstRow = task.pop_back_val() * rowsPerTask;
    e.loop(
        firstRow, min(firstRow + rowsPerTask, rows, e.getExtents()), rows,
        [&](const Expr &row) {
          Point start{task};
          if (column > 0)
            start.index.push_back(row);
          start.index.emplace_back();
          for (Value value : rowValues) {
            if (repeated && value == repeated->reduce)
              repeated->reduceAndKeep(e, start);
            e.get(value, start);
          }

          auto emitColumns = [&](const Columns &columns) {
            Points points = coverColumns(e, start, columns, lanes);
            if (repeated)
              for (Point &point : points)
                point.values[repeated->again] = e.readBack(point);
            if (lanes > 1)
              for (nn::ReduceOp reduce : reductions)
                emitReductions(e, reduce, points);
            e.store(points);
          };
          Expr whole = floorDiv(length, width), rest = length - whole * width;
          Expr endTile = firstTile + tilesPerTask;
          e.loop(firstTile, min(endTile, whole, e.getExtents()), whole,
                 [&](const Expr &tile) { emitColumns({tile * width, width}); });
          e.when({rest - 1, endTile - tiles}, [&] {
            if (rest.getConstant())
              return emitColumns({whole * width, rest.getOffset()});
            e.loop(width == lanes ? 1 : ceilDiv(rest, lanes),
                   [&](const Expr &vector) {
                     emitColumns({whole * width + vector * lanes, lanes,
                                  /*masked=*/true});
                   });
          });
        });
  });
}

} // namespace lapidary::x86
