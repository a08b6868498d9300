#include "codegen/cpu/Excess.h"
#include "codegen/LongDivision.h"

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

static Expr locateRun(const DotUse &use, ArrayRef<Expr> taps) {
  return linearize(taps, ArrayRef(use.steps).drop_back());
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
  // The slice is of the innermost steps if there are no others.
  Expr firstRun =
      use.steps.size() == 1
          ? 0
          : begin * product(ArrayRef(use.steps).drop_front().drop_back());
  for (int64_t vector : llvm::seq(columns.vectors)) {
    Value steps = e.advance(lists, word, countListed(room) * vector);
    LLVM::StoreOp::create(e, Scalar::integer(e, word, 0),
                          e.advance(steps, word, room));
    columns.excess.push_back({steps, e.advance(steps, word, room - firstRun)});
  }

  auto copyStep = [&](const Index &taps, ValueRange lengths) {
    Expr step = linearize(taps, use.steps),
         run = locateRun(use, ArrayRef(taps).drop_back());
    Values next;
    for (auto [vector, point] : llvm::enumerate(row)) {
      Scalar words = loadOriginal(e, use, point, taps);
      Scalar bytes = reinterpret(words, e.getI8Type()),
             isExcess = findExcess(words);
      LLVM::StoreOp::create(e, select(isExcess, bytes.like(0), bytes),
                            locateCopy(e, use, columns, step, vector));
      // A branch could not be predicted, so each step is listed, and stays only
      // if it counts.
      const ExcessList &list = columns.excess[vector];
      Scalar length(e, lengths[vector]);
      LLVM::StoreOp::create(e, e.evaluate(taps.back()).to(word),
                            e.advance(list.steps, word, e.bind(length, room)));
      Scalar counts = holdsInAnyLane(isExcess);
      length = length + counts.to(e.getI64Type());
      LLVM::StoreOp::create(e, length.to(word),
                            e.advance(list.starts, word, run + 1));
      next.push_back(length);
    }
    return next;
  };
  forEachStep(e, use.steps, begin, count, Values(row.size(), e.number(0)),
              copyStep);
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
                 ArrayRef<Point> points, const Index &outer,
                 const Index &assumed, ValueRange sums) {
  auto read = [&](Value numbers, const Expr &place, const Expr &extent) {
    Type word = e.getI32Type();
    Scalar number(
        e, LLVM::LoadOp::create(e, word, e.advance(numbers, word, place)),
        /*isUnsigned=*/true);
    return e.bind(number.to(e.getI64Type()), extent);
  };
  Expr run = locateRun(use, outer), most = product(use.steps);
  Values all(sums);
  for (auto [vector, list] : llvm::enumerate(columns.excess)) {
    auto addStep = [&](const Expr &entry, ValueRange before) {
      Index taps = join({outer, read(list.steps, entry, use.steps.back())});
      Expr step = linearize(taps, use.steps);
      Scalar excess = loadOriginal(e, use, points[vector], taps) ^
                      loadCopy(e, use, columns, step, vector);
      Values next;
      for (auto [row, sum] : llvm::enumerate(before)) {
        Point point = points[row * columns.vectors + vector];
        point.index.append(use.locate(taps));
        point.assumed = assumed;
        next.push_back(accumulateVector(e, use, point, excess, sum));
      }
      return next;
    };
    Values own;
    for (size_t i = vector; i < all.size(); i += columns.vectors)
      own.push_back(all[i]);
    own = e.loop(read(list.starts, run, most + 1),
                 read(list.starts, run + 1, most + 1), most, own, addStep);
    for (auto [row, sum] : llvm::enumerate(own))
      all[row * columns.vectors + vector] = sum;
  }
  return all;
}

} // namespace lapidary::cpu
