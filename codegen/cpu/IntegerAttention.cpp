// The products and the softmax of an attention in int16, a band at a time.

#include "codegen/cpu/IntegerAttention.h"

#include "dialects/nn/Exp.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace lapidary::cpu {

using Values = CodeBuilder::Values;

IntegerAttention::IntegerAttention(Emitter &e, exec::StageOp stage,
                                   const AttentionForm &form)
    : AttentionTask(e, stage, form),
      dot(e.cpu.variant.findDot(*stage.getDot())),
      depthPairs(llvm::divideCeilSigned(form.depth, 2)),
      columnStride(llvm::divideCeilSigned(form.columns, lanes) * lanes) {
  maskKeys = std::min(blockKeys, 2 * tileKeys);
  scaledDot = form.dot;
  if (!scaledDot.hasOneUse())
    return;
  Operation *user = *scaledDot.user_begin();
  if (std::optional<double> constant = getModerateFactor(user)) {
    scaledDot = user->getResult(0);
    factor = *constant;
  }
}

Scalar IntegerAttention::getReference(const Expr &row) {
  return read(references, row, 1);
}

Scalar IntegerAttention::boundQueries() {
  return codeLength *
         findLargest(ceilDiv(rowCount, lanes), lanes,
                     [&](const Expr &band, int64_t) {
                       return read(querySteps, band * lanes, lanes);
                     });
}

Value IntegerAttention::getWeights(const Expr &tile) {
  return e.advance(weights, real, tile * tileRows * blockKeys);
}

Values IntegerAttention::addProducts(Values sums, Value pairs,
                                     int64_t rowStride, Value columns,
                                     int64_t columnStride) {
  Type word = e.getI32Type();
  int64_t across = std::ssize(sums) / tileRows;
  auto vectors = llvm::map_to_vector(llvm::seq(across), [&](int64_t j) {
    return read(columns, j * columnStride, lanes, word);
  });
  for (int64_t i : llvm::seq(tileRows)) {
    Scalar pair = e.splat(e.cpu.backend.broadcastFactor(
                              read(pairs, i * rowStride, 1, word), lanes),
                          {.lanes = lanes});
    for (auto [j, vector] : llvm::enumerate(vectors)) {
      Value &sum = sums[i * across + j];
      sum = e.cpu.backend.emitDot(dot, {e, sum}, pair, vector);
    }
  }
  return sums;
}

void IntegerAttention::scoreTile(const Expr &row, const Expr &tile,
                                 const KeyBlock &block) {
  Expr first = tile * tileRows;
  Value own = getWeights(tile);
  Points starts;
  for (int64_t i : llvm::seq(tileRows)) {
    starts.push_back(locate(min(row + first + i, rowCount - 1)));
    write(partials, (first + i) * lanes, fill(-INFINITY, lanes));
  }
  auto scoreKeys = [&](const Expr &vector, int64_t across, bool masked) {
    Value zeros = fill(0, lanes).bitsAs(e.getI32Type());
    Values products = unrolled(
        depthPairs, unroll, Values(tileRows * across, zeros),
        [&](const Expr &pair, ValueRange before) {
          return addProducts(
              before,
              e.advance(queries, real, row * depthPairs + pair * lanes + first),
              1, e.advance(keys, real, (vector * depthPairs + pair) * lanes),
              depthPairs * lanes);
        });
    for (int64_t i : llvm::seq(tileRows)) {
      Scalar highest = read(partials, (first + i) * lanes, lanes);
      for (int64_t j : llvm::seq(across)) {
        Expr done = (vector + j) * lanes;
        Scalar step =
            read(keySteps, done, lanes) * read(querySteps, row + first + i, 1);
        Point point = spreadKeys(
            starts[i], {block.first + done, block.count - done, lanes}, masked);
        point.values[scaledDot] =
            Scalar(e, products[i * across + j]).to(real) * step;
        Scalar x = score(point);
        write(own, done * tileRows + i * lanes, x);
        highest = takeLarger(x, highest);
      }
      write(partials, (first + i) * lanes, highest);
    }
  };
  int64_t across = tileKeys / lanes;
  Expr whole = floorDiv(block.count, tileKeys, e.getExtents());
  e.loop(whole, [&](const Expr &step) {
    scoreKeys(step * across, across, /*masked=*/false);
  });
  if (mod(form.keys, tileKeys) != 0 || form.partLength)
    e.loop(whole * across, ceilDiv(block.count, lanes), blockKeys / lanes,
           [&](const Expr &vector) { scoreKeys(vector, 1, /*masked=*/true); });
}

