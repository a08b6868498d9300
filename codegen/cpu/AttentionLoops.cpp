// The tasks of an attention, their blocks of keys, and their scores.

#include "codegen/cpu/FloatAttention.h"
#include "codegen/cpu/IntegerAttention.h"
#include "codegen/cpu/Loops.h"
#include "dialects/nn/Exp.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace lapidary::cpu {

using Values = CodeBuilder::Values;

AttentionTask::AttentionTask(Emitter &e, exec::StageOp stage,
                             const AttentionForm &form)
    : e(e), stage(stage), form(form), real(e.getF32Type()),
      lanes(e.cpu.getLanes(real)) {
  ArrayRef<Expr> block = stage.getBlock().take_back(4);
  ArrayRef<int64_t> tile = stage.getTile().take_back(4);
  blockRows = block[0].getOffset();
  maskKeys = blockKeys = block[2].getOffset();
  tileRows = tile[0];
  tileColumns = tile[1];
  tileKeys = tile[2];
  unroll = tile[3];
}

bool AttentionTask::holds(StringRef role, int64_t count) {
  exec::ScratchOp scratch = stage.findScratch(role);
  return scratch && scratch.getType().getElementType() == real &&
         scratch.getType().getNumElements() >= count;
}

bool AttentionTask::hasWholeTiles() {
  return std::cmp_equal(stage.getLanes(), lanes) && blockRows > 0 &&
         blockRows % tileRows == 0 && tileColumns % lanes == 0;
}

Scalar AttentionTask::read(Value memory, const Expr &offset, int64_t count,
                           Type lane) {
  Type type = lane ? lane : real;
  if (count > 1)
    type = VectorType::get(count, type);
  return {e, LLVM::LoadOp::create(e, type, e.advance(memory, real, offset),
                                  /*alignment=*/4)};
}

void AttentionTask::write(Value memory, const Expr &offset, Value value) {
  LLVM::StoreOp::create(e, value, e.advance(memory, real, offset),
                        /*alignment=*/4);
}

Scalar AttentionTask::fill(double number, int64_t count) {
  return e.splat(Scalar::constant(e, real, number), {.lanes = count});
}

Values
AttentionTask::unrolled(const Expr &count, int64_t unroll, Values sums,
                        function_ref<Values(const Expr &, ValueRange)> step) {
  Expr whole = floorDiv(count, unroll, e.getExtents());
  sums = e.loop(whole, sums, [&](const Expr &i, Values carried) {
    for (int64_t done : llvm::seq(unroll))
      carried = step(i * unroll + done, carried);
    return carried;
  });
  return e.loop(whole * unroll, count, count, sums, step);
}

Scalar AttentionTask::any(Scalar flags) {
  return flags.with(vector::ReductionOp::create(e, vector::CombiningKind::OR,
                                                flags.getValue()));
}

Expr AttentionTask::isSet(Scalar flag) {
  return e.bind(flag.to(e.getI64Type()), 2) - 1;
}

Point AttentionTask::locate(const Expr &row) {
  Index within = e.split(firstRow + row, form.rows);
  const Expr *nextRow = within.begin(), *nextBatch = batch.begin();
  Point point;
  for (size_t loop = 0; loop + 1 < e.kernel.getExtents().size(); ++loop)
    point.index.push_back(form.isRow(loop) ? *nextRow++ : *nextBatch++);
  point.index.emplace_back();
  return point;
}

Point AttentionTask::spreadKeys(Point row, const KeyBlock &block, bool masked) {
  row.index.push_back(block.first);
  return masked ? e.spreadUpTo(row, block.width, block.first + block.count)
                : e.spread(row, block.width);
}

Values AttentionTask::forEitherLength(const KeyBlock &block, ValueRange like,
                                      function_ref<Values(bool)> body) {
  Values whole =
      e.when(block.count - block.width, like, [&] { return body(false); });
  if (mod(form.keys, block.width) == 0 && !form.partLength)
    return whole;
  return e.when(block.width - 1 - block.count, whole,
                [&] { return body(true); });
}

Scalar AttentionTask::score(Point &keys) {
  Scalar x = e.splat(e.get(form.attend.getYielded()[0], keys), keys);
  return keys.mask ? select({e, keys.mask}, x, x.like(-INFINITY)) : x;
}

Values AttentionTask::score(const Expr &row, const KeyBlock &block,
                            ValueRange products, ArrayRef<Value> unknown) {
  Point start = locate(row);
  return forEitherLength(block, products, [&](bool masked) {
    Values scores;
    for (Value product : products) {
      Point point = spreadKeys(start, block, masked);
      point.values[form.dot] = product;
      for (Value value : unknown)
        point.values[value] = Scalar::constant(e, value.getType(), NAN);
      scores.push_back(score(point));
    }
    return scores;
  });
}

