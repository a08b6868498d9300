#include "codegen/cpu/Excess.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace lapidary::cpu {

using Values = CodeBuilder::Values;

static VectorType getWordsType(Emitter &e, const DotUse &use) {
  return VectorType::get(use.row.getColumns(), e.getI32Type());
}

/// Where the copy has a `vector` of columns, for a `step` of the whole depth.
static Value locateCopy(Emitter &e, const DotUse &use,
                        const PackedColumns &columns, const Expr &step,
                        int64_t vector) {
  return e.advance(columns.origin, getWordsType(e, use),
                   step * columns.vectors + vector);
}

static Scalar loadCopy(Emitter &e, const DotUse &use,
                       const PackedColumns &columns, const Expr &step,
                       int64_t vector) {
  return {e, LLVM::LoadOp::create(e, getWordsType(e, use),
                                  locateCopy(e, use, columns, step, vector))};
}

static Scalar loadOriginal(Emitter &e, const DotUse &use, Point point,
                           ArrayRef<Expr> taps) {
  point.index.append(use.locate(taps));
  return resize(e, loadColumns(e, use, point), use.row.getColumns());
}

/// Whether each byte of `words` is the second of a pair whose sum is no byte.
static Scalar findExcess(Scalar words) {
  ImplicitLocOpBuilder &b = words.getBuilder();
  Scalar bytes = reinterpret(words, b.getI8Type());
  Scalar firsts =
      reinterpret(reinterpret(words, b.getI16Type()) << 8, b.getI8Type());
  return bytes + firsts != bytes.apply<LLVM::SAddSat>(firsts);
}

PackedColumns splitExcess(Emitter &e, const DotUse &use, ArrayRef<Point> row,
                          const Expr &begin, const Expr &count,
                          const Expr &longest, Value scratch, Value lists) {
  Type word = e.getI32Type();
  Expr inside = product(ArrayRef(use.steps).drop_front());
  Expr room = longest * inside;
  PackedColumns columns{.origin = e.advance(scratch, getWordsType(e, use),
                                            -begin * inside * std::ssize(row)),
                        .vectors = std::ssize(row)};
  for (int64_t vector : llvm::seq(columns.vectors))
    columns.excess.push_back({e.advance(lists, word, room * vector), 0});

  auto copyStep = [&](const Index &taps, ValueRange lengths) {
    Expr step = linearize(taps, use.steps);
    Values next;
    for (auto [vector, point] : llvm::enumerate(row)) {
      Scalar words = loadOriginal(e, use, point, taps);
      Scalar bytes = reinterpret(words, e.getI8Type()),
             isExcess = findExcess(words);
      LLVM::StoreOp::create(e, select(isExcess, bytes.like(0), bytes),
                            locateCopy(e, use, columns, step, vector));
      // A branch could not be predicted, so each step is listed, and stays only
      // if it counts.
      Scalar length(e, lengths[vector]);
      LLVM::StoreOp::create(
          e, e.evaluate(step).to(word),
          e.advance(columns.excess[vector].steps, word, e.bind(length, room)));
      Scalar counts(e, vector::ReductionOp::create(e, vector::CombiningKind::OR,
                                                   isExcess.getValue()));
      next.push_back(length + counts.to(e.getI64Type()));
    }
    return next;
  };
  Values lengths = forEachStep(e, use.steps, begin, count,
                               Values(row.size(), e.number(0)), copyStep);
  for (auto [list, length] : llvm::zip_equal(columns.excess, lengths))
    list.length = e.bind(length, room + 1);
  return columns;
}

Values accumulateSmallPairs(Emitter &e, const DotUse &use,
                            const PackedColumns &columns, ArrayRef<Expr> taps,
                            MutableArrayRef<Point> points, ValueRange sums) {
  auto copies = llvm::map_to_vector(llvm::seq(columns.vectors), [&](int64_t i) {
    return loadCopy(e, use, columns, linearize(taps, use.steps), i);
  });
  Values next;
  for (auto [i, point] : llvm::enumerate(points))
    next.push_back(
        accumulateVector(e, use, point, copies[i % copies.size()], sums[i]));
  return next;
}

Values addExcess(Emitter &e, const DotUse &use, const PackedColumns &columns,
                 ArrayRef<Point> points, ArrayRef<Expr> assumed,
                 ValueRange sums) {
  Type word = e.getI32Type();
  Values all(sums);
  for (auto [vector, list] : llvm::enumerate(columns.excess)) {
    auto addStep = [&](const Expr &entry, ValueRange before) {
      Scalar listed(
          e, LLVM::LoadOp::create(e, word, e.advance(list.steps, word, entry)),
          /*isUnsigned=*/true);
      Expr step = e.bind(listed.to(e.getI64Type()), product(use.steps));
      Index taps = e.split(step, use.steps);
      Scalar excess = loadOriginal(e, use, points[vector], taps) ^
                      loadCopy(e, use, columns, step, vector);
      Values next;
      for (auto [row, sum] : llvm::enumerate(before)) {
        Point point = points[row * columns.vectors + vector];
        point.index.append(use.locate(taps));
        point.assumed.assign(assumed.begin(), assumed.end());
        next.push_back(accumulateVector(e, use, point, excess, sum));
      }
      return next;
    };
    Values own;
    for (size_t i = vector; i < all.size(); i += columns.vectors)
      own.push_back(all[i]);
    own = e.loop(list.length, own, addStep);
    for (auto [row, sum] : llvm::enumerate(own))
      all[row * columns.vectors + vector] = sum;
  }
  return all;
}

} // namespace lapidary::cpu