/// `count` lanes, of which lane `i` is the lane `locate(i)` of `x`.
static Scalar pick(Scalar x, int64_t count,
                   function_ref<int64_t(int64_t)> locate) {
  return x.with(vector::ShuffleOp::create(
      x.getBuilder(), x, x, llvm::map_to_vector(llvm::seq(count), locate)));
}

void IntegerAttention::weighTile(const Expr &tile, const Expr &vectors) {
  // Half a tile's rows are one long vector, so that their chains interleave.
  int64_t rows = tileRows / 2, width = rows * lanes;
  Value own = getWeights(tile);
  e.loop(2, [&](const Expr &half) {
    Expr first = tile * tileRows + half * rows;
    Scalar shift = pick(read(shifts, first, rows), width,
                        [&](int64_t i) { return i / lanes; });
    Values measures =
        e.loop(vectors, Values(3, fill(0, width)),
               [&](const Expr &vector, ValueRange before) {
                 Expr place = (2 * vector + half) * width;
                 Scalar weight = roughExp(read(own, place, width) - shift);
                 Scalar scaled =
                     weight * pick(read(valueScales, vector * lanes, lanes),
                                   width, [&](int64_t i) { return i % lanes; });
                 write(own, place, scaled);
                 return Values{weight + Scalar(e, before[0]),
                               takeLarger(scaled, {e, before[1]}),
                               scaled + Scalar(e, before[2])};
               });
    for (int64_t i : llvm::seq(std::ssize(measures)))
      write(partials, (i * lanes + first) * lanes, measures[i]);
  });
}

void IntegerAttention::roundWeights(const Expr &tile, const Expr &vectors) {
  int64_t width = tileRows * lanes;
  Value own = getWeights(tile);
  Scalar inverses = pick(read(weightInverses, tile * tileRows, tileRows), width,
                         [&](int64_t i) { return i / lanes; });
  e.loop(vectors, [&](const Expr &vector) {
    Scalar codes = getCode(read(own, vector * width, width), inverses);
    write(own, vector * (width / 2), codes.to(e.getI16Type()));
  });
}

void IntegerAttention::addValues(const Expr &row, const Expr &tile,
                                 const Expr &vectors) {
  int64_t pairs = lanes / 2;
  Value own = getWeights(tile);
  auto addColumns = [&](const Expr &column, int64_t across) {
    Value zeros = fill(0, lanes).bitsAs(e.getI32Type());
    Values products = e.loop(
        vectors, Values(tileRows * across, zeros),
        [&](const Expr &vector, Values carried) {
          for (int64_t pair : llvm::seq(pairs))
            carried = addProducts(
                carried, e.advance(own, real, vector * tileRows * pairs + pair),
                pairs,
                e.advance(values, real,
                          (vector * pairs + pair) * columnStride + column),
                lanes);
          return carried;
        });
    for (int64_t i : llvm::seq(tileRows * across)) {
      Expr within = tile * tileRows + i / across;
      Expr first = column + i % across * lanes;
      Expr place = (row + within) * columnStride + first;
      Scalar earlier = read(sums, place, lanes) * read(rescales, within, 1);
      write(sums, place,
            mulAdd(Scalar(e, products[i]).to(real) *
                       read(columnSteps, first, lanes),
                   read(weightSteps, within, 1), earlier));
    }
  };
  e.loop(columnStride / tileColumns, [&](const Expr &step) {
    addColumns(step * tileColumns, tileColumns / lanes);
  });
  if (int64_t rest = columnStride % tileColumns)
    addColumns(columnStride - rest, rest / lanes);
}

Scalar
IntegerAttention::joinPartials(int64_t third,
                               function_ref<Scalar(Scalar, Scalar)> join) {
  Values parts;
  for (int64_t i : llvm::seq(lanes))
    parts.push_back(read(partials, (third * lanes + i) * lanes, lanes));
  return joinEach(parts, join);
}

