#include "codegen_cuda/Schedules.h"

namespace lapidary::cuda {

constexpr int64_t side = warpSize;
/// With this, the elements of a column lie in different banks.
constexpr int64_t pitch = side + 1;

/// The loads that run along memory with `loop`, and jump with the last loop.
static SmallVector<nn::LoadOp> findCrossing(exec::KernelOp kernel,
                                            unsigned loop) {
  constexpr int64_t shortestSide = 8;
  constexpr size_t mostTiles = 4;
  // Tiles of wider elements could overflow the shared memory.
  constexpr int64_t widestElement = 8;
  ArrayRef<Expr> extents = kernel.getExtents();
  SmallVector<nn::LoadOp> loads;
  if (std::min(kernel.getTypical(extents[loop]),
               kernel.getTypical(extents.back())) < shortestSide)
    return loads;
  for (auto load : kernel.getOps<nn::LoadOp>()) {
    const Expr &offset = load.getIndices()[0];
    std::optional<Expr> jump = offset.getStride(extents.size() - 1);
    if (load.getNumOperands() == 1 && offset.getStride(loop) == 1 && jump &&
        !isAtMost(*jump, 1) && loads.size() < mostTiles &&
        getStorageSize(nn::getElementType(load.getSource())) <= widestElement)
      loads.push_back(load);
  }
  return loads;
}

bool scheduleTranspose(Emitter &e) {
  Axis others = Axis::of(e.kernel);
  Axis columns = others.takeLast();
  SmallVector<nn::LoadOp> loads;
  Axis rows = others.take([&](unsigned loop) {
    if (!loads.empty())
      return false;
    loads = findCrossing(e.kernel, loop);
    return !loads.empty();
  });
  if (loads.empty())
    return false;

  Index block = e.launch({others.size(), ceilDiv(rows.size(), side),
                          ceilDiv(columns.size(), side)},
                         usualThreads);
  Point base = others.place(e, {}, block[0]);
  Index seat = e.split(e.thread, {usualThreads / side, side});
  auto tiles = llvm::map_to_vector(loads, [&](nn::LoadOp load) {
    return e.allocateShared(getMemoryType(nn::getElementType(load.getSource())),
                            side * pitch);
  });
  // Visits the tile, with a warp along its rows or else along its columns.
  auto visit = [&](bool alongRows, auto body) {
    e.deal(side, usualThreads / side, seat[0], [&](const Expr &line) {
      Expr i = alongRows ? seat[1] : line, j = alongRows ? line : seat[1];
      Expr row = block[1] * side + i, column = block[2] * side + j;
      e.when({rows.size() - 1 - row, columns.size() - 1 - column}, [&] {
        Point point = columns.place(e, rows.place(e, base, row), column);
        body(point, j * pitch + i);
      });
    });
  };
  visit(true, [&](Point &point, const Expr &cell) {
    for (auto [load, tile] : llvm::zip_equal(loads, tiles))
      e.write(tile, cell, e.fetch(load, point, {}));
  });
  e.barrier();
  visit(false, [&](Point &point, const Expr &cell) {
    for (auto [load, tile] : llvm::zip_equal(loads, tiles))
      point.values[load] = e.codec.decode({e, e.read(tile, cell)},
                                          nn::getElementType(load.getSource()));
    e.store(point);
  });
  return true;
}

} // namespace lapidary::cuda
