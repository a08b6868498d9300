// Register tiles and their epilogues, which the schedules share.

#include "codegen_x86/Schedules.h"

namespace lapidary::x86 {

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

void emitTile(Emitter &e, nn::ReduceOp reduce, int64_t rows,
              function_ref<Index(const Expr &)> locate, const Columns &columns,
              const ReductionOptions &options) {
  int64_t lanes = e.cpu.getLanes(reduce.getType());
  auto cover = [&](const Expr &first, int64_t count) {
    Points points;
    for (int64_t row = 0; row < count; ++row) {
      Point start{locate(first + row)};
      start.index.emplace_back();
      points.append(coverColumns(e, start, columns, lanes));
    }
    return points;
  };
  Points points = cover(0, rows);
  emitReductions(e, reduce, points, options);

  // A short epilogue works straight from the registers. A long one would spill
  // them anyway, so it is a loop over the rows, which keeps the code small.
  constexpr size_t longestUnrolled = 16;
  int64_t perRow = std::ssize(points) / rows;
  int64_t group = std::max<int64_t>(Emitter::chains / perRow, 1);
  int64_t looped = rows / group * group;
  if (looped <= group ||
      e.kernel.getBody()->getOperations().size() <= longestUnrolled)
    return e.store(points);

  Type type = reduce.getType();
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

} // namespace lapidary::x86
