// Register tiles and their epilogues, which the schedules share.

#include "codegen/cpu/ByteWindow.h"
#include "codegen/cpu/Loops.h"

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
    body({whole * width, rest.getConstant().value_or(width),
          !rest.getConstant()});
  });
}

/// Finishes the formula in a loop at `points`, which are `rows` rows that have
/// their sums. `cover` gives the points of some rows from a first one on.
static void loopEpilogue(Emitter &e, nn::ReduceOp reduce, Points &points,
                         int64_t rows,
                         function_ref<Points(const Expr &, int64_t)> cover) {
  int64_t perRow = std::ssize(points) / rows;
  int64_t group = std::max<int64_t>(chains / perRow, 1);
  int64_t looped = rows / group * group;
  if (looped <= group)
    return e.store(points);

  Type type = reduce.getType();
  int64_t lanes = e.cpu.getLanes(type);
  Value staged = e.allocateStack(type, looped * perRow * lanes);
  for (int64_t i = 0; i < looped * perRow; ++i)
    LLVM::StoreOp::create(e, points[i].values[reduce],
                          e.advance(staged, type, i * lanes));
  e.store(MutableArrayRef(points).drop_front(looped * perRow));
  e.loop(looped / group, [&](const Expr &step) {
    Points some = cover(step * group, group);
    Expr slot = step * group * perRow * lanes;
    for (auto [point, first] : llvm::zip(some, points)) {
      point.values[reduce] = LLVM::LoadOp::create(
          e, first.values[reduce].getType(), e.advance(staged, type, slot));
      slot += lanes;
    }
    e.store(some);
  });
}

void emitTile(Emitter &e, exec::StageOp stage, nn::ReduceOp reduce,
              int64_t rows, function_ref<Index(const Expr &)> locate,
              const Columns &columns, const ReductionOptions &options) {
  auto cover = [&](const Expr &first, int64_t count) {
    Points points;
    for (int64_t row = 0; row < count; ++row) {
      Point start{locate(first + row)};
      start.index.emplace_back();
      points.append(
          coverColumns(e, start, columns, e.cpu.getLanes(reduce.getType())));
    }
    return points;
  };
  Points points = cover(0, rows);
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
    if (stage.getLoopEpilogue())
      loopEpilogue(e, reduce, points, rows, cover);
    else
      e.store(points);
  });
}

} // namespace lapidary::cpu
