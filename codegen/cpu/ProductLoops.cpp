#include "codegen/cpu/Borders.h"
#include "codegen/cpu/Excess.h"
#include "codegen/cpu/Loops.h"
#include "codegen/cpu/NarrowColumns.h"
#include "codegen/cpu/Pairs.h"
#include "codegen/cpu/Sharing.h"
#include "codegen/cpu/UnitProduct.h"
#include "dialects/nn/Formula.h"

#include "llvm/Support/SaveAndRestore.h"

namespace lapidary::cpu {
namespace {

/// Weights, or their scales, that come from memory as the steps go by.
struct Stream {
  mutable nn::LoadOp load;
  /// The bytes of a panel that one of the fetching steps reads.
  int64_t bytes;
};

/// The tasks, slices and tiles of a `product` stage.
class Product {
public:
  Product(Emitter &e, exec::StageOp stage, const ProductForm &form,
          const DotUse &use);
  /// Whether the blocks are whole tiles, and the scratch memory holds them.
  bool isConsistent();
  void emit();

private:
  /// How many of the fetching steps go into one iteration of their loop.
  int64_t countFetchedSteps() const {
    return fetching.size() == steps.size() ? unroll : 1;
  }
  /// Emits a tile of so many rows, given the indices of each and the guards
  /// that hold for all.
  using RowEmitter = function_ref<void(
      int64_t, function_ref<Index(const Expr &)>, const Index &)>;

  Index locate(ArrayRef<Expr> batch, const Expr &row) {
    return form.merge(batch, delinearize(row, form.rows, e.getExtents()));
  }
  /// A tile of a product whose rows only the run can count.
  void emitAnyTile(ArrayRef<Expr> batch, const Expr &tile, RowEmitter emitRows);
  Slice getSlice(const Expr &slice);
  /// Calls `body` for each width that the tile of columns `tile` may have.
  void forEachWidth(const Expr &tile, function_ref<void(const Columns &)> body);
  /// The tiles from `begin` up to `end`, of the block that starts with `first`.
  void emitRowTiles(ArrayRef<Expr> batch, const Expr &first, const Expr &begin,
                    const Expr &end, const Columns &columns, const Expr &slice);
  void findStreams();
  void prefetch(const Stream &stream, ArrayRef<Expr> batch, const Expr &column,
                ArrayRef<Expr> taps, Value distance, int64_t bytes);
  void prefetchAhead(ArrayRef<Expr> batch, const Columns &columns,
                     ArrayRef<Expr> taps);
  void prefetchNextSlice(ArrayRef<Expr> batch, const Columns &columns,
                         const Expr &slice, const Expr &tile,
                         ArrayRef<Expr> taps);

