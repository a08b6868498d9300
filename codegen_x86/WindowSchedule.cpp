#include "codegen_x86/Schedules.h"
#include "dialects/nn/Formula.h"

namespace lapidary::x86 {

/// The reduction of a kernel whose rows are the positions of a window, or null.
static nn::ReduceOp findWindow(exec::KernelOp kernel) {
  auto reductions = nn::collect<nn::ReduceOp>(kernel);
  size_t rank = kernel.getExtents().size();
  if (reductions.size() != 1 || rank < 2 ||
      reductions.front().getExtents().empty())
    return {};
  nn::ReduceOp reduce = reductions.front();
  bool slides =
      llvm::any_of(nn::collect<nn::LoadOp>(reduce), [&](nn::LoadOp load) {
        const Expr &offset = load.getIndices()[0];
        std::optional<Expr> step = offset.getStride(rank - 2);
        std::optional<Expr> tap =
            offset.getStride(rank + reduce.getExtents().size() - 1);
        bool padsChannels =
            llvm::any_of(load.getGuards(), [&](const Expr &guard) {
              return guard.usesLoop(rank - 1);
            });
        return offset.getStride(rank - 1) == 1 && !padsChannels && step &&
               tap && step != 0 && tap != 0;
      });
  return slides && countGathers(reduce, rank - 1) == 0 ? reduce : nullptr;
}

/// A tile is some neighbouring positions by one vector of channels, so it loads
/// each input of a line of the window once. The tiles at the two ends get code
/// of their own, where the guards are constants; between them the guards hold.
bool scheduleWindow(Emitter &e) {
  nn::ReduceOp reduce = findWindow(e.kernel);
  if (!reduce)
    return false;
  Shape tasks(e.kernel.getExtents());
  Expr channels = tasks.pop_back_val(), positions = tasks.back();
  int64_t lanes = e.cpu.getLanes(reduce.getType());

  constexpr int64_t longestLine = 7;
  int64_t rows = e.cpu.level == 4 ? 14 : 8;
  if (std::optional<int64_t> known = positions.getConstant())
    rows = llvm::divideCeil(*known, llvm::divideCeil(*known, rows));
  Expr tiles = tasks.back() = ceilDiv(positions, rows);

  e.forEachTask(tasks, [&](Index task) {
    Expr tile = task.pop_back_val();
    auto emitRows = [&](const Expr &first, int64_t count) {
      auto locate = [&](const Expr &row) {
        Index index = task;
        index.push_back(first + row);
        return index;
      };
      e.loop(ceilDiv(channels, lanes), [&](const Expr &vector) {
        forColumnTile(e, vector, lanes, [&](const Columns &columns) {
          emitTile(e, reduce, count, locate, columns, {.unroll = longestLine});
        });
      });
    };
    Expr last = tiles - 1, rest = positions - last * rows;
    e.when({-tile, last - 1}, [&] { emitRows(0, rows); });
    e.when({tile - 1, last - 1 - tile, last - 2}, [&] {
      emitRows((e.bind(e.evaluate(tile - 1), last - 1) + 1) * rows, rows);
    });
    e.when(tile - last, [&] {
      if (rest.getConstant())
        return emitRows(last * rows, rest.getOffset());
      e.loop(last * rows, positions, positions,
             [&](const Expr &row) { emitRows(row, 1); });
    });
  });
  return true;
}

} // namespace lapidary::x86
