#include "codegen/cpu/Schedules.h"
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
/// task's is prefetched, since weights come from memory. Where it is too deep
/// for that, the rows go by once for each slice of the depth.
class Product {
public:
  Product(Emitter &e, nn::ReduceOp dot, nn::LoadOp columnOperand);
  void emit();

private:
  void emitTasks();
  void chooseTile();
  void chooseSlices();
  void chooseRowBlocks();
  Index locate(ArrayRef<Expr> batch, const Expr &row);
  void emitRowBlock(ArrayRef<Expr> batch, const Expr &block,
                    const Columns &columns, const Expr &slice);
  void prefetch(ArrayRef<Expr> batch, const Expr &column, ArrayRef<Expr> taps,
                Value distance, int64_t bytes);
  void prefetchNextSlice(ArrayRef<Expr> batch, const Columns &columns,
                         const Expr &slice, const Expr &tile,
                         ArrayRef<Expr> taps);

  Emitter &e;
  nn::ReduceOp dot;
  nn::LoadOp columnOperand;
  std::optional<nn::ByteProduct> quads;
  /// The loops of the `dot`, in each step of which a lane takes one element, or
  /// one quad.
  ArrayRef<Expr> steps;
  Shape batchExtents, rowExtents;
  Expr rows, length, depth;
  int64_t elementSize;
  int64_t tileRows = 0, tileColumns = 0, unroll = 4;
  Expr rowTiles, tilesPerBlock;
  /// How many slices the outermost of the steps has, and how long they are.
  Expr slices, sliceLength;
  /// The sums of a block of rows, between slices.
  Value partialSums;
};

} // namespace

using nn::panelWidth;

Product::Product(Emitter &e, nn::ReduceOp dot, nn::LoadOp columnOperand)
    : e(e), dot(dot), columnOperand(columnOperand),
      quads(findQuads(e.kernel, e.cpu)),
      steps(dot.getExtents().drop_back(quads ? 1 : 0)),
      length(e.kernel.getExtents().back()), depth(product(steps)),
      elementSize(quads ? nn::ByteProduct::quad
                        : getStorageSize(
                              nn::getElementType(columnOperand.getSource()))) {
  for (auto [loop, extent] : llvm::enumerate(e.kernel.getExtents().drop_back()))
    (nn::usesLoop(columnOperand, loop) ? batchExtents : rowExtents)
        .push_back(extent);
  rows = product(rowExtents);
}

