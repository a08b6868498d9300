// The two products of an attention. In both, a row's element is broadcast, and
// the lanes go along the keys, or along the values' columns.

#include "codegen/cpu/AttentionTask.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace lapidary::cpu {

using Values = CodeBuilder::Values;

/// How far a few rows fetch ahead. The keys of one head may lie a large power
/// of two apart, and then no cache holds many more.
constexpr int64_t keysAhead = 16;

/// Trades the odd runs of `run` lanes in `a` for the even ones in `b`. Done for
/// each power of two, between vectors that far apart, it transposes them.
static std::pair<Scalar, Scalar> trade(Emitter &e, Value a, Value b,
                                       int64_t run) {
  int64_t lanes = cast<VectorType>(a.getType()).getNumElements();
  auto pick = [&](int64_t shift) {
    auto picked = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
      return shift + ((lane & run) != 0 ? lanes + lane - run : lane);
    });
    return Scalar(e, vector::ShuffleOp::create(e, a, b, picked));
  };
  return {pick(0), pick(run)};
}

static void transpose(Emitter &e, Values &vectors) {
  for (int64_t run = std::ssize(vectors) / 2; run > 0; run /= 2)
    for (int64_t i = 0; i < std::ssize(vectors); ++i)
      if ((i & run) == 0)
        std::tie(vectors[i], vectors[i + run]) =
            trade(e, vectors[i], vectors[i + run], run);
}

/// A vector whose lane `i` is the sum of the lanes of `vectors[i]`.
static Value sumEach(Emitter &e, Values vectors) {
  for (int64_t run = std::ssize(vectors) / 2; run > 0; run /= 2)
    for (int64_t i = 0; i < run; ++i) {
      auto [even, odd] = trade(e, vectors[i], vectors[i + run], run);
      vectors[i] = even + odd;
    }
  return vectors.front();
}

/// Runs `step` for each index below `count`, `unroll` in an iteration.
static Values unrolled(Emitter &e, const Expr &count, int64_t unroll,
                       Values sums,
                       function_ref<Values(const Expr &, ValueRange)> step) {
  Expr whole = floorDiv(count, unroll, e.getExtents());
  sums = e.loop(whole, sums, [&](const Expr &i, Values carried) {
    for (int64_t done : llvm::seq(unroll))
      carried = step(i * unroll + done, carried);
    return carried;
  });
  return e.loop(whole * unroll, count, count, sums, step);
}

Scalar AttentionTask::getVector(Value factor, Point row, const Expr &key,
                                int64_t first) {
  bool isValue = factor == form.value;
  row.index.append({key, 0});
  size_t along = isValue ? form.position - 1 : form.position + 1;
  row.index[along] = first;
  int64_t count =
      std::min(lanes, (isValue ? form.columns : form.depth) - first);
  // A vector of one lane would be a scalar.
  Point point = e.spread(row, count, along);
  Point wide{.lanes = std::max<int64_t>(count, 2)};
  Scalar x = e.splat(e.get(factor, point), wide);
  if (count == lanes)
    return x;
  auto picked = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
    return lane < count ? lane : wide.lanes;
  });
  return {e, vector::ShuffleOp::create(e, x, fill(0, wide.lanes), picked)};
}

/// The load that has the elements of `factor`, or null.
static nn::LoadOp findStream(Value factor, unsigned position) {
  Operation *op = factor.getDefiningOp();
  if (auto load = dyn_cast_if_present<nn::LoadOp>(op))
    return load.getVariables().empty() && nn::usesLoop(load, position)
               ? load
               : nullptr;
  for (Value operand : op ? op->getOperands() : ValueRange())
    if (nn::LoadOp load = findStream(operand, position))
      return load;
  return {};
}

bool AttentionTask::hasTransposedKeys() const {
  nn::LoadOp load = findStream(form.key, form.position);
  return load && load.getIndices()[0].getStride(form.position) == 1;
}

