#include "codegen/cpu/Borders.h"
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
  /// Whole vectors, which test no guard along the row if they are clear of it.
  void emitWhole(const Point &start, const Columns &columns);
  /// The columns after the whole tiles.
  void emitRest(const Point &start);
  void emitColumns(const Point &start, const Columns &columns);

  Emitter &e;
  exec::StageOp stage;
  std::optional<RepeatedTerm> repeated;
  SmallVector<Value> rowValues;
  Expr length;
  int64_t lanes, width;
  /// The last task also takes what is left after the whole tiles.
  Expr whole, tilesPerTask;
};

} // namespace

Rows::Rows(Emitter &e, exec::StageOp stage,
           std::optional<RepeatedTerm> repeated)
    : e(e), stage(stage), repeated(repeated),
      rowValues(findRowValues(e.kernel)), length(stage.getLoops().back()),
      lanes(static_cast<int64_t>(stage.getLanes())),
      width(stage.getTile().back()), whole(floorDiv(length, width)),
      tilesPerTask(ceilDiv(stage.getBlock().back(), width)) {}

/// How many steps of `reduce` to unroll: a window's line, if that is short.
static int64_t countUnrolled(nn::ReduceOp reduce) {
  constexpr int64_t longestLine = 5;
  constexpr size_t longestBody = 8;
  ArrayRef<Expr> loops = reduce.getExtents();
  bool isShort = !loops.empty() && loops.back().getConstant() &&
                 isAtMost(loops.back(), longestLine) &&
                 reduce.getBody()->getOperations().size() <= longestBody;
  return isShort ? std::max<int64_t>(loops.back().getOffset(), 1) : 1;
}

void Rows::emitWhole(const Point &start, const Columns &columns) {
  constexpr int64_t fewestTiles = 3;
  Point inside = start;
  if (!length.getConstant() || isAtMost(fewestTiles, whole)) {
    Index first = join({ArrayRef(start.index).drop_back(), columns.start});
    inside.assumed = findBorders(e, nn::collect<nn::LoadOp>(e.kernel), first,
                                 first.size() - 1, columns.count);
  }
  splitAtBorders(
      e, inside.assumed, [&] { emitColumns(inside, columns); },
      [&] { emitColumns(start, columns); });
}

void Rows::emitColumns(const Point &start, const Columns &columns) {
  Points points = coverColumns(e, start, columns, lanes);
  if (repeated)
    for (Point &point : points)
      point.values[repeated->again] = e.readBack(point);
  if (lanes > 1)
    for (auto reduce : e.kernel.getOps<nn::ReduceOp>())
      if (!llvm::is_contained(rowValues, reduce.getResult()))
        emitReductions(
            e, reduce, points,
            {.unroll = countUnrolled(reduce), .assumed = start.assumed});
  e.store(points);
}

void Rows::emitRow(Point start, const Expr &firstTile) {
  for (Value value : rowValues) {
    if (repeated && value == repeated->reduce)
      repeated->reduceAndKeep(e, start);
    e.get(value, start);
  }
  Expr endTile = firstTile + tilesPerTask;
  e.loop(firstTile, min(endTile, whole, e.getExtents()), whole,
         [&](const Expr &tile) { emitWhole(start, {tile * width, width}); });
  e.when({length - whole * width - 1, endTile - whole},
         [&] { emitRest(start); });
}

void Rows::emitRest(const Point &start) {
  Expr done = whole * width, rest = length - done;
  if (rest.getConstant())
    return emitColumns(start, {done, rest.getOffset()});
  // A mask is slow, above all for a store. So where it may write an element
  // twice, the last vector steps back to be full.
  Expr slack = repeated ? -1 : length - lanes;
  Expr vectors = width == lanes ? 1 : ceilDiv(rest, lanes);
  e.when(slack, [&] {
    e.loop(vectors, [&](const Expr &vector) {
      Expr first = min(done + vector * lanes, slack);
      emitWhole(start, {e.bind(e.evaluate(first), slack + 1), lanes});
    });
  });
  if (e.kernel.getRange(slack).min < 0)
    e.when(-1 - slack, [&] {
      e.loop(repeated ? vectors : 1, [&](const Expr &vector) {
        emitColumns(start, {repeated ? done + vector * lanes : 0, lanes,
                            /*masked=*/true});
      });
    });
}

void Rows::emit() {
  Shape tasks(stage.getLoops().drop_back());
  bool hasRows = !tasks.empty();
  Expr rows = hasRows ? tasks.pop_back_val() : 1;
  Expr rowsPerTask = hasRows ? stage.getBlock().drop_back().back() : 1;
  tasks.append({ceilDiv(rows, rowsPerTask),
                isAtMost(length, stage.getBlock().back())
                    ? 1
                    : max(ceilDiv(whole, tilesPerTask), min(length, 1))});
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