Scalar AttentionTask::getScale(Scalar before, Scalar after) {
  Scalar one = before.like(1);
  return select(before == after, one, expOfSmall(before - after, one));
}

KeyBlock AttentionTask::getPiece(const Expr &first, const Expr &count,
                                 const Expr &number, int64_t width) {
  Expr done = number * width;
  KeyBlock piece{first + done, min(count - done, width, e.getExtents()), width};
  if (!piece.count.getConstant())
    piece.count = e.bind(e.evaluate(piece.count), width + 1);
  return piece;
}

void AttentionTask::attendToBlocks(const Expr &begin, const Expr &end) {
  Expr blocks = ceilDiv(keyCount, blockKeys), lead;
  bool skips = isTiled() && mayHide();
  if (skips && !form.rows.empty()) {
    // A finite mask hides a key only beside a higher score. So start where a
    // causal mask or a window is open: at the first row's own token.
    size_t tokens = llvm::max_element(form.rows,
                                      [&](const Expr &lhs, const Expr &rhs) {
                                        return e.kernel.getTypical(lhs) <
                                               e.kernel.getTypical(rhs);
                                      }) -
                    form.rows.begin();
    Expr own =
        keyCount - form.rows[tokens] + e.split(firstRow, form.rows)[tokens];
    lead = e.bind(e.evaluate(floorDiv(max(own, 0), blockKeys)), blocks);
  }
  e.loop(begin, end, blocks, [&](const Expr &step) {
    Expr number = step + lead;
    if (lead != 0)
      number = e.bind(e.evaluate(number - blocks * isLess(blocks - 1, number)),
                      blocks);
    KeyBlock block = getPiece(firstKey, keyCount, number, blockKeys);
    if (skips)
      e.when(isSet(!isHidden(block)), [&] { attendTo(block); });
    else
      attendTo(block);
  });
}

void AttentionTask::finishRow(const Expr &row, Value sums, Scalar total) {
  Point start = locate(row);
  Scalar factor = form.partLength
                      ? total.like(1)
                      : form.getInverse(total, e.evaluate(form.keys));
  Points points = coverColumns(e, start, {0, form.columns}, lanes);
  for (auto [i, point] : llvm::enumerate(points))
    point.values[form.attend] =
        read(sums, static_cast<int64_t>(i) * lanes, point.lanes) * factor;
  e.store(points);
  if (!form.partLength)
    return;
  start.index.back() = form.columns;
  e.write(getReference(row), start);
  start.index.back() += 1;
  e.write(total, start);
}

Expr AttentionTask::shareRows(const Expr &most, int64_t step) {
  Expr rows = product(form.rows);
  Expr height =
      ceilDiv(ceilDiv(rows, max(ceilDiv(rows, most), 1)), step) * step;
  return height.getConstant()
             ? height
             : e.bind(e.evaluate(max(height, 1)), blockRows + 1);
}

void AttentionTask::forEachTask(const Expr &height, function_ref<void()> body) {
  damping = nn::Attention::getDamping(e.evaluate(form.keys), weightBits);
  Expr rows = product(form.rows), rowBlocks = ceilDiv(rows, height);
  e.forEachTask(join({form.batches, rowBlocks}), [&](const Index &task) {
    batch.assign(task.begin(), task.end() - 1);
    // Under a causal mask the later rows have more work, so the two ends take
    // turns.
    Expr half = floorDiv(task.back(), 2);
    Expr block = select(task.back() - 2 * half, rowBlocks - 1 - half, half);
    firstRow = e.bind(e.evaluate(block * height), rows);
    rowCount = e.bind(e.evaluate(min(rows - firstRow, height)), blockRows + 1);
    keyCount = form.keys;
    if (form.partLength) {
      firstKey = e.bind(e.evaluate(batch[0] * *form.partLength), form.keys + 1);
      keyCount = e.bind(e.evaluate(min(form.keys - firstKey, *form.partLength)),
                        form.keys + 1);
    }
    body();
  });
}

bool emitAttention(Emitter &e, exec::StageOp stage) {
  std::optional<AttentionForm> form = AttentionForm::match(e.kernel);
  if (!form || !stage.hasLoops(form->getLoops()))
    return false;
  return stage.getDot() ? IntegerAttention(e, stage, *form).emit()
                        : FloatAttention(e, stage, *form).emit();
}

} // namespace lapidary::cpu
