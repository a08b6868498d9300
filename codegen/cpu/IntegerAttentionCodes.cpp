// Rounds an attention's queries, keys and values to int16.

#include "codegen/cpu/IntegerAttention.h"

#include "codegen/cpu/Shuffles.h"

#include <bit>
#include <cmath>

namespace lapidary::cpu {

IntegerAttention::Rounding IntegerAttention::getRounding(Scalar length,
                                                         double unit) {
  Scalar step = length * (unit / codeLength);
  Scalar zero = step.like(0), isTiny = step < 0x1p-126;
  return {select(isTiny, zero, select(step < INFINITY, step, step.like(NAN))),
          select(isTiny, zero, 1 / step)};
}

Scalar IntegerAttention::getCode(Scalar x, Scalar inverse) {
  return mulAdd(x, inverse, x.like(0x1.8p23))
      .bitsAs(x.getBuilder().getI32Type());
}

static Scalar makePair(Scalar first, Scalar second) {
  return (first & 0xffff) | (second << 16);
}

void IntegerAttention::fillLanes(
    Value factor,
    function_ref<std::pair<Point, Expr>(const Expr &)> locateLane) {
  // Each is read from end to end, and transposed where it then lies.
  e.loop(lanes, [&](const Expr &lane) {
    auto [row, key] = locateLane(lane);
    for (int64_t done = 0; done < form.depth; done += lanes)
      write(weights, (done + lane) * lanes, getVector(factor, row, key, done));
  });
  e.loop(form.getQueryStride(lanes) / lanes, [&](const Expr &square) {
    Value own = e.advance(weights, real, square * lanes * lanes);
    Values vectors;
    for (int64_t i : llvm::seq(lanes))
      vectors.push_back(read(own, i * lanes, lanes));
    vectors = transposeSquare(e, vectors);
    for (int64_t i : llvm::seq(lanes))
      write(own, i * lanes, vectors[i]);
  });
}

Scalar IntegerAttention::roundLanes(Value codes) {
  // So that no sum of a head's magnitudes overflows.
  constexpr double unit = 256;
  int64_t rounds = llvm::divideCeilSigned(form.depth, chains);
  for (int64_t k : llvm::seq(form.depth, rounds * chains))
    write(weights, k * lanes, fill(0, lanes));
  auto element = [&](const Expr &k) { return read(weights, k * lanes, lanes); };
  Values measures = e.loop(rounds, Values(2 * chains, fill(0, lanes)),
                           [&](const Expr &round, Values next) {
                             for (int64_t i : llvm::seq(chains)) {
                               Scalar x = abs(element(round * chains + i));
                               next[i] = takeLarger(x, {e, next[i]});
                               next[chains + i] = mulAdd(x, x.like(1 / unit),
                                                         {e, next[chains + i]});
                             }
                             return next;
                           });
  Scalar largest(e, measures[0]), sum(e, measures[chains]);
  for (int64_t i = 1; i < chains; ++i) {
    largest = takeLarger({e, measures[i]}, largest);
    sum = sum + Scalar(e, measures[chains + i]);
  }
  Rounding rounding = getRounding(boundLength(largest, sum), std::sqrt(unit));
  e.loop(depthPairs, [&](const Expr &pair) {
    write(codes, pair * lanes,
          makePair(getCode(element(2 * pair), rounding.inverse),
                   getCode(element(2 * pair + 1), rounding.inverse)));
  });
  return rounding.step;
}

void IntegerAttention::roundQueries() {
  e.loop(ceilDiv(rowCount, lanes), [&](const Expr &band) {
    // The last band repeats the last row.
    Expr first = band * lanes;
    fillLanes(form.query, [&](const Expr &lane) {
      return std::pair(locate(min(first + lane, rowCount - 1)), Expr());
    });
    write(querySteps, first,
          roundLanes(e.advance(queries, real, first * depthPairs)));
  });
}

void IntegerAttention::roundKeys(const KeyBlock &block) {
  Point row = locate(0);
  e.loop(ceilDiv(block.count, lanes), [&](const Expr &vector) {
    Expr first = vector * lanes;
    if (hasTransposedKeys())
      copyTransposedKeys(getPiece(block.first, block.count, vector, lanes),
                         weights);
    else
      fillLanes(form.key, [&](const Expr &lane) {
        return std::pair(row, clampKey(block, first + lane));
      });
    write(keySteps, first,
          roundLanes(e.advance(keys, real, first * depthPairs)) * factor);
  });
}

void IntegerAttention::scaleValues(const KeyBlock &block) {
  constexpr int32_t exponent = 0x7f800000, twice = 1 << 23;
  auto bits = [](float number) { return std::bit_cast<int32_t>(number); };
  Point row = locate(0);
  e.loop(ceilDiv(block.count, lanes), [&](const Expr &vector) {
    e.loop(lanes, [&](const Expr &lane) {
      Expr key = clampKey(block, vector * lanes + lane);
      Scalar top = Scalar::integer(e, e.getI32Type(), bits(0x1p-80F));
      // The exponent of an infinity or a NaN wraps, and so does not count.
      for (int64_t done = 0; done < form.columns; done += lanes) {
        Scalar x = getVector(form.value, row, key, done);
        top = max((x.bitsAs(e.getI32Type()) + twice) & exponent, top);
      }
      write(partials, lane * lanes, top.bitsAs(real));
    });
    Scalar scale = min(joinPartials(0, takeLarger), 0x1p126);
    write(valueScales, vector * lanes, scale * Scalar(e, damping));
    write(valueInverses, vector * lanes,
          2 * bits(1) - scale.bitsAs(e.getI32Type()));
  });
}

void IntegerAttention::roundValues(const KeyBlock &block) {
  scaleValues(block);
  Point row = locate(0);
  int64_t across = columnStride / lanes;
  auto getScaled = [&](const Expr &key, int64_t j) {
    return getVector(form.value, row, key, j * lanes) *
           read(valueInverses, key - block.first, 1);
  };
  // The squares start above all that underflow can take from them.
  Values squares = e.loop(block.count, Values(across, fill(0x1p-120, lanes)),
                          [&](const Expr &key, Values next) {
                            for (int64_t j : llvm::seq(across)) {
                              Scalar x = getScaled(block.first + key, j);
                              next[j] = mulAdd(x, x, {e, next[j]});
                            }
                            return next;
                          });
  SmallVector<Scalar> inverses;
  for (int64_t j : llvm::seq(across)) {
    Rounding rounding = getRounding(sqrt(Scalar(e, squares[j])));
    write(columnSteps, j * lanes, rounding.step);
    inverses.push_back(rounding.inverse);
  }
  e.loop(ceilDiv(block.count, lanes) * (lanes / 2), [&](const Expr &pair) {
    Expr even = clampKey(block, 2 * pair), odd = clampKey(block, 2 * pair + 1);
    for (int64_t j : llvm::seq(across))
      write(values, pair * columnStride + j * lanes,
            makePair(getCode(getScaled(even, j), inverses[j]),
                     getCode(getScaled(odd, j), inverses[j])));
  });
}

} // namespace lapidary::cpu
