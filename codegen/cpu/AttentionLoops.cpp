// The tasks of an attention, and its running softmax.

#include "codegen/LongSum.h"
#include "codegen/cpu/AttentionTask.h"
#include "codegen/cpu/Loops.h"
#include "dialects/nn/Exp.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace lapidary::cpu {

using Values = CodeBuilder::Values;

/// Each scaling rounds, and costs a branch. So a reference moves only once a
/// score is this far above it, and a weight stays below 2^6.
constexpr double slack = 4;
constexpr int weightBits = 6;

/// A sum rounds once for each block, so it is set aside after this many keys.
constexpr int64_t runKeys = 3072;

AttentionTask::AttentionTask(Emitter &e, exec::StageOp stage,
                             const AttentionForm &form)
    : e(e), stage(stage), form(form), real(e.getF32Type()),
      lanes(e.cpu.getLanes(real)), queryStride(form.getQueryStride(lanes)),
      sumStride(form.getSumStride(lanes)) {
  ArrayRef<Expr> block = stage.getBlock().take_back(4);
  ArrayRef<int64_t> tile = stage.getTile().take_back(4);
  blockRows = block[0].getOffset();
  blockKeys = block[2].getOffset();
  tileRows = tile[0];
  tileColumns = tile[1];
  tileKeys = tile[2];
  unroll = tile[3];
}

bool AttentionTask::isConsistent() {
  auto holds = [&](StringRef role, int64_t count) {
    exec::ScratchOp scratch = stage.findScratch(role);
    return scratch && scratch.getType().getElementType() == real &&
           scratch.getType().getNumElements() >= count;
  };
  bool isTiled = stage.getKind() == exec::StageKind::AttendTiles;
  return std::cmp_equal(stage.getLanes(), lanes) && blockRows > 0 &&
         blockRows % tileRows == 0 && tileColumns % lanes == 0 &&
         llvm::isPowerOf2_64(blockKeys) && blockKeys % tileKeys == 0 &&
         holds("rows", blockRows * (queryStride + sumStride)) &&
         holds("rows", tileRows * (queryStride + 2 * sumStride)) &&
         holds("references", 2 * blockRows) &&
         holds("weights", tileRows * blockKeys) &&
         (isTiled
              ? tileKeys % lanes == 0 && holds("keys", queryStride * blockKeys)
              : tileRows * tileKeys <= lanes);
}

Scalar AttentionTask::read(Value memory, const Expr &offset, int64_t count) {
  Type type = count == 1 ? real : VectorType::get(count, real);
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
  return masked ? e.spreadUpTo(row, blockKeys, block.first + block.count)
                : e.spread(row, blockKeys);
}

Values AttentionTask::forEitherLength(const KeyBlock &block, ValueRange like,
                                      function_ref<Values(bool)> body) {
  Values whole =
      e.when(block.count - blockKeys, like, [&] { return body(false); });
  if (mod(form.keys, blockKeys) == 0 && !form.partLength)
    return whole;
  return e.when(blockKeys - 1 - block.count, whole, [&] { return body(true); });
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
      Scalar x = e.splat(e.get(form.attend.getYielded()[0], point), point);
      scores.push_back(
          point.mask ? select({e, point.mask}, x, x.like(-INFINITY)) : x);
    }
    return scores;
  });
}

/// By what to multiply sums of weights against `before`, to have them against
/// `after`. Either may be infinite.
static Scalar getScale(Scalar before, Scalar after) {
  Scalar one = before.like(1);
  return select(before == after, one, expOfSmall(before - after, one));
}

void AttentionTask::weigh(const Expr &row, const KeyBlock &block, Value place) {
  Scalar scores(e, score(row, block, read(place, 0, blockKeys).getValue())[0]);
  Scalar before = read(references, 2 * row, 1);
  // A NaN score is passed over here. Its weight makes the total NaN.
  Scalar rises = scores > before + slack;
  e.when(isSet(any(rises)), [&] {
    Scalar after =
        e.joinLanes(nn::Combiner::Max, select(rises, scores, before));
    write(references, 2 * row, after);
    // While every key is masked, the sums hold only zeros and NaN.
    e.when(isSet(before != -INFINITY), [&] {
      Scalar scale = getScale(before, after);
      for (int64_t done = 0; done < sumStride; done += lanes)
        write(sums, row * sumStride + done,
              read(sums, row * sumStride + done, lanes) * scale);
    });
  });

  Scalar reference = read(references, 2 * row, 1);
  Scalar shift = select(reference == -INFINITY, reference.like(0), reference);
  Scalar weight = expOfSmall(scores - shift, {e, damping});
  write(place, 0,
        form.attend.getNanAsZero()
            ? select(isNan(weight), weight.like(0), weight)
            : weight);
  for (int64_t half = blockKeys / 2; half >= lanes; half /= 2) {
    auto part = [&](int64_t first) {
      return Scalar(e, vector::ShuffleOp::create(
                           e, weight, weight,
                           llvm::to_vector(llvm::seq(first, first + half))));
    };
    weight = part(0) + part(half);
  }
  Expr total = (row + 1) * sumStride - lanes;
  write(sums, total, read(sums, total, lanes) + weight);
}

