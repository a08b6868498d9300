// The two products of an attention in float32. In both, a row's element is
// broadcast, and the lanes go along the keys, or along the values' columns.

#include "codegen/cpu/FloatAttention.h"

#include "codegen/cpu/Shuffles.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace lapidary::cpu {

using Values = CodeBuilder::Values;

/// How far a few rows fetch ahead. The keys of one head may lie a large power
/// of two apart, and then no cache holds many more.
constexpr int64_t keysAhead = 16;

void FloatAttention::prefetchShare(const Expr &row, const KeyBlock &block) {
  e.when(blockKeys - 1 - row, [&] {
    for (Value factor : {form.key, form.value})
      prefetch(factor, block.first + blockKeys + row);
  });
}

void FloatAttention::prefetchAhead(Value factor, const Expr &key) {
  prefetch(factor, min(key + keysAhead, firstKey + keyCount - 1));
}

void FloatAttention::prefetchStart() {
  for (Value factor : {form.key, form.value})
    e.loop(min(keyCount, keysAhead),
           [&](const Expr &key) { prefetch(factor, firstKey + key); });
}

void FloatAttention::copyQueries() {
  // The last tile repeats the last row.
  e.loop(ceilDiv(rowCount, tileRows) * tileRows, [&](const Expr &row) {
    Point point = locate(min(row, rowCount - 1));
    for (int64_t done = 0; done < form.depth; done += lanes)
      write(queries, row * queryStride + done,
            getVector(form.query, point, 0, done));
  });
}

void FloatAttention::transposeKeys(const KeyBlock &block) {
  if (hasTransposedKeys())
    return copyTransposedKeys(block, keys);
  // The last tile repeats the last key.
  Point row = locate(0);
  Expr groups = ceilDiv(block.count, tileKeys) * (tileKeys / lanes);
  e.loop(groups, [&](const Expr &group) {
    Index positions;
    for (int64_t i : llvm::seq(lanes))
      positions.push_back(clampKey(block, group * lanes + i));
    for (int64_t done = 0; done < form.depth; done += lanes) {
      Values vectors;
      for (const Expr &key : positions)
        vectors.push_back(getVector(form.key, row, key, done));
      vectors = transposeSquare(e, vectors);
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

void FloatAttention::multiplyKeys(const Expr &row, const KeyBlock &block) {
  int64_t across = tileKeys / lanes;
  e.loop(ceilDiv(block.count, tileKeys), [&](const Expr &tile) {
    Values products = unrolled(
        form.depth, unroll, Values(tileRows * across, fill(0, lanes)),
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

void FloatAttention::multiplyTransposedKeys(const Expr &row,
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

void FloatAttention::multiplyKeysInPlace(const Expr &row,
                                         const KeyBlock &block) {
  // The lanes go along the depth, and are summed for all the rows and keys of a
  // tile at once. The last tile repeats the last key.
  Point start = locate(0);
  e.loop(ceilDiv(block.count, tileKeys), [&](const Expr &step) {
    Values products(lanes, fill(0, lanes));
    for (int64_t j : llvm::seq(tileKeys)) {
      Expr key = clampKey(block, step * tileKeys + j);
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
    Value all = joinEach(products, std::plus());
    for (int64_t i : llvm::seq(tileRows))
      write(weights, i * blockKeys + step * tileKeys,
            vector::ShuffleOp::create(
                e, all, all,
                llvm::to_vector(llvm::seq(i * tileKeys, (i + 1) * tileKeys))));
  });
}

void FloatAttention::addValues(const Expr &row, const KeyBlock &block) {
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
    Values products = unrolled(block.count, keys ? unroll : 1,
                               Values(tileRows * across, fill(0, lanes)), step);
    for (int64_t i : llvm::seq(tileRows * across)) {
      Expr place = (row + i / across) * sumStride + first + i % across * lanes;
      write(sums, place, read(sums, place, lanes) + Scalar(e, products[i]));
    }
  }
}

} // namespace lapidary::cpu
