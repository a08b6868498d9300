#include "codegen_cuda/Loops.h"

namespace lapidary::cuda {

bool emitTranspose(Emitter &e, exec::StageOp stage) {
  constexpr int64_t side = warpSize;
  std::optional<TransposeForm> form = TransposeForm::match(e.kernel);
  if (!form || !stage.hasLoops(form->getLoops()) ||
      stage.getBlock() != ArrayRef<Expr>{1, side, side} ||
      e.threads % side != 0)
    return false;
  auto &[others, rows, columns, loads] = *form;
  auto squares = stage.getScratch();
  int64_t pitch = side + 1;
  if (!llvm::equal(squares.getTypes(),
                   llvm::map_range(loads, [&](nn::LoadOp load) {
                     return MemRefType::get(
                         {side, pitch},
                         getMemoryType(nn::getElementType(load.getSource())));
                   })))
    return false;

  Index block = e.launch({others.size(), ceilDiv(rows.size(), side),
                          ceilDiv(columns.size(), side)});
  Point base = others.place(e, {}, block[0]);
  Index seat = e.split(e.thread, {e.threads / side, side});
  auto tiles = llvm::map_to_vector(
      squares, [&](Value square) { return e.allocateShared(square); });
  // Visits the tile, with a warp along its rows or else along its columns.
  auto visit = [&](bool alongRows, auto body) {
    e.deal(side, e.threads / side, seat[0], [&](const Expr &line) {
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