/// The accumulators, a row of the column operand and a broadcast must all fit
/// in the registers: 16 below level 4, and 32 there.
void Product::chooseTile() {
  int64_t lanes = e.cpu.getLanes(dot.getType());
  int64_t needed = llvm::divideCeil(
      std::max<int64_t>(e.kernel.getTypical(length), 1), lanes);
  int64_t vectors = 2;
  tileRows = 6;
  if (quads && !e.cpu.hasVnni) {
    // Widening the operands makes a step long already. More rows share that
    // work, which at level 3 is worth some sums in memory.
    tileRows = e.cpu.level == 2 ? 4 : 8;
    unroll = 1;
  } else if (e.cpu.level == 2) {
    // With no FMA, a product needs a register too.
    vectors = 4;
    tileRows = 2;
  } else if (e.cpu.level == 4) {
    // A last tile of one or two vectors would be bound by its broadcasts.
    vectors = std::min<int64_t>(4, needed);
    for (int64_t even : {5, 3})
      if (needed % 4 != 0 && needed % 4 != 3 && needed % even == 0)
        vectors = even;
    tileRows = std::min<int64_t>(25 / vectors, 12);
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

/// A slice of the columns' operand shares the level 2 cache with the next one,
/// and with the rows.
void Product::chooseSlices() {
  // Each slice costs its sums one more rounding.
  constexpr int64_t sliceBytes = 200 << 10, mostSlices = 32;
  slices = 1;
  sliceLength = steps.empty() ? 1 : steps.front();
  if (!depth.getConstant() || rowTiles == 1 ||
      depth.getOffset() * tileColumns * elementSize <= sliceBytes)
    return;
  sliceLength = ceilDiv(
      sliceLength,
      min(ceilDiv(depth * tileColumns * elementSize, sliceBytes), mostSlices));
  slices = ceilDiv(steps.front(), sliceLength);
}

/// A block's rows should stay in the level 2 cache from one tile of columns to
/// the next, yet be enough to pay for streaming the column operand.
void Product::chooseRowBlocks() {
  constexpr int64_t blockBytes = 128 << 10, fewestRows = 144;
  int64_t rowBytes =
      getStorageSize(dot.getType()) *
          ((steps.empty() ? 1 : e.kernel.getTypical(steps.back())) +
           e.kernel.getTypical(length)) +
      1;
  // Partial sums lie on the stack, which may be small.
  int64_t cachedRows = slices == 1 ? blockBytes / rowBytes : 0;
  int64_t most = llvm::divideCeil(std::max(fewestRows, cachedRows), tileRows);
  tilesPerBlock =
      rows.getConstant() ? ceilDiv(rowTiles, ceilDiv(rowTiles, most)) : most;
  if (slices != 1)
    partialSums = e.allocateStack(dot.getType(), tilesPerBlock.getOffset() *
                                                     tileRows * tileColumns);
}

Index Product::locate(ArrayRef<Expr> batch, const Expr &row) {
  Index index, within = delinearize(row, rowExtents, e.getExtents());
  const Expr *nextRow = within.begin(), *nextBatch = batch.begin();
  for (size_t loop = 0; loop + 1 < e.kernel.getExtents().size(); ++loop)
    index.push_back(nn::usesLoop(columnOperand, loop) ? *nextBatch++
                                                      : *nextRow++);
  return index;
}

/// Fetches `bytes` of each panel of the tile whose first column is `column`,
/// from `distance` bytes past the step `taps` on.
void Product::prefetch(ArrayRef<Expr> batch, const Expr &column,
                       ArrayRef<Expr> taps, Value distance, int64_t bytes) {
  for (int64_t done = 0; done < tileColumns; done += panelWidth) {
    Index index = locate(batch, 0);
    index.push_back(column + done);
    llvm::append_range(index, taps);
    index.resize(nn::getLoopExtents(columnOperand).size());
    Value start =
        e.getAddress(columnOperand.getSource(),
                     columnOperand.getIndices()[0].at(index, e.getExtents()));
    Value address = LLVM::GEPOp::create(e, e.getPointerType(), e.getI8Type(),
                                        start, distance);
    for (int64_t offset = 0; offset < bytes; offset += exec::cacheLine)
      e.prefetch(e.advance(address, e.getI8Type(), offset));
  }
}

/// Spreads the fetching of the next slice evenly over the block's tiles, of
/// which this is number `tile`.
void Product::prefetchNextSlice(ArrayRef<Expr> batch, const Columns &columns,
                                const Expr &slice, const Expr &tile,
                                ArrayRef<Expr> taps) {
  Expr sliceDepth = sliceLength * product(steps.drop_front());
  Expr step = (tile - slice) * sliceDepth + linearize(taps, steps);
  Expr bytesPerStep =
      ceilDiv(panelWidth * elementSize, min(tilesPerBlock, rowTiles));
  Expr wraps = floorDiv(slice + 1, slices, e.getExtents());
  prefetch(batch, columns.start + wraps * tileColumns,
           (slice + 1 - wraps * slices) * sliceLength,
           e.evaluate(step) * e.evaluate(bytesPerStep),
           e.kernel.getTypical(bytesPerStep) * unroll);
}

void Product::emitRowBlock(ArrayRef<Expr> batch, const Expr &block,
                           const Columns &columns, const Expr &slice) {
  Expr begin = block * tilesPerBlock;
  Expr end = min(begin + tilesPerBlock, rowTiles, e.getExtents());
  constexpr int64_t smallestPrefetched = 64 << 10;
  bool streams = depth.getConstant() && length.getConstant() &&
                 columnOperand.getVariables().empty() &&
                 depth.getOffset() * length.getOffset() * elementSize >=
                     smallestPrefetched;

  auto emitRows = [&](const Expr &tile, int64_t count,
                      function_ref<Expr(const Expr &)> row) {
    auto fetch = [&](ArrayRef<Expr> taps) {
      if (rowTiles != 1)
        return prefetchNextSlice(batch, columns, slice, tile - begin, taps);
      // A lone tile waits for memory, and needs only to hide its latency.
      constexpr int64_t ahead = 1024;
      prefetch(batch, columns.start, taps, e.number(ahead),
               panelWidth * elementSize * unroll);
    };
    ReductionOptions options{
        .unroll = unroll, .fillsRegisters = true, .quads = quads};
    if (slices != 1) {
      Expr first = slice * sliceLength;
      options.slice = {first,
                       min(sliceLength, steps.front() - first, e.getExtents()),
                       sliceLength,
                       e.advance(partialSums, dot.getType(),
                                 (tile - begin) * tileRows * tileColumns)};
    }
    if (streams)
      options.onIteration = fetch;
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
  // The last tile repeats the last row, and is half as tall if that will do.
  e.loop(begin, end, rowTiles, [&](const Expr &tile) {
    auto row = [&](const Expr &i) {
      return e.bind(e.evaluate(min(tile * tileRows + i, rows - 1)), rows);
    };
    Expr excess = rows - tile * tileRows - tileRows / 2;
    e.when(excess - 1, [&] { emitRows(tile, tileRows, row); });
    e.when(-excess, [&] { emitRows(tile, tileRows / 2, row); });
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
  chooseSlices();
  chooseRowBlocks();
  Shape tasks = batchExtents;
  tasks.append(
      {ceilDiv(rowTiles, tilesPerBlock), ceilDiv(length, tileColumns)});
  e.forEachTask(tasks, [&](Index task) {
    Expr columnTile = task.pop_back_val(), block = task.pop_back_val();
    forColumnTile(e, columnTile, tileColumns, [&](const Columns &columns) {
      e.loop(slices, [&](const Expr &slice) {
        emitRowBlock(task, block, columns, slice);
      });
    });
  });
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
  // One factor may be made of several loads, as a weight and its scale are.
  bool bothVary = llvm::all_of(dot.getYielded(), [&](Value factor) {
    return nn::getLoopsUsed(factor).test(column);
  });
  bool readsVectors = llvm::all_of(loads, [&](nn::LoadOp load) {
    return getVectorStride(load, column, e.cpu.getLanes(dot.getType())) == 1;
  });
  if (loads.empty() || bothVary ||
      !(readsVectors || findQuads(e.kernel, e.cpu)))
    return false;
  Product(e, dot, loads.front()).emit();
  return true;
}

} // namespace lapidary::x86
