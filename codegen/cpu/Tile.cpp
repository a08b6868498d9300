// Register tiles and their epilogues, which the schedules share.

#include "codegen/cpu/ByteWindow.h"
#include "codegen/cpu/Loops.h"
#include "codegen/cpu/Sharing.h"
#include "dialects/nn/Formula.h"

namespace lapidary::cpu {

Points coverColumns(Emitter &e, const Point &row, const Columns &columns,
                    int64_t lanes) {
  Points points;
  for (int64_t done = 0; done < columns.count; done += lanes) {
    Point point = row;
    point.index.back() = columns.start + done;
    // A narrower vector is cheaper than a mask.
    points.push_back(
        columns.masked
            ? e.spreadUpTo(point, lanes, e.kernel.getExtents().back())
            : e.spread(point, std::min(lanes, columns.count - done)));
  }
  return points;
}

void forColumnTile(Emitter &e, const Expr &tile, int64_t width,
                   function_ref<void(const Columns &)> body) {
  const Expr &length = e.kernel.getExtents().back();
  Expr whole = floorDiv(length, width), rest = length - whole * width;
  if (rest == 0)
    return body({tile * width, width});
  if (whole != 0)
    e.when(whole - 1 - tile, [&] {
      body({whole == 1 ? 0 : e.bind(e.evaluate(tile), whole) * width, width});
    });
  e.when(tile - whole, [&] {
    // To compute some columns twice is faster than a mask, and harmless if no
    // result is read.
    if (isShared(e.kernel) && !rest.getConstant() && isAtMost(width, length) &&
        nn::collect<nn::ReadOp>(e.kernel).empty())
      return body({length - width, width});
    body({whole * width, rest.getConstant().value_or(width),
          !rest.getConstant()});
  });
}

namespace {

/// The rows of a register tile.
struct Tile {
  /// The points of `count` rows from `first` on.
  Points cover(const Columns &columns, const Expr &first, int64_t count) const;
  /// Finishes the formula at `points`, which cover `columns` in all rows and
  /// have their sums.
  void finish(Points &points, const Columns &columns) const;
  /// The same where the last vector of each row may go past the end.
  void finishRagged(Points &points, const Columns &columns) const;
  void finishInLoop(Points &points, const Columns &columns) const;

  Emitter &e;
  mutable exec::StageOp stage;
  mutable nn::ReduceOp reduce;
  int64_t rows;
  function_ref<Index(const Expr &)> locate;
  int64_t lanes = e.cpu.getLanes(reduce.getType());
};

} // namespace

Points Tile::cover(const Columns &columns, const Expr &first,
                   int64_t count) const {
  Points points;
  for (int64_t row = 0; row < count; ++row) {
    Point start{locate(first + row)};
    start.index.emplace_back();
    points.append(coverColumns(e, start, columns, lanes));
  }
  return points;
}

void Tile::finishInLoop(Points &points, const Columns &columns) const {
  int64_t perRow = std::ssize(points) / rows;
  int64_t group = std::max<int64_t>(chains / perRow, 1);
  int64_t looped = rows / group * group;
  if (looped <= group)
    return e.store(points);

  Type type = reduce.getType();
  Value staged = e.allocateStack(type, looped * perRow * lanes);
  for (int64_t i = 0; i < looped * perRow; ++i)
    LLVM::StoreOp::create(e, points[i].values[reduce],
                          e.advance(staged, type, i * lanes));
  e.store(MutableArrayRef(points).drop_front(looped * perRow));
  e.loop(looped / group, [&](const Expr &step) {
    Points some = cover(columns, step * group, group);
    Expr slot = step * group * perRow * lanes;
    for (auto [point, first] : llvm::zip(some, points)) {
      point.values[reduce] = LLVM::LoadOp::create(
          e, first.values[reduce].getType(), e.advance(staged, type, slot));
      slot += lanes;
    }
    e.store(some);
  });
}

void Tile::finish(Points &points, const Columns &columns) const {
  if (stage.getLoopEpilogue())
    finishInLoop(points, columns);
  else
    e.store(points);
}

void Tile::finishRagged(Points &points, const Columns &columns) const {
  int64_t vectors = columns.count / lanes;
  auto finishVectors = [&](int64_t first, int64_t count, bool masked) {
    Columns part{columns.start + first * lanes, count * lanes, masked};
    Points some = cover(part, 0, rows);
    for (int64_t i = 0; i < rows * count; ++i)
      some[i].values[reduce] =
          points[i / count * vectors + first + i % count].values[reduce];
    finish(some, part);
  };
  if (vectors > 1)
    finishVectors(0, vectors - 1, /*masked=*/false);
  Expr room = e.kernel.getExtents().back() - columns.start - columns.count;
  e.when(room, [&] { finishVectors(vectors - 1, 1, /*masked=*/false); });
  e.when(-room - 1, [&] { finishVectors(vectors - 1, 1, /*masked=*/true); });
}

void emitTile(Emitter &e, exec::StageOp stage, nn::ReduceOp reduce,
              int64_t rows, function_ref<Index(const Expr &)> locate,
              const Columns &columns, const ReductionOptions &options) {
  Tile tile{e, stage, reduce, rows, locate};
  // Only the epilogue of a shared product needs a mask.
  bool isRagged = columns.masked && isShared(e.kernel) &&
                  stage.getKind() == exec::StageKind::Product;
  Points points = tile.cover(
      {columns.start, columns.count, columns.masked && !isRagged}, 0, rows);
  Index isLast;
  if (const std::optional<Slice> &slice = options.slice)
    isLast.push_back(slice->begin + slice->count - options.use->steps.front());
  if (stage.getPrefetchResult())
    e.when(isLast, [&] { e.prefetchEpilogue(points); });
  if (stage.getKind() == exec::StageKind::Window && stage.getDot())
    sumByteWindows(e, reduce, e.cpu.variant.findDot(*stage.getDot()), points,
                   options.assumed);
  else
    emitReductions(e, reduce, points, options);
  e.when(isLast, [&] {
    if (isRagged)
      tile.finishRagged(points, columns);
    else
      tile.finish(points, columns);
  });
}

} // namespace lapidary::cpu
