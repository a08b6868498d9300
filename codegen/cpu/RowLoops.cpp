#include "codegen/cpu/Loops.h"
#include "codegen/cpu/RepeatedTerm.h"
#include "dialects/nn/Formula.h"

namespace lapidary::cpu {
namespace {

/// The formula at each point of some rows, a tile of columns at a time.
class Rows {
public:
  Rows(Emitter &e, exec::StageOp stage, std::optional<RepeatedTerm> repeated);
  void emit();

private:
  /// The tiles from `firstTile` on, of the row whose first point is `start`.
  void emitRow(Point start, const Expr &firstTile);
  void emitColumns(const Point &start, const Columns &columns);

  Emitter &e;
  exec::StageOp stage;
  std::optional<RepeatedTerm> repeated;
  SmallVector<Value> rowValues;
  Expr length;
  int64_t lanes, width;
  Expr tiles, tilesPerTask;
};

} // namespace

Rows::Rows(Emitter &e, exec::StageOp stage,
           std::optional<RepeatedTerm> repeated)
    : e(e), stage(stage), repeated(repeated),
      rowValues(findRowValues(e.kernel)), length(stage.getLoops().back()),
      lanes(static_cast<int64_t>(stage.getLanes())),
      width(stage.getTile().back()), tiles(ceilDiv(length, width)),
      tilesPerTask(ceilDiv(stage.getBlock().back(), width)) {}

void Rows::emitColumns(const Point &start, const Columns &columns) {
  Points points = coverColumns(e, start, columns, lanes);
  if (repeated)
    for (Point &point : points)
      point.values[repeated->again] = e.readBack(point);
  if (lanes > 1)
    for (auto reduce : e.kernel.getOps<nn::ReduceOp>())
      if (!llvm::is_contained(rowValues, reduce.getResult()))
        emitReductions(e, reduce, points);
  e.store(points);
}

void Rows::emitRow(Point start, const Expr &firstTile) {
  for (Value value : rowValues) {
    if (repeated && value == repeated->reduce)
      repeated->reduceAndKeep(e, start);
    e.get(value, start);
  }
  Expr whole = floorDiv(length, width), rest = length - whole * width;
  Expr endTile = firstTile + tilesPerTask;
  e.loop(firstTile, min(endTile, whole, e.getExtents()), whole,
         [&](const Expr &tile) { emitColumns(start, {tile * width, width}); });
  e.when({rest - 1, endTile - tiles}, [&] {
    if (rest.getConstant())
      return emitColumns(start, {whole * width, rest.getOffset()});
    e.loop(width == lanes ? 1 : ceilDiv(rest, lanes), [&](const Expr &vector) {
      emitColumns(start,
                  {whole * width + vector * lanes, lanes, /*masked=*/true});
    });
  });
}

void Rows::emit() {
  Shape tasks(stage.getLoops().drop_back());
  bool hasRows = !tasks.empty();
  Expr rows = hasRows ? tasks.pop_back_val() : 1;
  Expr rowsPerTask = hasRows ? stage.getBlock().drop_back().back() : 1;
  tasks.append({ceilDiv(rows, rowsPerTask),
                tilesPerTask == tiles ? 1 : ceilDiv(tiles, tilesPerTask)});
  e.forEachTask(tasks, [&](Index task) {
    Expr firstTile = task.pop_back_val() * tilesPerTask;
    Expr firstRow = task.pop_back_val() * rowsPerTask;
    e.loop(firstRow, min(firstRow + rowsPerTask, rows, e.getExtents()), rows,
           [&](const Expr &row) {
             Point start{task};
             if (hasRows)
               start.index.push_back(row);
             start.index.emplace_back();
             emitRow(start, firstTile);
           });
  });
}

bool emitRows(Emitter &e, exec::StageOp stage, exec::StageOp keepTerms) {
  ArrayRef<Expr> extents = e.kernel.getExtents();
  if (stage.getLoops() != extents)
    return false;
  if (extents.empty()) {
    e.forEachTask({}, [&](const Index &) {
      Point point;
      e.store(point);
    });
    return true;
  }
  std::optional<RepeatedTerm> repeated;
  if (keepTerms) {
    repeated = RepeatedTerm::find(e.kernel);
    // One task must own the terms of a row.
    if (!repeated || stage.getBlock().back() != extents.back())
      return false;
  }
  Rows(e, stage, repeated).emit();
  return true;
}

} // namespace lapidary::cpu