void IntegerAttention::attendBand(const Expr &row, const KeyBlock &block) {
  // The lanes of the tiles that a last band lacks have numbers of no meaning.
  Expr tiles = ceilDiv(min(rowCount - row, lanes), tileRows);
  Expr vectors = ceilDiv(block.count, lanes);

  e.loop(tiles, [&](const Expr &tile) { scoreTile(row, tile, block); });
  // A NaN score is passed over here. Its weight makes the total NaN.
  Scalar before = read(references, row, lanes);
  Scalar after = takeLarger(joinPartials(0, takeLarger), before);
  write(references, row, after);
  write(shifts, 0, select(after == -INFINITY, after.like(0), after));
  Scalar rescale = getScale(before, after);
  write(rescales, 0, rescale);

  e.loop(tiles, [&](const Expr &tile) { weighTile(tile, vectors); });
  write(
      totals, row,
      mulAdd(read(totals, row, lanes), rescale, joinPartials(0, std::plus())));
  Scalar largest = joinPartials(1, takeLarger);
  auto [step, inverse] =
      getRounding(boundLength(largest, joinPartials(2, std::plus())));
  write(weightSteps, 0,
        form.attend.getNanAsZero() ? takeLarger(step, step.like(0)) : step);
  write(weightInverses, 0, inverse);

  e.loop(tiles, [&](const Expr &tile) { roundWeights(tile, vectors); });
  e.loop(tiles, [&](const Expr &tile) { addValues(row, tile, vectors); });
}

void IntegerAttention::attendTo(const KeyBlock &block) {
  Scalar wanted =
      e.evaluate(linearize(batch, form.batches) * form.keys + block.first);
  e.when(isSet(read(heldBlock, 0, 1, e.getI64Type()) != wanted), [&] {
    write(heldBlock, 0, wanted);
    roundKeys(block);
    roundValues(block);
  });
  e.loop(ceilDiv(rowCount, lanes),
         [&](const Expr &band) { attendBand(band * lanes, block); });
}

void IntegerAttention::start() {
  Expr bands = ceilDiv(rowCount, lanes);
  e.loop(bands * columnStride,
         [&](const Expr &i) { write(sums, i * lanes, fill(0, lanes)); });
  e.loop(bands, [&](const Expr &band) {
    write(references, band * lanes, fill(-INFINITY, lanes));
    write(totals, band * lanes, fill(0, lanes));
  });
  roundQueries();
}

bool IntegerAttention::emit() {
  auto needs = form.listIntegerScratch(blockRows, blockKeys, lanes);
  if (!isTiled() || !dot || !multipliesPairs(dot) || !hasWholeTiles() ||
      blockRows % lanes != 0 || lanes % tileRows != 0 || tileRows < 4 ||
      tileKeys % lanes != 0 || blockKeys % tileKeys != 0 ||
      !llvm::all_of(
          needs,
          [&](const auto &need) { return holds(need.first, need.second); }))
    return false;
  auto divide = [&](StringRef role,
                    ArrayRef<std::pair<Value *, int64_t>> parts) {
    Value next = e.allocate(stage.findScratch(role));
    for (auto [part, count] : parts)
      *part = std::exchange(next, e.advance(next, real, count));
  };
  divide("rows", {{&queries, blockRows * depthPairs},
                  {&sums, blockRows * columnStride},
                  {&querySteps, blockRows},
                  {&totals, blockRows},
                  {&references, blockRows}});
  divide("keys", {{&keys, blockKeys * depthPairs}, {&keySteps, blockKeys}});
  divide("values", {{&values, blockKeys / 2 * columnStride},
                    {&columnSteps, columnStride},
                    {&valueScales, blockKeys},
                    {&valueInverses, blockKeys}});
  divide("band", {{&partials, 3 * lanes * lanes},
                  {&shifts, lanes},
                  {&rescales, lanes},
                  {&weightSteps, lanes},
                  {&weightInverses, lanes}});
  weights = e.allocate(stage.findScratch("weights"));
  e.loop(3 * lanes,
         [&](const Expr &i) { write(partials, i * lanes, fill(0, lanes)); });
  heldBlock = e.allocateStack(e.getI64Type(), 1);
  write(heldBlock, 0, e.number(-1));

  forEachTask(shareRows(blockRows, lanes), [&] {
    start();
    attendToBlocks(0, ceilDiv(keyCount, blockKeys));
    e.loop(rowCount, [&](const Expr &row) {
      finishRow(row, e.advance(sums, real, row * columnStride),
                read(totals, row, 1) * Scalar(e, damping));
    });
  });
  return true;
}

} // namespace lapidary::cpu
