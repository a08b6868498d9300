#include "codegen/cpu/Borders.h"
#include "codegen/cpu/ByteWindow.h"
#include "codegen/cpu/Loops.h"
#include "dialects/nn/Formula.h"

namespace lapidary::cpu {
namespace {

/// A window at each position of some lines, for all channels.
struct Window {
  /// Emits `count` positions from `first` on, in the line `line`.
  void emitPositions(const Index &line, const Expr &first, int64_t count,
                     const Index &assumed = {});
  void emitFixedLines(int64_t positions, int64_t count);
  void emitAnyLines(const Expr &positions, const Expr &perTask, int64_t count);

  Emitter &e;
  exec::StageOp stage;
  nn::ReduceOp reduce;
};

} // namespace

/// How many taps of a line one position of `reduce` moves on, or else 1.
static int64_t findSlide(nn::ReduceOp reduce) {
  constexpr int64_t longestSlide = 4;
  size_t rank = nn::getLoopExtents(reduce).size();
  for (nn::LoadOp load : nn::collect<nn::LoadOp>(reduce)) {
    const Expr &offset = load.getIndices()[0];
    Expr tap =
        offset.getStride(rank + reduce.getExtents().size() - 1).value_or(0);
    for (int64_t slide = 2; slide <= longestSlide && tap != 0; ++slide)
      if (offset.getStride(rank - 2) == tap * slide)
        return slide;
  }
  return 1;
}

void Window::emitPositions(const Index &line, const Expr &first, int64_t count,
                           const Index &assumed) {
  auto lanes = static_cast<int64_t>(stage.getLanes());
  auto locate = [&](const Expr &position) {
    Index index = line;
    index.push_back(first + position);
    return index;
  };
  e.loop(ceilDiv(e.kernel.getExtents().back(), lanes), [&](const Expr &vector) {
    forColumnTile(e, vector, lanes, [&](const Columns &columns) {
      emitTile(e, stage, reduce, count, locate, columns,
               {.unroll = stage.getTile().back(),
                .slide = findSlide(reduce),
                .assumed = assumed});
    });
  });
}

/// The tiles at the two ends of a line get code of their own, where the guards
/// are constants; between them the guards hold.
void Window::emitFixedLines(int64_t positions, int64_t count) {
  int64_t last = llvm::divideCeil(positions, count) - 1;
  Shape tasks(e.kernel.getExtents().drop_back());
  tasks.back() = last + 1;
  e.forEachTask(tasks, [&](Index line) {
    Expr tile = line.pop_back_val();
    e.when({-tile, last - 1}, [&] { emitPositions(line, 0, count); });
    e.when({tile - 1, last - 1 - tile, last - 2}, [&] {
      Expr inner = e.bind(e.evaluate(tile - 1), last - 1) + 1;
      emitPositions(line, inner * count, count);
    });
    e.when(tile - last, [&] {
      emitPositions(line, last * count, positions - last * count);
    });
  });
}

/// The last tile of a task steps back into the one before it, so as to be full.
void Window::emitAnyLines(const Expr &positions, const Expr &perTask,
                          int64_t count) {
  Shape tasks(e.kernel.getExtents().drop_back());
  tasks.back() = ceilDiv(positions, perTask);
  e.forEachTask(tasks, [&](Index line) {
    Expr begin = line.pop_back_val() * perTask;
    Expr end = min(begin + perTask, positions);
    e.when(end - begin - count, [&] {
      e.loop(ceilDiv(end - begin, count), [&](const Expr &tile) {
        Expr first = e.bind(e.evaluate(min(begin + tile * count, end - count)),
                            positions);
        Index borders = findBorders(e, nn::collect<nn::LoadOp>(reduce),
                                    join({line, first}), line.size(), count);
        splitAtBorders(
            e, borders, [&] { emitPositions(line, first, count, borders); },
            [&] { emitPositions(line, first, count); });
      });
    });
    e.when(count - 1 - end + begin, [&] {
      e.loop(begin, end, positions,
             [&](const Expr &position) { emitPositions(line, position, 1); });
    });
  });
}

bool emitWindow(Emitter &e, exec::StageOp stage) {
  auto reductions = nn::collect<nn::ReduceOp>(e.kernel);
  ArrayRef<Expr> extents = e.kernel.getExtents();
  if (reductions.size() != 1 || extents.size() < 2 ||
      stage.getLoops() !=
          ArrayRef(join({extents, reductions.front().getExtents()})))
    return false;
  if (target::DotAttr row = findWindowRow(reductions.front(), e.cpu.variant);
      stage.getDot() && (!row || row.getName() != stage.getDot()))
    return false;
  Window window{e, stage, reductions.front()};
  size_t loop = extents.size() - 2;
  int64_t count = stage.getTile()[loop];
  if (extents[loop].getConstant() && stage.getBlock()[loop] == count)
    window.emitFixedLines(extents[loop].getOffset(), count);
  else
    window.emitAnyLines(extents[loop], stage.getBlock()[loop], count);
  return true;
}

} // namespace lapidary::cpu
