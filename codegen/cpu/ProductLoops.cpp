#include "codegen/cpu/Loops.h"

namespace lapidary::cpu {
namespace {

/// The tasks, slices and tiles of a `product` stage.
class Product {
public:
  Product(Emitter &e, exec::StageOp stage, const ProductForm &form,
          const DotUse &use);
  /// Whether the blocks are whole tiles, and the scratch memory holds them.
  bool isConsistent();
  void emit();

private:
  Index locate(ArrayRef<Expr> batch, const Expr &row);
  Slice getSlice(const Expr &slice);
  void emitRowBlock(ArrayRef<Expr> batch, const Expr &block,
                    const Columns &columns, const Expr &slice);
  void prefetch(ArrayRef<Expr> batch, const Expr &column, ArrayRef<Expr> taps,
                Value distance, int64_t bytes);
  void prefetchNextSlice(ArrayRef<Expr> batch, const Columns &columns,
                         const Expr &slice, const Expr &tile,
                         ArrayRef<Expr> taps);

  Emitter &e;
  exec::StageOp stage;
  const ProductForm &form;
  const DotUse &use;
  ArrayRef<Expr> steps;
  /// The bytes of a panel of columns that one step reads.
  int64_t panelBytes;
  Expr rows, rowTiles, tilesPerBlock;
  int64_t tileRows, tileColumns, unroll;
  /// How many slices the outermost of the steps has, and how long they are.
  Expr slices = 1, sliceLength = 1;
  /// The sums of a block of rows, between slices.
  Value partialSums;
  Value packedColumns;
};

} // namespace

Product::Product(Emitter &e, exec::StageOp stage, const ProductForm &form,
                 const DotUse &use)
    : e(e), stage(stage), form(form), use(use), steps(use.steps),
      panelBytes(e.cpu.machine.getPanelWidth() * form.getStepBytes(use)),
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
         (!use.isMatrix() || holds("columns", e.getI8Type(),
                                   sliceLength * product(steps.drop_front()) *
                                       tileColumns * form.getStepBytes(use)));
}

Slice Product::getSlice(const Expr &slice) {
  Expr first = slice * sliceLength;
  return {first, min(sliceLength, steps.front() - first, e.getExtents()),
          sliceLength};
}

Index Product::locate(ArrayRef<Expr> batch, const Expr &row) {
  Index index, within = delinearize(row, form.rows, e.getExtents());
  const Expr *nextRow = within.begin(), *nextBatch = batch.begin();
  for (size_t loop = 0; loop + 1 < e.kernel.getExtents().size(); ++loop)
    index.push_back(form.isBatch(loop) ? *nextBatch++ : *nextRow++);
  return index;
}

/// Fetches `bytes` of each panel of the tile whose first column is `column`,
/// from `distance` bytes past the step `taps` on.
void Product::prefetch(ArrayRef<Expr> batch, const Expr &column,
                       ArrayRef<Expr> taps, Value distance, int64_t bytes) {
  nn::LoadOp columnOperand = form.columnOperand;
  for (int64_t done = 0; done < tileColumns;
       done += e.cpu.machine.getPanelWidth()) {
    Index index = locate(batch, 0);
    index.push_back(column + done);
    index.append(use.locate(taps));
    Value start =
        e.getAddress(columnOperand.getSource(),
                     columnOperand.getIndices()[0].at(index, e.getExtents()));
    Value address = LLVM::GEPOp::create(e, e.getPointerType(), e.getI8Type(),
                                        start, distance);
    for (int64_t offset = 0; offset < bytes;
         offset += e.cpu.machine.getCacheLine())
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
  Expr bytesPerStep = ceilDiv(panelBytes, min(tilesPerBlock, rowTiles));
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
  std::optional<PackedColumns> packed;
  if (use.isMatrix()) {
    Point row{locate(batch, 0)};
    row.index.emplace_back();
    Slice part = getSlice(slice);
    packed = packColumns(
        e, use,
        coverColumns(e, row, columns, e.cpu.getLanes(form.dot.getType())),
        part.begin, part.count, packedColumns);
  }

  auto emitRows = [&](const Expr &tile, int64_t count,
                      function_ref<Expr(const Expr &)> row) {
    auto fetch = [&](ArrayRef<Expr> taps) {
      if (rowTiles != 1)
        return prefetchNextSlice(batch, columns, slice, tile - begin, taps);
      // A lone tile waits for memory, and needs only to hide its latency.
      constexpr int64_t ahead = 1024;
      prefetch(batch, columns.start, taps, e.number(ahead),
               panelBytes * unroll);
    };
    ReductionOptions options{.unroll = unroll,
                             .fillsRegisters = true,
                             .use = &use,
                             .packed = packed ? &*packed : nullptr};
    if (slices != 1) {
      options.slice = getSlice(slice);
      options.slice->sums = e.advance(partialSums, form.dot.getType(),
                                      (tile - begin) * tileRows * tileColumns);
    }
    if (stage.getPrefetchColumns())
      options.onIteration = fetch;
    emitTile(
        e, stage, form.dot, count,
        [&](const Expr &i) { return locate(batch, row(i)); }, columns, options);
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
    if (tileRows > 1)
      e.when(-excess, [&] { emitRows(tile, tileRows / 2, row); });
  });
}

void Product::emit() {
  if (slices != 1)
    partialSums = e.allocate(stage.findScratch("sums"));
  if (use.isMatrix())
    packedColumns = e.allocate(stage.findScratch("columns"));
  Shape tasks = form.batches;
  tasks.append(
      {ceilDiv(rowTiles, tilesPerBlock), ceilDiv(form.columns, tileColumns)});
  e.forEachTask(tasks, [&](Index task) {
    Expr columnTile = task.pop_back_val(), block = task.pop_back_val();
    forColumnTile(e, columnTile, tileColumns, [&](const Columns &columns) {
      e.loop(slices, [&](const Expr &slice) {
        emitRowBlock(task, block, columns, slice);
      });
    });
  });
}

bool emitProduct(Emitter &e, exec::StageOp stage, exec::StageOp packColumns) {
  auto form = ProductForm::match(e.kernel, e.cpu.variant);
  if (!form)
    return false;
  const DotUse *use = llvm::find_if(form->uses, [&](const DotUse &other) {
    return other.row.getName() == stage.getDot();
  });
  if (use == form->uses.end() || use->isMatrix() != !!packColumns)
    return false;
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