  Emitter &e;
  exec::StageOp stage;
  const ProductForm &form;
  const DotUse &use;
  ArrayRef<Expr> steps;
  /// Whether the row takes the columns wider than they lie in memory.
  bool widens;
  SmallVector<Stream, 2> streams;
  /// The outermost steps, along which all streams move.
  ArrayRef<Expr> fetching;
  Expr rows, rowTiles, tilesPerBlock;
  int64_t tileRows, tileColumns, unroll;
  /// How many slices the outermost of the steps has, and how long they are.
  Expr slices = 1, sliceLength = 1;
  /// The sums of a block of rows, between slices.
  Value partialSums;
  Value packedColumns, excessLists, widenedRows;
  /// Whether the tile that is being emitted runs only among as many as are
  /// typical.
  bool hasUsualTiles = false;
};

} // namespace

Product::Product(Emitter &e, exec::StageOp stage, const ProductForm &form,
                 const DotUse &use)
    : e(e), stage(stage), form(form), use(use), steps(use.steps),
      widens(form.widensColumns() && !use.isMatrix()), fetching(steps),
      unroll(stage.getTile().back()) {
  size_t row = form.batches.size();
  rows = stage.getLoops()[row];
  tileRows = stage.getTile()[row];
  tileColumns = stage.getTile()[row + 1];
  rowTiles = ceilDiv(rows, tileRows);
  tilesPerBlock = ceilDiv(stage.getBlock()[row], tileRows);
  if (steps.empty())
    return;
  sliceLength = stage.getBlock()[row + 2];
  if (sliceLength != steps.front())
    slices = ceilDiv(steps.front(), sliceLength);
  findStreams();
}

void Product::findStreams() {
  if (!widens) {
    streams.push_back({form.columnOperand,
                       e.cpu.machine.getPanelWidth() * form.getStepBytes(use)});
    return;
  }
  size_t first = e.kernel.getExtents().size();
  auto getStride = [&](nn::LoadOp load, size_t step) {
    return load.getIndices()[0].getStride(first + step).value_or(0).getOffset();
  };
  auto loads = llvm::filter_to_vector(form.columnLoads, [&](nn::LoadOp load) {
    return getStride(load, 0) > 0 && load.getVariables().empty();
  });
  while (llvm::any_of(loads, [&](nn::LoadOp load) {
    return getStride(load, fetching.size() - 1) <= 0;
  }))
    fetching = fetching.drop_back();
  // What is not in panels is left to the processor.
  constexpr int64_t longestStep = 4096;
  for (nn::LoadOp load : loads)
    if (int64_t bytes = getStride(load, fetching.size() - 1) *
                        getStorageSize(nn::getElementType(load.getSource()));
        bytes <= longestStep)
      streams.push_back({load, bytes});
}

bool Product::isConsistent() {
  auto holds = [&](StringRef role, Type type, const Expr &count) {
    exec::ScratchOp scratch = stage.findScratch(role);
    return scratch && scratch.getType().getElementType() == type &&
           isAtMost(count, scratch.getType().getNumElements());
  };
  int64_t lanes = e.cpu.getLanes(form.dot.getType());
  return std::cmp_equal(stage.getLanes(), lanes) && tileColumns % lanes == 0 &&
         tilesPerBlock.getConstant() &&
         (!rows.getConstant() || isAtMost(rowTiles * (tileRows - 1), rows)) &&
         (slices == 1 || holds("sums", form.dot.getType(),
                               tilesPerBlock * tileRows * tileColumns)) &&
         (!use.widensRows() || holds("rows", e.getF32Type(),
                                     tileRows * countWidenedFloats(lanes))) &&
         (!use.splitsExcess() ||
          holds("excess", e.getI32Type(),
                countListed(sliceLength * product(steps.drop_front())) *
                    (tileColumns / lanes))) &&
         (!use.isPacked || holds("columns", e.getI8Type(),
                                 sliceLength * product(steps.drop_front()) *
                                     tileColumns * form.getPackedBytes(use)));
}

Slice Product::getSlice(const Expr &slice) {
  Expr first = slice * sliceLength;
  return {first, min(sliceLength, steps.front() - first, e.getExtents()),
          sliceLength};
}

void Product::forEachWidth(const Expr &tile,
                           function_ref<void(const Columns &)> body) {
  if (!isShared(e.kernel) || form.columns.getConstant())
    return forColumnTile(e, tile, tileColumns, body);
  // So few sums wait for each other, and their loop gains nothing if unrolled.
  constexpr int64_t mostWaitingSums = 2 * chains;
  auto lanes = static_cast<int64_t>(stage.getLanes());
  Expr start = tile * tileColumns, left = form.columns - start;
  for (int64_t count = tileColumns; count > 0; count -= lanes) {
    Index guards = {left - (count - lanes) - 1};
    if (count < tileColumns)
      guards.push_back(count - left);
    bool waits =
        count < tileColumns && tileRows * count <= mostWaitingSums * lanes;
    llvm::SaveAndRestore steps(unroll, waits ? 1 : unroll);
    e.when(guards,
           [&] { body({start, count, mod(form.columns, lanes) != 0}); });
  }
}

/// How often a prefetch at `position` has gone round `count`. A loop cannot
/// afford a true division, and mostly once is right.
static Expr countWraps(Emitter &e, const Expr &position, const Expr &count) {
  return count.getConstant() ? floorDiv(position, count, e.getExtents())
                             : isLess(count - 1, position);
}

/// Fetches `bytes` of each panel of the tile whose first column is `column`,
/// from `distance` bytes past the step `taps` on.
void Product::prefetch(const Stream &stream, ArrayRef<Expr> batch,
                       const Expr &column, ArrayRef<Expr> taps, Value distance,
                       int64_t bytes) {
  for (int64_t done = 0; done < tileColumns;
       done += e.cpu.machine.getPanelWidth()) {
    Index index = locate(batch, 0);
    index.push_back(column + done);
    index.append(use.locate(taps));
    index.resize(nn::getLoopExtents(stream.load).size());
    Value start =
        e.getAddress(stream.load.getSource(),
                     stream.load.getIndices()[0].at(index, e.getExtents()));
    Value address = LLVM::GEPOp::create(e, e.getPointerType(), e.getI8Type(),
                                        start, distance);
    for (int64_t offset = 0; offset < bytes;
         offset += e.cpu.machine.getCacheLine())
      e.prefetch(e.advance(address, e.getI8Type(), offset));
  }
}

/// A lone tile waits for memory, and needs only to hide its latency.
void Product::prefetchAhead(ArrayRef<Expr> batch, const Columns &columns,
                            ArrayRef<Expr> taps) {
  // Over all the panels of the tile.
  constexpr int64_t bytesAhead = 4096;
  int64_t ahead = bytesAhead / llvm::divideCeilSigned(
                                   tileColumns, e.cpu.machine.getPanelWidth());
  if (fetching.size() > 1 || streams.empty()) {
    for (const Stream &stream : streams)
      prefetch(stream, batch, columns.start, taps, e.number(ahead),
               stream.bytes * countFetchedSteps());
    return;
  }
  // Panels may be short, so the start of the next tile's counts.
  int64_t widest = llvm::max_element(streams, [](Stream lhs, Stream rhs) {
                     return lhs.bytes < rhs.bytes;
                   })->bytes;
  Expr step = taps.front() + llvm::divideCeil(ahead, widest);
  Expr wraps = countWraps(e, step, steps.front());
  for (const Stream &stream : streams)
    prefetch(stream, batch, columns.start + wraps * tileColumns,
             step - wraps * steps.front(), e.number(0),
             stream.bytes * countFetchedSteps());
}

/// Spreads the fetching of the next slice evenly over the block's tiles, of
/// which this is number `tile`.
void Product::prefetchNextSlice(ArrayRef<Expr> batch, const Columns &columns,
                                const Expr &slice, const Expr &tile,
                                ArrayRef<Expr> taps) {
  Expr sliceDepth = sliceLength * product(fetching.drop_front());
  Expr step = (tile - slice) * sliceDepth + linearize(taps, fetching);
  Expr wraps = countWraps(e, slice + 1, slices);
  for (const Stream &stream : streams) {
    Expr bytesPerStep = ceilDiv(stream.bytes, min(tilesPerBlock, rowTiles));
    auto fetch = [&](int64_t begin, int64_t end) {
      prefetch(stream, batch, columns.start + wraps * tileColumns,
               (slice + 1 - wraps * slices) * sliceLength,
               e.evaluate(step) * e.evaluate(bytesPerStep) + begin,
               end - begin);
    };
    int64_t count = countFetchedSteps();
    int64_t usual = llvm::alignTo(e.kernel.getTypical(bytesPerStep) * count,
                                  e.cpu.machine.getCacheLine());
    fetch(0, usual);
    // A run with fewer tiles than are typical has more to fetch in each.
    if (int64_t most = stream.bytes * count; most > usual && !hasUsualTiles)
      e.when(bytesPerStep * count - usual - 1, [&] { fetch(usual, most); });
  }
}

void Product::emitAnyTile(ArrayRef<Expr> batch, const Expr &tile,
                          RowEmitter emitRows) {
  // The last tile repeats the last row, and is half as tall if that will do.
  auto emitScattered = [&] {
    auto row = [&](const Expr &i) {
      return locate(
          batch, e.bind(e.evaluate(min(tile * tileRows + i, rows - 1)), rows));
    };
    Expr excess = rows - tile * tileRows - tileRows / 2;
    e.when(excess - 1, [&] { emitRows(tileRows, row, {}); });
    if (tileRows > 1)
      e.when(-excess, [&] { emitRows(tileRows / 2, row, {}); });
  };
  const Expr &line = form.rows.back();
  if (e.kernel.getTypical(line) < 2 * tileRows)
    return emitScattered();

  // Rows of one line need no division and no pointer each.
  Index within = e.split(tile * tileRows, form.rows),
        first = form.merge(batch, within);
  unsigned loop = first.size() - 1;
  while (form.isBatch(loop))
    --loop;
  Index borders =
      findBorders(e, nn::collect<nn::LoadOp>(form.dot), first, loop, tileRows);
  auto row = [&](const Expr &i) {
    Index index = first;
    index[loop] += i;
    return index;
  };
  Index guards = join({borders, line - within.back() - tileRows});
  // These tiles then need no branch in their innermost loop.
  if (stage.getPrefetchColumns())
    guards.push_back(rowTiles -
                     e.kernel.getTypical(min(tilesPerBlock, rowTiles)));
  splitAtBorders(
      e, guards,
      [&] {
        llvm::SaveAndRestore usual(hasUsualTiles, true);
        emitRows(tileRows, row, borders);
      },
      emitScattered);
}

void Product::emitRowTiles(ArrayRef<Expr> batch, const Expr &first,
                           const Expr &begin, const Expr &end,
                           const Columns &columns, const Expr &slice) {
  std::optional<PackedColumns> packed;
  Value leastExponent = use.fallback ? getUsualExponent(e) : Value();
  if (use.preparesColumns()) {
    Point start{locate(batch, 0)};
    start.index.emplace_back();
    Points row =
        coverColumns(e, start, columns, e.cpu.getLanes(form.dot.getType()));
    Slice part = getSlice(slice);
    if (use.checksColumns)
      leastExponent = findLeastExponent(e, use, row, part.begin, part.count);
    else if (use.splitsExcess())
      packed = splitExcess(e, use, row, part.begin, part.count, part.longest,
                           packedColumns, excessLists);
    else if (use.isMatrix())
      packed = packColumns(e, use, row, part.begin, part.count, packedColumns);
    else
      packed = widenColumns(e, form, use, row, part.begin, part.count,
                            packedColumns);
  }

  auto emitRows = [&](const Expr &tile, int64_t count,
                      function_ref<Index(const Expr &)> row,
                      const Index &assumed = {}) {
    auto fetch = [&](ArrayRef<Expr> taps) {
      if (rowTiles == 1 || (widens && !use.isPacked))
        prefetchAhead(batch, columns, taps);
      else
        prefetchNextSlice(batch, columns, slice, tile - first, taps);
    };
    ReductionOptions options{.unroll = unroll,
                             .fillsRegisters = true,
                             .silentLoops = steps.size() - fetching.size(),
                             .use = &use,
                             .packed = packed ? &*packed : nullptr,
                             .widenedRows = widenedRows,
                             .leastExponent = leastExponent,
                             .assumed = assumed};
    if (slices != 1) {
      options.slice = getSlice(slice);
      options.slice->sums = e.advance(partialSums, form.dot.getType(),
                                      (tile - first) * tileRows * tileColumns);
    }
    if (stage.getPrefetchColumns())
      options.onIteration = fetch;
    emitTile(e, stage, form.dot, count, row, columns, options);
  };

  if (rows.getConstant()) {
    // Rather than one short tile at the end, some tiles are one row lower.
    Expr tall = rows - rowTiles * (tileRows - 1);
    e.loop(begin, min(end, tall, e.getExtents()), tall, [&](const Expr &tile) {
      emitRows(tile, tileRows, [&](const Expr &i) {
        return locate(batch, tile * tileRows + i);
      });
    });
    e.loop(max(begin - tall, 0, e.getExtents()), end - tall, rowTiles - tall,
           [&](const Expr &tile) {
             emitRows(tall + tile, tileRows - 1, [&](const Expr &i) {
               return locate(batch,
                             tall * tileRows + tile * (tileRows - 1) + i);
             });
           });
    return;
  }
  e.loop(begin, end, rowTiles, [&](const Expr &tile) {
    emitAnyTile(batch, tile, std::bind_front(emitRows, tile));
  });
}

void Product::emit() {
  if (slices != 1)
    partialSums = e.allocate(stage.findScratch("sums"));
  if (use.isPacked)
    packedColumns = e.allocate(stage.findScratch("columns"));
  if (use.splitsExcess())
    excessLists = e.allocate(stage.findScratch("excess"));
  if (use.widensRows())
    widenedRows = e.allocate(stage.findScratch("rows"));
  Shape tasks = form.batches;
  Expr blocks = ceilDiv(rowTiles, tilesPerBlock);
  tasks.append({blocks, ceilDiv(form.columns, tileColumns)});
  // The schedule could only bound a block. Equal ones keep the threads even.
  if (!rows.getConstant())
    tilesPerBlock = ceilDiv(rowTiles, max(blocks, 1));
  // A task that slices or prepares its columns would do that again in each
  // share.
  bool isWhole = slices != 1 || use.preparesColumns();
  e.forEachTask(tasks, isWhole ? 1 : tilesPerBlock,
                [&](Index task, const Expr &begin, const Expr &end) {
                  Expr columnTile = task.pop_back_val(),
                       first = task.pop_back_val() * tilesPerBlock;
                  Expr last = min(first + (isWhole ? tilesPerBlock : end),
                                  rowTiles, e.getExtents());
                  forEachWidth(columnTile, [&](const Columns &columns) {
                    e.loop(slices, [&](const Expr &slice) {
                      emitRowTiles(task, first, first + begin, last, columns,
                                   slice);
                    });
                  });
                });
}

bool emitProduct(Emitter &e, exec::StageOp stage, exec::StageOp packColumns) {
  auto form = ProductForm::match(e.kernel, e.cpu.variant);
  if (!form)
    return false;
  const DotUse *use = llvm::find_if(form->uses, [&](const DotUse &other) {
    return other.row.getName() == stage.getDot() &&
           other.isPacked == static_cast<bool>(packColumns);
  });
  if (use == form->uses.end())
    return false;
  if (use->isInUnit)
    return emitUnitProduct(e, stage, *form, *use);
  // A guard may have fixed the rows.
  Expr rows = product(form->rows);
  auto guards = cast<exec::ScheduleOp>(stage->getParentOp()).getGuards();
  bool hasOneRow = guards && llvm::is_contained(*guards, rows - 1) &&
                   llvm::is_contained(*guards, 1 - rows);
  if (!stage.hasLoops(join({form->batches, hasOneRow ? Expr(1) : rows,
                            form->columns, use->steps})))
    return false;
  Product loops(e, stage, *form, *use);
  if (!loops.isConsistent())
    return false;
  loops.emit();
  return true;
}

} // namespace lapidary::cpu