void AttentionTask::prefetch(Value factor, const Expr &key) {
  bool isValue = factor == form.value;
  nn::LoadOp load = findStream(factor, form.position);
  if (!load || load.getIndices()[0].getStride(isValue ? form.position - 1
                                                      : form.position + 1) != 1)
    return;
  Index index = join({locate(0).index, {key, 0}});
  Value start = e.getAddress(load.getSource(),
                             load.getIndices()[0].at(index, e.getExtents()));
  int64_t bytes = getStorageSize(nn::getElementType(load.getSource())) *
                  (isValue ? form.columns : form.depth);
  for (int64_t done = 0; done < bytes; done += e.cpu.machine.getCacheLine())
    e.prefetch(e.advance(start, e.getI8Type(), done), /*isNeededSoon=*/false);
}

void AttentionTask::prefetchShare(const Expr &row, const KeyBlock &block) {
  e.when(blockKeys - 1 - row, [&] {
    for (Value factor : {form.key, form.value})
      prefetch(factor, block.first + blockKeys + row);
  });
}

void AttentionTask::prefetchAhead(Value factor, const Expr &key) {
  prefetch(factor, min(key + keysAhead, firstKey + keyCount - 1));
}

void AttentionTask::prefetchStart() {
  for (Value factor : {form.key, form.value})
    e.loop(min(keyCount, keysAhead),
           [&](const Expr &key) { prefetch(factor, firstKey + key); });
}

void AttentionTask::copyQueries() {
  // The last tile repeats the last row.
  e.loop(ceilDiv(rowCount, tileRows) * tileRows, [&](const Expr &row) {
    Point point = locate(min(row, rowCount - 1));
    for (int64_t done = 0; done < form.depth; done += lanes)
      write(queries, row * queryStride + done,
            getVector(form.query, point, 0, done));
  });
}

void AttentionTask::transposeKeys(const KeyBlock &block) {
  Point row = locate(0);
  if (hasTransposedKeys()) {
    forEitherLength(block, {}, [&](bool masked) {
      e.loop(form.depth, [&](const Expr &k) {
        Point point = spreadKeys(row, block, masked);
        point.index.push_back(k);
        write(keys, k * blockKeys, e.splat(e.get(form.key, point), point));
      });
      return Values();
    });
    return;
  }
  // The last tile repeats the last key.
  Expr groups = ceilDiv(block.count, tileKeys) * (tileKeys / lanes);
  e.loop(groups, [&](const Expr &group) {
    Index positions;
    for (int64_t i : llvm::seq(lanes))
      positions.push_back(e.bind(
          e.evaluate(block.first + min(group * lanes + i, block.count - 1)),
          form.keys));
    for (int64_t done = 0; done < form.depth; done += lanes) {
      Values vectors;
      for (const Expr &key : positions)
        vectors.push_back(getVector(form.key, row, key, done));
      transpose(e, vectors);
      for (int64_t k : llvm::seq(lanes))
        write(keys, (done + k) * blockKeys + group * lanes, vectors[k]);
    }
  });
}

/// Adds to a tile of `sums` the products of one element for each row and one
/// vector for each column.
static Values addProducts(Emitter &e, Values sums, ArrayRef<Scalar> vectors,
                          function_ref<Scalar(int64_t)> element) {
  for (size_t i = 0; i < sums.size(); i += vectors.size()) {
    Scalar factor = e.cpu.backend.broadcastFactor(
        element(static_cast<int64_t>(i / vectors.size())),
        e.cpu.getLanes(e.getF32Type()));
    for (auto [j, vector] : llvm::enumerate(vectors))
      sums[i + j] = mulAdd(factor, vector, {e, sums[i + j]});
  }
  return sums;
}

