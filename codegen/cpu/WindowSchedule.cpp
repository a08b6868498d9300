#include "codegen/cpu/Schedules.h"
#include "dialects/nn/Formula.h"

namespace lapidary::x86 {

/// The reduction of a kernel whose rows are the positions of a window, or null.
static nn::ReduceOp findWindow(exec::KernelOp kernel, const Cpu &cpu) {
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
  bool readsVectors =
      llvm::all_of(nn::collect<nn::LoadOp>(reduce), [&](nn::LoadOp load) {
        std::optional<Expr> stride =
            getVectorStride(load, rank - 1, cpu.getLanes(reduce.getType()));
        return stride == 0 || stride == 1;
      });
  return slides && readsVectors ? reduce : nullptr;
}

/// Emits `count` positions from `first` on, for all channels, in the line
/// `line`. A tile is these by one vector of channels, so it loads each input of
/// a line of the window once.
static void emitPositions(Emitter &e, nn::ReduceOp reduce, const Index &line,
                          const Expr &first, int64_t count) {
  constexpr int64_t longestLine = 7;
  int64_t lanes = e.cpu.getLanes(reduce.getType());
  auto locate = [&](const Expr &position) {
    Index index = line;
    index.push_back(first + position);
    return index;
  };
  e.loop(ceilDiv(e.kernel.getExtents().back(), lanes), [&](const Expr &vector) {
    forColumnTile(e, vector, lanes, [&](const Columns &columns) {
      emitTile(e, reduce, count, locate, columns, {.unroll = longestLine});
    });
  });
}

/// The tiles at the two ends of a line get code of their own, where the guards
/// are constants; between them the guards hold.
static void scheduleFixedLines(Emitter &e, nn::ReduceOp reduce,
                               int64_t positions) {
  int64_t tiles = llvm::divideCeil(positions, e.cpu.level == 4 ? 14 : 8);
  int64_t count = llvm::divideCeil(positions, tiles), last = tiles - 1;
  Shape tasks(e.kernel.getExtents().drop_back());
  tasks.back() = tiles;
  e.forEachTask(tasks, [&](Index line) {
    Expr tile = line.pop_back_val();
    e.when({-tile, last - 1},
           [&] { emitPositions(e, reduce, line, 0, count); });
    e.when({tile - 1, last - 1 - tile, last - 2}, [&] {
      Expr inner = e.bind(e.evaluate(tile - 1), last - 1) + 1;
      emitPositions(e, reduce, line, inner * count, count);
    });
    e.when(tile - last, [&] {
      emitPositions(e, reduce, line, last * count, positions - last * count);
    });
  });
}

/// The last tile of a task steps back into the one before it, so as to be full.
static void scheduleAnyLines(Emitter &e, nn::ReduceOp reduce,
                             const Expr &positions) {
  constexpr int64_t count = 7, perTask = 8 * count;
  Shape tasks(e.kernel.getExtents().drop_back());
  tasks.back() = ceilDiv(positions, perTask);
  e.forEachTask(tasks, [&](Index line) {
    Expr begin = line.pop_back_val() * perTask;
    Expr end = min(begin + perTask, positions);
    e.when(end - begin - count, [&] {
      e.loop(ceilDiv(end - begin, count), [&](const Expr &tile) {
        Value first = e.evaluate(min(begin + tile * count, end - count));
        emitPositions(e, reduce, line, e.bind(first, positions), count);
      });
    });
    e.when(count - 1 - end + begin, [&] {
      e.loop(begin, end, positions, [&](const Expr &position) {
        emitPositions(e, reduce, line, position, 1);
      });
    });
  });
}

bool scheduleWindow(Emitter &e) {
  nn::ReduceOp reduce = findWindow(e.kernel, e.cpu);
  if (!reduce)
    return false;
  const Expr &positions = e.kernel.getExtents().drop_back().back();
  if (std::optional<int64_t> known = positions.getConstant())
    scheduleFixedLines(e, reduce, *known);
  else
    scheduleAnyLines(e, reduce, positions);
  return true;
}

} // namespace lapidary::x86