void AttentionTask::attendTo(const KeyBlock &block) {
  if (keys)
    transposeKeys(block);
  e.loop(ceilDiv(rowCount, tileRows), [&](const Expr &tile) {
    Expr row = tile * tileRows;
    if (keys)
      multiplyKeys(row, block);
    else if (hasTransposedKeys())
      multiplyTransposedKeys(row, block);
    else
      multiplyKeysInPlace(row, block);
    e.loop(tileRows == 1 ? 1 : min(rowCount - row, tileRows),
           [&](const Expr &i) {
             if (keys)
               prefetchShare(row + i, block);
             weigh(row + i, block, e.advance(weights, real, i * blockKeys));
           });
    addValues(row, block);
  });
}

void AttentionTask::endRun() {
  e.loop(rowCount, [&](const Expr &row) {
    Scalar reference = read(references, 2 * row, 1);
    Scalar scale = getScale(read(references, 2 * row + 1, 1), reference);
    write(references, 2 * row + 1, reference);
    e.loop(sumStride / lanes, [&](const Expr &vector) {
      Expr place = row * sumStride + vector * lanes;
      Scalar sum = read(sums, place, lanes),
             before = read(earlierSums, place, lanes) * scale,
             after = before + sum;
      write(earlierSums, place, after);
      write(sums, place, findLoss(before, sum, after));
    });
  });
}

void AttentionTask::attendToAll() {
  Expr blocks = ceilDiv(keyCount, blockKeys), lead;
  bool skips = keys && mayHide();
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
  int64_t perRun = std::max<int64_t>(runKeys / blockKeys, 1);
  e.loop(ceilDiv(blocks, perRun), [&](const Expr &run) {
    e.loop(run * perRun, min((run + 1) * perRun, blocks), blocks,
           [&](const Expr &step) {
             Expr number = step + lead;
             if (lead != 0)
               number = e.bind(
                   e.evaluate(number - blocks * isLess(blocks - 1, number)),
                   blocks);
             Expr done = number * blockKeys;
             KeyBlock block{firstKey + done,
                            min(keyCount - done, blockKeys, e.getExtents())};
             if (!block.count.getConstant())
               block.count = e.bind(e.evaluate(block.count), blockKeys + 1);
             if (skips)
               e.when(isSet(!isHidden(block)), [&] { attendTo(block); });
             else
               attendTo(block);
           });
    e.when(isLong, [&] { endRun(); });
  });
}

void AttentionTask::start() {
  if (!keys)
    prefetchStart();
  Expr padded = ceilDiv(rowCount, tileRows) * tileRows;
  auto clear = [&](Value memory) {
    e.loop(padded * (sumStride / lanes),
           [&](const Expr &i) { write(memory, i * lanes, fill(0, lanes)); });
  };
  clear(sums);
  e.when(isLong, [&] { clear(earlierSums); });
  e.loop(rowCount, [&](const Expr &row) {
    write(references, 2 * row, fill(-INFINITY, 2));
  });
  copyQueries();
}

void AttentionTask::finish() {
  Value whole = arith::SelectOp::create(e, e.holds(isLong), earlierSums, sums);
  e.loop(rowCount, [&](const Expr &row) {
    Point start = locate(row);
    Scalar total = e.joinLanes(
        nn::Combiner::Add, read(whole, (row + 1) * sumStride - lanes, lanes));
    Scalar factor = form.partLength
                        ? total.like(1)
                        : form.getInverse(total, e.evaluate(form.keys));
    Points points = coverColumns(e, start, {0, form.columns}, lanes);
    for (auto [i, point] : llvm::enumerate(points))
      point.values[form.attend] =
          read(whole, row * sumStride + static_cast<int64_t>(i) * lanes,
               point.lanes) *
          factor;
    e.store(points);
    if (!form.partLength)
      return;
    start.index.back() = form.columns;
    e.write(read(references, 2 * row, 1), start);
    start.index.back() += 1;
    e.write(total, start);
  });
}

void AttentionTask::emit() {
  exec::ScratchOp rowMemory = stage.findScratch("rows");
  queries = e.allocate(rowMemory);
  references = e.allocate(stage.findScratch("references"));
  weights = e.allocate(stage.findScratch("weights"));
  if (stage.getKind() == exec::StageKind::AttendTiles)
    keys = e.allocate(stage.findScratch("keys"));
  write(weights, 0, fill(0, tileRows * blockKeys));

  // Where there is more than one run, fewer rows fit.
  isLong = form.partLength.value_or(form.keys) - runKeys - 1;
  int64_t longRows = std::min(blockRows, rowMemory.getType().getNumElements() /
                                             (queryStride + 2 * sumStride) /
                                             tileRows * tileRows);
  Expr rows = product(form.rows);
  Expr most = select(isLess(isLong, 0), blockRows, longRows);
  Expr height =
      ceilDiv(ceilDiv(rows, max(ceilDiv(rows, most), 1)), tileRows) * tileRows;
  if (!height.getConstant())
    height = e.bind(e.evaluate(max(height, 1)), blockRows + 1);
  sums = e.advance(queries, real, height * queryStride);
  earlierSums = e.advance(sums, real, height * sumStride);

  damping = nn::Attention::getDamping(e.evaluate(form.keys), weightBits);

  Expr rowBlocks = ceilDiv(rows, height);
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
    start();
    attendToAll();
    finish();
  });
}

bool emitAttention(Emitter &e, exec::StageOp stage) {
  std::optional<AttentionForm> form = AttentionForm::match(e.kernel);
  if (!form || !stage.hasLoops(form->getLoops()))
    return false;
  AttentionTask task(e, stage, *form);
  if (!task.isConsistent())
    return false;
  task.emit();
  return true;
}

} // namespace lapidary::cpu