void AttentionTask::multiplyKeys(const Expr &row, const KeyBlock &block) {
  int64_t across = tileKeys / lanes;
  e.loop(ceilDiv(block.count, tileKeys), [&](const Expr &tile) {
    Values products = unrolled(
        e, form.depth, unroll, Values(tileRows * across, fill(0, lanes)),
        [&](const Expr &k, ValueRange before) {
          auto vectors = llvm::map_to_vector(llvm::seq(across), [&](int64_t j) {
            return read(keys, k * blockKeys + tile * tileKeys + j * lanes,
                        lanes);
          });
          return addProducts(e, before, vectors, [&](int64_t i) {
            return read(queries, (row + i) * queryStride + k, 1);
          });
        });
    for (int64_t i : llvm::seq(tileRows * across))
      write(weights,
            i / across * blockKeys + tile * tileKeys + i % across * lanes,
            products[i]);
  });
}

void AttentionTask::multiplyTransposedKeys(const Expr &row,
                                           const KeyBlock &block) {
  Point start = locate(0);
  Value zeros = fill(0, blockKeys);
  e.loop(min(rowCount - row, tileRows), [&](const Expr &i) {
    Values products = forEitherLength(block, zeros, [&](bool masked) {
      return e.loop(form.depth, zeros, [&](const Expr &k, ValueRange sum) {
        Point point = spreadKeys(start, block, masked);
        point.index.push_back(k);
        return Values{mulAdd(read(queries, (row + i) * queryStride + k, 1),
                             e.get(form.key, point), {e, sum[0]})};
      });
    });
    write(weights, i * blockKeys, products.front());
  });
}

void AttentionTask::multiplyKeysInPlace(const Expr &row,
                                        const KeyBlock &block) {
  // The lanes go along the depth, and are summed for all the rows and keys of a
  // tile at once. The last tile repeats the last key.
  Point start = locate(0);
  e.loop(ceilDiv(block.count, tileKeys), [&](const Expr &step) {
    Values products(lanes, fill(0, lanes));
    for (int64_t j : llvm::seq(tileKeys)) {
      Expr key = e.bind(
          e.evaluate(block.first + min(step * tileKeys + j, block.count - 1)),
          form.keys);
      prefetchAhead(form.key, key);
      for (int64_t done = 0; done < form.depth; done += lanes) {
        Scalar vector = getVector(form.key, start, key, done);
        for (int64_t i : llvm::seq(tileRows)) {
          Value &sum = products[i * tileKeys + j];
          sum = mulAdd(read(queries, (row + i) * queryStride + done, lanes),
                       vector, {e, sum});
        }
      }
    }
    Value all = sumEach(e, products);
    for (int64_t i : llvm::seq(tileRows))
      write(weights, i * blockKeys + step * tileKeys,
            vector::ShuffleOp::create(
                e, all, all,
                llvm::to_vector(llvm::seq(i * tileKeys, (i + 1) * tileKeys))));
  });
}

void AttentionTask::addValues(const Expr &row, const KeyBlock &block) {
  Point start = locate(0);
  for (int64_t first = 0; first < form.columns; first += tileColumns) {
    int64_t across = llvm::divideCeilSigned(
        std::min(tileColumns, form.columns - first), lanes);
    auto step = [&](const Expr &key, ValueRange before) {
      if (first == 0 && !keys)
        prefetchAhead(form.value, block.first + key);
      auto vectors = llvm::map_to_vector(llvm::seq(across), [&](int64_t j) {
        return getVector(form.value, start, block.first + key,
                         first + j * lanes);
      });
      return addProducts(e, before, vectors, [&](int64_t i) {
        return read(weights, i * blockKeys + key, 1);
      });
    };
    Values products = unrolled(e, block.count, keys ? unroll : 1,
                               Values(tileRows * across, fill(0, lanes)), step);
    for (int64_t i : llvm::seq(tileRows * across)) {
      Expr place = (row + i / across) * sumStride + first + i % across * lanes;
      write(sums, place, read(sums, place, lanes) + Scalar(e, products[i]));
    }
  }
}

} // namespace lapidary::cpu
