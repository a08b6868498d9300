#include "codegen_x86/Schedules.h"
#include "dialects/nn/Formula.h"

namespace lapidary::x86 {
namespace {

/// A kernel seen as a batch of matrix products.
///
/// The loops that the column operand does not use are the rows, and are run as
/// one. So a tile of a convolution may span several lines of its image, and
/// fills on a map 7 pixels wide as on any other.
///
/// A task is one tile's worth of columns by a block of rows. The columns'
/// operand stays in the cache while the rows go by, and meanwhile the next
/// task's is prefetched, since weights come from memory.
class Product {
public:
  Product(Emitter &e, nn::ReduceOp dot, nn::LoadOp columnOperand);
  void emit();

private:
  void emitTasks();
  void chooseTile();
  void chooseRowBlocks();
  Index locate(ArrayRef<Expr> batch, const Expr &row);
  void emitRowBlock(ArrayRef<Expr> batch, const Expr &block,
                    const Columns &columns);
  void prefetch(ArrayRef<Expr> batch, const Columns &columns, const Expr &tile,
                const Expr &tiles, ArrayRef<Expr> taps);

  Emitter &e;
  nn::ReduceOp dot;
  nn::LoadOp columnOperand;
  Shape batchExtents, rowExtents;
  Expr rows, length, depth;
  int64_t elementSize;
  int64_t tileRows = 0, tileColumns = 0;
  Expr rowTiles, tilesPerBlock;
};

} // namespace

constexpr int64_t unroll = 4;

Product::Product(Emitter &e, nn::ReduceOp dot, nn::LoadOp columnOperand)
    : e(e), dot(dot), columnOperand(columnOperand),
      length(e.kernel.getExtents().back()), depth(product(dot.getExtents())),
      elementSize(
          getStorageSize(nn::getElementType(columnOperand.getSource()))) {
  for (auto [loop, extent] : llvm::enumerate(e.kernel.getExtents().drop_back()))
    (nn::usesLoop(columnOperand, loop) ? batchExtents : rowExtents)
        .push_back(extent);
  rows = product(rowExtents);
}

/// The accumulators, a row of the column operand and a broadcast must all fit
/// in the registers: 16 below level 4, and 32 there.
void Product::chooseTile() {
  int64_t lanes = e.cpu.getLanes(dot.getType());
  int64_t needed =
      llvm::divideCeil(std::max<int64_t>(length.estimate(), 1), lanes);
  int64_t vectors = 2;
  tileRows = 6;
  if (e.cpu.level == 2) {
    // With no FMA, a product needs a register too.
    vectors = 4;
    tileRows = 2;
  } else if (e.cpu.level == 4) {
    constexpr int64_t cachedBytes = 512 << 10;
    bool wideFits = depth.estimate() * 4 * lanes * elementSize <= cachedBytes;
    vectors = std::min<int64_t>(wideFits ? 4 : 2, needed);
    tileRows = std::min<int64_t>(24 / vectors, 12);
  }
  if (needed == 1) {
    vectors = 1;
    tileRows = 10;
  }
  // With few rows, only more columns can hide the latency.
  if (std::optional<int64_t> known = rows.getConstant()) {
    if (*known <= 2)
      vectors = 8 / *known;
    tileRows = llvm::divideCeil(*known, llvm::divideCeil(*known, tileRows));
  }
  tileColumns = vectors * lanes;
  rowTiles = ceilDiv(rows, tileRows);
}

/// A block's rows should stay in the level 2 cache from one tile of columns to
/// the next, yet be enough to pay for streaming the column operand.
void Product::chooseRowBlocks() {
  constexpr int64_t blockBytes = 128 << 10, fewestRows = 144;
  int64_t rowBytes =
      getStorageSize(dot.getType()) *
          (dot.getExtents().back().estimate() + length.estimate()) +
      1;
  int64_t most =
      llvm::divideCeil(std::max(fewestRows, blockBytes / rowBytes), tileRows);
  tilesPerBlock =
      rows.getConstant() ? ceilDiv(rowTiles, ceilDiv(rowTiles, most)) : most;
}

Index Product::locate(ArrayRef<Expr> batch, const Expr &row) {
  Index index, within = delinearize(row, rowExtents, e.getExtents());
  const Expr *nextRow = within.begin(), *nextBatch = batch.begin();
  for (size_t loop = 0; loop + 1 < e.kernel.getExtents().size(); ++loop)
    index.push_back(nn::usesLoop(columnOperand, loop) ? *nextBatch++
                                                      : *nextRow++);
  return index;
}

/// Spreads the fetching of the next columns evenly over all `tiles` row tiles.
void Product::prefetch(ArrayRef<Expr> batch, const Columns &columns,
                       const Expr &tile, const Expr &tiles,
                       ArrayRef<Expr> taps) {
  Index next = locate(batch, 0);
  next.push_back(columns.start + tileColumns);
  next.resize(next.size() + taps.size());
  Value start =
      e.getAddress(columnOperand.getSource(),
                   columnOperand.getIndices()[0].at(next, e.getExtents()));
  Expr bytesPerStep = ceilDiv(tileColumns * elementSize, tiles);
  Expr step = tile * depth + linearize(taps, dot.getExtents());
  Value address = LLVM::GEPOp::create(
      e, e.getPointerType(), e.getI8Type(), start,
      (e.evaluate(step) * e.evaluate(bytesPerStep)).getValue());
  constexpr int64_t cacheLine = 64, mostLines = 4;
  int64_t bytes =
      std::min(bytesPerStep.estimate() * unroll, mostLines * cacheLine);
  for (int64_t offset = 0; offset < bytes; offset += cacheLine)
    LLVM::Prefetch::create(e, e.advance(address, e.getI8Type(), offset),
                           /*rw=*/0, /*hint=*/2, /*cache=*/1);
}

void Product::emitRowBlock(ArrayRef<Expr> batch, const Expr &block,
                           const Columns &columns) {
  Expr begin = block * tilesPerBlock;
  Expr end = min(begin + tilesPerBlock, rowTiles, e.getExtents());
  constexpr int64_t smallestPrefetched = 64 << 10;
  bool streams = depth.getConstant() && length.getConstant() &&
                 columnOperand.getVariables().empty() &&
                 depth.getOffset() * length.getOffset() * elementSize >=
                     smallestPrefetched;

  auto emitRows = [&](const Expr &tile, int64_t count,
                      function_ref<Expr(const Expr &)> row) {
    auto fetchNext = [&](ArrayRef<Expr> taps) {
      prefetch(batch, columns, tile - begin, min(tilesPerBlock, rowTiles),
               taps);
    };
    ReductionOptions options{.unroll = unroll};
    // With few rows there is no time to fill, and the hardware fetches better.
    if (streams && count > 2)
      options.onIteration = fetchNext;
    emitTile(
        e, dot, count, [&](const Expr &i) { return locate(batch, row(i)); },
        columns, options);
  };

  if (rows.getConstant()) {
    // Rather than one short tile at the end, some tiles are one row lower.
    Expr tall = rows - rowTiles * (tileRows - 1);
    e.loop(begin, min(end, tall, e.getExtents()), tall, [&](const Expr &tile) {
      emitRows(tile, tileRows,
               [&](const Expr &i) { return tile * tileRows + i; });
    });
    e.loop(max(begin - tall, 0, e.getExtents()), end - tall, rowTiles - tall,
           [&](const Expr &tile) {
             emitRows(tall + tile, tileRows - 1, [&](const Expr &i) {
               return tall * tileRows + tile * (tileRows - 1) + i;
             });
           });
    return;
  }
  // The last tile repeats the last row.
  e.loop(begin, end, rowTiles, [&](const Expr &tile) {
    emitRows(tile, tileRows, [&](const Expr &i) {
      return e.bind(e.evaluate(min(tile * tileRows + i, rows - 1)), rows);
    });
  });
}

void Product::emit() {
  if (rows.getConstant())
    return emitTasks();
  // One row, as in decoding, is bound by memory, and wants a tile of its own.
  e.when(rows - 2, [&] { emitTasks(); });
  e.when({rows - 1, 1 - rows}, [&] {
    rows = 1;
    emitTasks();
  });
}

void Product::emitTasks() {
  chooseTile();
  chooseRowBlocks();
  Shape tasks = batchExtents;
  tasks.append(
      {ceilDiv(rowTiles, tilesPerBlock), ceilDiv(length, tileColumns)});
  e.forEachTask(tasks, [&](Index task) {
    Expr columnTile = task.pop_back_val(), block = task.pop_back_val();
    forColumnTile(e, columnTile, tileColumns, [&](const Columns &columns) {
      emitRowBlock(task, block, columns);
    });
  });
}

/// Whether the lanes of an aligned vector along `column` are neighbours.
static bool readsVectors(nn::LoadOp load, unsigned column, int64_t lanes) {
  Shape extents = nn::getLoopExtents(load);
  Index index = loopIndices(extents.size());
  unsigned lane = extents.size();
  extents.emplace_back(lanes);
  index[column] = index[column] * lanes + Expr::loop(lane);
  return load.getIndices()[0].at(index, extents).getStride(lane) == 1;
}

bool scheduleProduct(Emitter &e) {
  nn::ReduceOp dot = nn::findDot(e.kernel);
  if (!dot || e.kernel.getExtents().empty() || dot.getExtents().empty() ||
      nn::collect<nn::ReduceOp>(e.kernel).size() != 1)
    return false;
  unsigned column = e.kernel.getExtents().size() - 1;
  auto loads = llvm::filter_to_vector(
      nn::collect<nn::LoadOp>(dot),
      [&](nn::LoadOp load) { return nn::usesLoop(load, column); });
  if (loads.size() != 1 ||
      !readsVectors(loads.front(), column, e.cpu.getLanes(dot.getType())))
    return false;
  Product(e, dot, loads.front()).emit();
  return true;
}

} // namespace lapidary::x86
