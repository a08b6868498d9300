// A task is one tile's worth of columns by a block of rows. The columns'
// operand stays in the cache while the rows go by, and meanwhile the next
// task's is prefetched, since weights come from memory. Where it is too deep
// for that, the rows go by once for each slice of the depth.

#include "codegen/cpu/Excess.h"
#include "codegen/cpu/Schedules.h"
#include "codegen/cpu/UnitProduct.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Storage.h"

namespace lapidary::cpu {
namespace {

/// The sizes of a product's tiles and blocks, with one row of the table.
struct Plan {
  Plan(const ProductForm &form, const DotUse &use, const Expr &rows,
       int64_t streams, ArrayRef<target::Tile> tiles, const Cpu &cpu);

  /// Whether the row has too little work, or needs too much of the stack.
  bool isUnfit() const;
  void build(ImplicitLocOpBuilder &b) const;

private:
  void chooseTile(ArrayRef<target::Tile> tiles, int64_t streams);
  void chooseSlices();
  void chooseRowBlocks();
  /// The bytes of a slice of the columns' operand.
  Expr countSliceBytes() const {
    return sliceLength * product(ArrayRef(use.steps).drop_front()) *
           tileColumns * stepBytes;
  }

  const ProductForm &form;
  const DotUse &use;
  const Cpu &cpu;
  Expr rows, depth;
  int64_t lanes, stepBytes, tileRows = 0, tileColumns = 0;
  Expr rowTiles, tilesPerBlock;
  /// Along the outermost of the steps.
  Expr sliceLength;
  bool isSliced = false;
};

} // namespace

/// Packed columns lie on the stack, and are read from the first cache.
constexpr int64_t usualPackedBytes = 24 << 10, mostPackedBytes = 40 << 10;

Plan::Plan(const ProductForm &form, const DotUse &use, const Expr &rows,
           int64_t streams, ArrayRef<target::Tile> tiles, const Cpu &cpu)
    : form(form), use(use), cpu(cpu), rows(rows), depth(product(use.steps)),
      lanes(cpu.getLanes(form.dot.getType())),
      stepBytes(use.isPacked ? form.getPackedBytes(use)
                             : form.getStepBytes(use)) {
  chooseTile(tiles, streams);
  chooseSlices();
  chooseRowBlocks();
}

/// The tile for `needed` vectors of columns: the first of those whose last one
/// lacks the fewest. One of two thirds the usual width or less is bound by its
/// broadcasts, and serves only where it covers them all.
static target::Tile findTile(ArrayRef<target::Tile> tiles, int64_t needed) {
  auto countLacking = [&](target::Tile tile) {
    return llvm::mod(-needed, tile.vectors);
  };
  target::Tile best = tiles.front();
  for (target::Tile tile : tiles) {
    if (tile.vectors == needed)
      return tile;
    if (3 * tile.vectors > 2 * tiles.front().vectors &&
        countLacking(tile) < countLacking(best))
      best = tile;
  }
  return best;
}

void Plan::chooseTile(ArrayRef<target::Tile> tiles, int64_t streams) {
  target::Tile tile = findTile(
      tiles,
      llvm::divideCeil(
          std::max<int64_t>(form.kernel.getTypical(form.columns), 1), lanes));
  // The sums of floats need as many registers as those of a block.
  if (use.block)
    tile.rows = llvm::divideCeil(tile.rows, 2);
  if (std::optional<int64_t> known = rows.getConstant()) {
    // With few rows, only more columns can hide the latency.
    if (*known <= 2)
      tile.vectors = (form.widensColumns() ? 1 : 2) * chains / *known;
    else if (*known <= chains && use.row.isPlain() && use.steps.size() > 1)
      tile.vectors = std::max(
          tile.vectors,
          std::min(chains, (cpu.variant.getRegisters() - 1) / (*known + 1)));
    if (*known == 1)
      tile.vectors = std::min(
          tile.vectors,
          streams * std::max<int64_t>(cpu.machine.getPanelWidth() / lanes, 1));
    tile.rows = llvm::divideCeil(*known, llvm::divideCeil(*known, tile.rows));
  }
  tileRows = tile.rows;
  tileColumns = tile.vectors * lanes;
  rowTiles = ceilDiv(rows, tileRows);
}

void Plan::chooseSlices() {
  // Each slice costs its sums one more rounding.
  constexpr int64_t mostSlices = 32;
  // A slice shares the cache with the next one, and with the rows.
  int64_t sliceBytes =
      use.isPacked ? usualPackedBytes : cpu.machine.getCacheBytes() / 128 * 25;
  sliceLength = use.steps.empty() ? 1 : use.steps.front();
  if (!depth.getConstant() || rowTiles == 1 ||
      depth.getOffset() * tileColumns * stepBytes <= sliceBytes)
    return;
  sliceLength = ceilDiv(
      sliceLength,
      min(ceilDiv(depth * tileColumns * stepBytes, sliceBytes), mostSlices));
  isSliced = sliceLength != use.steps.front();
}

/// A block's rows should stay in the cache from one tile of columns to the
/// next, yet be enough to pay for streaming the column operand.
void Plan::chooseRowBlocks() {
  constexpr int64_t fewestRows = 144;
  int64_t blockBytes = cpu.machine.getCacheBytes() / 8;
  int64_t rowBytes =
      getStorageSize(form.dot.getType()) *
          ((use.steps.empty() ? 1 : form.kernel.getTypical(use.steps.back())) +
           form.kernel.getTypical(form.columns)) +
      1;
  // Partial sums lie on the stack, which may be small.
  int64_t cachedRows = isSliced ? 0 : blockBytes / rowBytes;
  int64_t most = llvm::divideCeil(std::max(fewestRows, cachedRows), tileRows);
  tilesPerBlock =
      rows.getConstant() ? ceilDiv(rowTiles, ceilDiv(rowTiles, most)) : most;
}

bool Plan::isUnfit() const {
  // Widened columns have a schedule of their own, whatever rows are typical.
  bool hasFewRows = form.kernel.getTypical(rows) < fewestPackedRows &&
                    (use.isMatrix() || rows.getConstant());
  if (use.preparesColumns() && hasFewRows)
    return true;
  return use.isPacked && (!depth.getConstant() || depth == 0 ||
                          !isAtMost(countSliceBytes(), mostPackedBytes));
}

void Plan::build(ImplicitLocOpBuilder &b) const {
  exec::Tiling tiling;
  tiling.addOuter(form.batches);
  tiling.add(rows, tilesPerBlock * tileRows, tileRows);
  tiling.add(form.columns, tileColumns, tileColumns);
  if (!use.steps.empty()) {
    tiling.add(use.steps.front(), sliceLength, 1);
    tiling.addInner(ArrayRef(use.steps).drop_front());
    tiling.tile.back() = use.block ? 1 : use.row.getUnroll();
  }

  SmallVector<Value, 2> scratch;
  auto allocate = [&](StringRef role, const Expr &count, Type type) {
    scratch.push_back(exec::ScratchOp::create(
        b, MemRefType::get(count.getOffset(), type), role));
  };
  auto addStage = [&](exec::StageKind kind, ValueRange memory) {
    auto stage = exec::StageOp::create(b, kind, tiling, lanes, memory);
    stage.setDot(use.row.getName());
    return stage;
  };
  if (isSliced)
    allocate("sums", tilesPerBlock * tileRows * tileColumns,
             form.dot.getType());
  if (use.widensRows())
    allocate("rows", tileRows * countWidenedFloats(lanes), b.getF32Type());
  if (use.isPacked) {
    size_t others = scratch.size();
    allocate("columns", countSliceBytes(), b.getI8Type());
    if (use.splitsExcess())
      allocate(
          "excess",
          countListed(sliceLength * product(ArrayRef(use.steps).drop_front())) *
              (tileColumns / lanes),
          b.getI32Type());
    addStage(exec::StageKind::PackColumns,
             ArrayRef(scratch).drop_front(others));
  }
  exec::StageOp stage = addStage(exec::StageKind::Product, scratch);
  constexpr int64_t smallestPrefetched = 64 << 10;
  Expr bytes = depth * form.columns * form.getStepBytes(use);
  // A window's columns are a few of many planes, and not a run of memory.
  bool slides = use.steps.size() > 1 &&
                nn::hasLinearIndices(form.columnOperand) &&
                !isAtMost(form.columns, cpu.machine.getPanelWidth());
  stage.setPrefetchColumns(
      !slides && bytes.getConstant() &&
      form.columnOperand.getVariables().empty() &&
      bytes.getOffset() * product(form.batches).getConstant().value_or(1) >=
          smallestPrefetched);
  scheduleEpilogue(stage, form.kernel);
}

void scheduleProduct(ImplicitLocOpBuilder &b, const ProductForm &form,
                     const Expr &rows, int64_t streams, const Cpu &cpu) {
  for (const DotUse &use : form.uses) {
    if (use.isInUnit) {
      if (!isAtMost(rows, fewestPackedRows - 1))
        return scheduleUnitProduct(b, form, use);
      continue;
    }
    // A narrower tile needs less of the stack.
    for (auto tiles = use.row.getTiles(); !tiles.empty(); tiles.consume_front())
      if (Plan plan(form, use, rows, streams, tiles, cpu); !plan.isUnfit())
        return plan.build(b);
  }
  llvm_unreachable("what suits a row for matrices suits one for vectors");
}

} // namespace lapidary::cpu
