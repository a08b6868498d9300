#include "codegen/cpu/AttentionForm.h"

#include "codegen/cpu/Schedules.h"

namespace lapidary::cpu {

std::optional<AttentionForm> AttentionForm::match(exec::KernelOp kernel) {
  nn::ReduceOp attend = nn::findReduction(kernel, nn::Combiner::Attend);
  ArrayRef<Expr> extents = kernel.getExtents();
  if (!attend || extents.empty())
    return std::nullopt;
  AttentionForm form{nn::Attention(attend), kernel};
  ArrayRef<Expr> depth = form.dot.getExtents();
  if (attend.getExtents().size() != 1 || depth.size() != 1 ||
      !depth[0].getConstant() || !extents.back().getConstant())
    return std::nullopt;
  form.keys = attend.getExtents()[0];
  form.partLength = attend.getPartLength();
  form.depth = depth[0].getOffset();
  form.columns =
      extents.back().getOffset() - (form.partLength ? nn::partColumns : 0);
  for (auto [loop, extent] : llvm::enumerate(extents.drop_back()))
    (form.isRow(loop) ? form.rows : form.batches).push_back(extent);
  return form;
}

bool AttentionForm::isRow(unsigned loop) const {
  return isQueryLoop(loop) && (loop != 0 || !partLength);
}

Shape AttentionForm::getLoops() const {
  return join(
      {batches, {product(rows), columns, partLength.value_or(keys), depth}});
}

int64_t AttentionForm::countFewestRows() const {
  int64_t count = 1;
  for (const Expr &extent : rows)
    count *= std::max<int64_t>(kernel.getRange(extent).min, 1);
  return count;
}

int64_t AttentionForm::getQueryStride(int64_t lanes) const {
  return llvm::divideCeilSigned(depth, lanes) * lanes;
}

int64_t AttentionForm::getSumStride(int64_t lanes) const {
  return (llvm::divideCeilSigned(columns, lanes) + 1) * lanes;
}

SmallVector<std::pair<StringRef, int64_t>>
AttentionForm::listIntegerScratch(int64_t blockRows, int64_t blockKeys,
                                  int64_t lanes) const {
  int64_t pairs = llvm::divideCeilSigned(depth, 2);
  int64_t width = llvm::divideCeilSigned(columns, lanes) * lanes;
  // Queries and keys pass through the weights' memory on their way to codes.
  return {{"rows", blockRows * (pairs + width + 3)},
          {"keys", blockKeys * (pairs + 1)},
          {"values", blockKeys * (width / 2 + 2) + width},
          {"weights", lanes * std::max(blockKeys, getQueryStride(lanes))},
          {"band", lanes * (3 * lanes + 4)}};
}

bool multipliesPairs(target::DotAttr row) {
  return !row.isPlain() && row.getLhs().isSignlessInteger(16) &&
         row.getRhs().isSignlessInteger(16) && row.getSum().isInteger(32) &&
         row.getRows() == 1 && row.getDepth() == 2;
}

/// The stage of an `IntegerAttention`, which multiplies by `row`.
static void scheduleIntegers(ImplicitLocOpBuilder &b, const AttentionForm &form,
                             target::DotAttr row, const Cpu &cpu) {
  // In floats. It lies on the stack, and leaves room in one of 128 KiB.
  constexpr int64_t mostScratch = 24 << 10;
  constexpr int64_t mostRows = 128, usualKeys = 128, mostKeys = 256;
  int64_t lanes = cpu.getLanes(b.getF32Type()), width = 2 * lanes;
  int64_t tileRows =
      std::min<int64_t>(cpu.variant.getRegisters() >= 32 ? 8 : 4, lanes);
  auto fits = [&](int64_t rows, int64_t keys) {
    int64_t total = 0;
    for (auto [role, count] : form.listIntegerScratch(rows, keys, lanes))
      total += count;
    return total <= mostScratch;
  };
  // Keys that are one block are rounded once for all rows. Else each task
  // rounds them anew, and so wants as many rows as a block has keys.
  int64_t rows = mostRows;
  int64_t keys = llvm::alignTo(
      std::clamp<int64_t>(form.kernel.getRange(form.keys).max, 1, mostKeys + 1),
      width);
  if (keys > mostKeys || !fits(lanes, keys))
    for (keys = usualKeys; keys > width && !fits(keys, keys);)
      keys /= 2;
  while (rows > lanes && !fits(rows, keys))
    rows -= lanes;

  exec::Tiling tiling;
  tiling.addOuter(form.batches);
  tiling.add(product(form.rows), rows, tileRows);
  tiling.add(form.columns, form.columns, width);
  tiling.add(form.partLength.value_or(form.keys), keys, width);
  tiling.add(form.depth, form.depth, row.getUnroll());
  SmallVector<Value> scratch;
  for (auto [role, count] : form.listIntegerScratch(rows, keys, lanes))
    scratch.push_back(exec::ScratchOp::create(
        b, MemRefType::get(count, b.getF32Type()), role));
  exec::StageOp::create(b, exec::StageKind::AttendTiles, tiling, lanes, scratch)
      .setDot(row.getName());
}

/// The fastest row for int16 if it beats the plain one, and else null.
static target::DotAttr findIntegerRow(target::VariantAttr variant) {
  target::DotAttr best;
  for (target::DotAttr row : variant.getDots())
    if ((row.isPlain() || multipliesPairs(row)) &&
        (!best || row.getRate() > best.getRate()))
      best = row;
  return best.isPlain() ? nullptr : best;
}

void scheduleAttention(ImplicitLocOpBuilder &b, const AttentionForm &form,
                       bool hasFewRows, const Cpu &cpu) {
  if (target::DotAttr row = findIntegerRow(cpu.variant);
      row && !hasFewRows && form.isApproximate())
    return scheduleIntegers(b, form, row, cpu);
  // In floats. All of it lies on the stack, and the keys in the first cache.
  constexpr int64_t mostScratch = 14 << 10, usualKeys = 4 << 10;
  constexpr int64_t mostRows = 64, fewestKeys = 32, unroll = 4;
  int64_t lanes = cpu.getLanes(b.getF32Type());
  int64_t registers = cpu.variant.getRegisters();
  // For many rows a tile is two vectors wide, so a short last block of keys
  // wastes little.
  int64_t tileRows = registers >= 32 ? 8 : 6, width = 2 * lanes,
          tileKeys = width;
  int64_t least = tileRows;
  if (hasFewRows) {
    // The rows of one token are one task, in equal tiles.
    least = std::min(form.countFewestRows(), fewRows);
    tileRows =
        llvm::divideCeilSigned(least, llvm::divideCeilSigned(least, chains));
    least = llvm::divideCeilSigned(least, tileRows) * tileRows;
    auto slots = static_cast<int64_t>(llvm::PowerOf2Ceil(tileRows));
    width = lanes * std::min(2 * chains, registers / 2 / slots);
    tileKeys = lanes / slots;
  }
  int64_t keys = std::max(chains * lanes, fewestKeys);
  if (!hasFewRows && keys * form.depth > usualKeys)
    keys = fewestKeys;

  int64_t transposed = hasFewRows ? 0 : keys * form.getQueryStride(lanes);
  int64_t rowFloats = form.getQueryStride(lanes) + form.getSumStride(lanes);
  int64_t longRowFloats = rowFloats + form.getSumStride(lanes);
  int64_t room = hasFewRows ? std::min(fewRows * longRowFloats, usualKeys / 2)
                            : mostScratch - transposed;
  room = std::clamp(room, std::max(tileRows * longRowFloats, least * rowFloats),
                    mostRows * longRowFloats);
  int64_t rows = std::min(room / rowFloats,
                          hasFewRows ? fewRows + tileRows - 1 : mostRows) /
                 tileRows * tileRows;

  exec::Tiling tiling;
  tiling.addOuter(form.batches);
  tiling.add(product(form.rows), rows, tileRows);
  tiling.add(form.columns, form.columns, width);
  tiling.add(form.partLength.value_or(form.keys), keys, tileKeys);
  tiling.add(form.depth, form.depth, unroll);

  SmallVector<Value> scratch;
  auto allocate = [&](StringRef role, int64_t count) {
    scratch.push_back(exec::ScratchOp::create(
        b, MemRefType::get(count, b.getF32Type()), role));
  };
  allocate("rows", room);
  allocate("references", 2 * rows);
  allocate("weights", tileRows * keys);
  if (!hasFewRows)
    allocate("keys", transposed);
  exec::StageOp::create(b,
                        hasFewRows ? exec::StageKind::AttendRows
                                   : exec::StageKind::AttendTiles,
                        tiling, lanes, scratch);
}

} // namespace lapidary::cpu
