// The running softmax of an attention in float32.

#include "codegen/cpu/FloatAttention.h"

#include "codegen/LongSum.h"
#include "dialects/nn/Exp.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace lapidary::cpu {

/// Each scaling rounds, and costs a branch. So a reference moves only once a
/// score is this far above it, and a weight stays below `2^weightBits`.
constexpr double slack = 4;

/// A sum rounds once for each block, so it is set aside after this many keys.
constexpr int64_t runKeys = 3072;

FloatAttention::FloatAttention(Emitter &e, exec::StageOp stage,
                               const AttentionForm &form)
    : AttentionTask(e, stage, form), queryStride(form.getQueryStride(lanes)),
      sumStride(form.getSumStride(lanes)) {}

bool FloatAttention::isConsistent() {
  return hasWholeTiles() && llvm::isPowerOf2_64(blockKeys) &&
         blockKeys % tileKeys == 0 &&
         holds("rows", blockRows * (queryStride + sumStride)) &&
         holds("rows", tileRows * (queryStride + 2 * sumStride)) &&
         holds("references", 2 * blockRows) &&
         holds("weights", tileRows * blockKeys) &&
         (isTiled()
              ? tileKeys % lanes == 0 && holds("keys", queryStride * blockKeys)
              : tileRows * tileKeys <= lanes);
}

Scalar FloatAttention::getReference(const Expr &row) {
  return read(references, 2 * row, 1);
}

Scalar FloatAttention::boundQueries() {
  return findLargest(rowCount, form.depth, [&](const Expr &row, int64_t first) {
    return read(queries, row * queryStride + first, lanes);
  });
}

void FloatAttention::weigh(const Expr &row, const KeyBlock &block,
                           Value place) {
  Scalar scores(e, score(row, block, read(place, 0, blockKeys).getValue())[0]);
  Scalar before = getReference(row);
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

  Scalar reference = getReference(row);
  Scalar shift = select(reference == -INFINITY, reference.like(0), reference);
  Scalar factor = Scalar(e, damping) * Scalar(e, lift);
  Scalar weight = isTiled() && form.isApproximate()
                      ? roughExp(scores - shift) * factor
                      : expOfSmall(scores - shift, factor);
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

void FloatAttention::attendTo(const KeyBlock &block) {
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

void FloatAttention::endRun() {
  e.loop(rowCount, [&](const Expr &row) {
    Scalar reference = getReference(row);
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

void FloatAttention::start() {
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

void FloatAttention::attendToAll() {
  Expr blocks = ceilDiv(keyCount, blockKeys);
  int64_t perRun = std::max<int64_t>(runKeys / blockKeys, 1);
  e.loop(ceilDiv(blocks, perRun), [&](const Expr &run) {
    attendToBlocks(run * perRun, min((run + 1) * perRun, blocks));
    e.when(isLong, [&] { endRun(); });
  });
}

Scalar FloatAttention::isFinite() {
  Value whole = arith::SelectOp::create(e, e.holds(isLong), earlierSums, sums);
  Scalar largest =
      findLargest(rowCount, sumStride, [&](const Expr &row, int64_t first) {
        return read(whole, row * sumStride + first, lanes);
      });
  return largest < INFINITY;
}

void FloatAttention::finish() {
  Value whole = arith::SelectOp::create(e, e.holds(isLong), earlierSums, sums);
  e.loop(rowCount, [&](const Expr &row) {
    Value own = e.advance(whole, real, row * sumStride);
    Scalar total =
        e.joinLanes(nn::Combiner::Add, read(own, sumStride - lanes, lanes));
    // Parts are joined on one scale.
    if (form.partLength) {
      Scalar inverse = 1 / Scalar(e, lift);
      total = total * inverse;
      for (int64_t done = 0; done < form.columns; done += lanes)
        write(own, done, read(own, done, lanes) * inverse);
    }
    finishRow(row, own, total);
  });
}

bool FloatAttention::emit() {
  if (!isConsistent())
    return false;
  exec::ScratchOp rowMemory = stage.findScratch("rows");
  queries = e.allocate(rowMemory);
  references = e.allocate(stage.findScratch("references"));
  weights = e.allocate(stage.findScratch("weights"));
  if (isTiled())
    keys = e.allocate(stage.findScratch("keys"));
  write(weights, 0, fill(0, tileRows * blockKeys));

  // Where there is more than one run, fewer rows fit.
  isLong = form.partLength.value_or(form.keys) - runKeys - 1;
  int64_t longRows = std::min(blockRows, rowMemory.getType().getNumElements() /
                                             (queryStride + 2 * sumStride) /
                                             tileRows * tileRows);
  Expr height =
      shareRows(select(isLess(isLong, 0), blockRows, longRows), tileRows);
  sums = e.advance(queries, real, height * queryStride);
  earlierSums = e.advance(sums, real, height * sumStride);
  forEachTask(height, [&] {
    // A score some 100 below the highest, as Swin's mask makes, has a subnormal
    // weight, which is slow. So the weights are lifted, unless a sum then
    // overflows.
    Value yes = Scalar::integer(e, e.getI1Type(), 1);
    e.loop(2, yes, [&](const Expr &attempt, ValueRange isOpen) {
      return e.when(isSet({e, isOpen[0]}), isOpen, [&] {
        Scalar isFirst = e.evaluate(attempt) == 0;
        lift = select(isFirst, fill(0x1p64, 1), fill(1, 1));
        start();
        attendToAll();
        Scalar fails = isFirst & !isFinite();
        e.when(isSet(!fails), [&] { finish(); });
        return CodeBuilder::Values{fails};
      });
    });
  });
  return true;
}

} // namespace lapidary::cpu
