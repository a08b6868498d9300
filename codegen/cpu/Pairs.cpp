#include "codegen/cpu/Pairs.h"

#include "codegen/cpu/Instructions.h"
#include "dialects/nn/Demand.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace lapidary::cpu {

using Values = CodeBuilder::Values;

// Of bfloat16.
constexpr int64_t bias = 127, fractionBits = 7;

/// Calls `body` for vectors of `width` steps that cover `count` innermost steps
/// from `begin` on, with the first step and each row's elements. A last vector
/// overlaps the one before, rather than leave the row.
static Values
forEachVector(Emitter &e, const DotUse &use, ArrayRef<Point> points,
              const Expr &begin, const Expr &count, int64_t width,
              ValueRange initial,
              function_ref<Values(const Expr &, ValueRange, ValueRange)> body) {
  const Expr &length = use.steps.back();
  auto type = VectorType::get(2 * width, e.getI16Type());
  size_t vectors = countVectors(e, points);
  return e.loop(ceilDiv(count, width), initial,
                [&](const Expr &vector, ValueRange carried) {
                  Expr first =
                      e.bind(e.evaluate(min(begin + vector * width,
                                            length - width, e.getExtents())),
                             length - width + 1);
                  Values rows;
                  for (size_t i = 0; i < points.size(); i += vectors) {
                    Point point = points[i];
                    point.lanes = 2 * width;
                    point.index.append({first, 0});
                    rows.push_back(
                        e.loadBytes(use.lhs, type, point, getLastLoop(e, use)));
                  }
                  return body(first, rows, carried);
                });
}

static Value locateWidened(Emitter &e, const WidenedRows &rows, int64_t row,
                           const Expr &step, int64_t half) {
  int64_t lanes = e.cpu.getLanes(e.getF32Type());
  return e.advance(rows.scratch, e.getF32Type(),
                   row * countWidenedFloats(lanes) + lanes +
                       (step - rows.begin) * 2 + half);
}

WidenedRows widenRows(Emitter &e, const DotUse &use, ArrayRef<Point> points,
                      const Expr &begin, const Expr &count, Value scratch) {
  WidenedRows widened{scratch, begin};
  int64_t width = std::min(e.cpu.getLanes(e.getF32Type()) / 2,
                           use.steps.back().getOffset());
  forEachVector(e, use, points, begin, count, width, {},
                [&](const Expr &first, ValueRange rows, ValueRange) {
                  for (auto [row, stored] : llvm::enumerate(rows))
                    LLVM::StoreOp::create(
                        e, e.codec.decode({e, stored}, e.getBF16Type()),
                        locateWidened(e, widened, row, first, 0),
                        /*alignment=*/4);
                  return Values();
                });
  return widened;
}

Values accumulatePairs(Emitter &e, const DotUse &use, const WidenedRows *rows,
                       MutableArrayRef<Point> points, ValueRange sums) {
  size_t vectors = countVectors(e, points);
  Values next(sums);
  for (int64_t half : {0, 1}) {
    separateLoads(e);
    SmallVector<Scalar> columns;
    for (Point &point : points.take_front(vectors)) {
      // There is no register to keep the words in, so each half loads them.
      LLVM::LoadOp load = loadColumns(e, use, point);
      load.setInvariant(false);
      Scalar words(e, load);
      columns.push_back(
          (half == 0 ? words << 16 : words & -0x10000).bitsAs(e.getF32Type()));
    }
    for (size_t first = 0; first < points.size(); first += vectors) {
      Point point = points[first];
      point.index.back() = half;
      Value element =
          rows ? LLVM::LoadOp::create(
                     e, e.getF32Type(),
                     locateWidened(e, *rows, first / vectors,
                                   point.index[getLastLoop(e, use)], half))
               : e.get(nn::LoadOp(use.lhs), point).getValue();
      for (auto [i, column] : llvm::enumerate(columns))
        next[first + i] = mulAdd({e, element}, column, {e, next[first + i]});
    }
  }
  return next;
}

// A magnitude is kept shifted to the top, less 1, so that 0 is the largest.

Values startLeast(Emitter &e, int64_t lanes) {
  return {resize(e, Scalar::integer(e, e.getI16Type(), -1), lanes)};
}

Values keepLeast(Emitter &e, ValueRange vectors, ValueRange least) {
  auto order = [&](Value vector) {
    return (Scalar(e, vector, /*isUnsigned=*/true) << 1) - 1;
  };
  Scalar own = order(vectors.front());
  for (Value vector : vectors.drop_front())
    own = min(own, order(vector));
  return {min(own, own.with(least.front()))};
}

/// That of a power of two is one too low.
static Scalar getExponent(Emitter &e, ValueRange least) {
  Scalar joined(
      e, vector::ReductionOp::create(e, vector::CombiningKind::MINUI, least[0]),
      /*isUnsigned=*/true);
  return (joined >> 8).to(e.getI32Type());
}

Value findLeastExponent(Emitter &e, const DotUse &use, ArrayRef<Point> row,
                        const Expr &begin, const Expr &count) {
  int64_t lanes = e.cpu.getLanes(e.getI32Type());
  auto scanStep = [&](const Index &taps, ValueRange least) {
    Values vectors;
    for (Point point : row) {
      point.index.append(use.locate(taps));
      vectors.push_back(reinterpret(
          resize(e, loadColumns(e, use, point), lanes), e.getI16Type()));
    }
    return keepLeast(e, vectors, least);
  };
  return getExponent(e, forEachStep(e, use.steps, begin, count,
                                    startLeast(e, 2 * lanes), scanStep));
}

Value getUsualExponent(Emitter &e) {
  return Scalar::integer(e, e.getI32Type(), bias + nn::leastUsualExponent);
}

Values findLeastOfRows(Emitter &e, const DotUse &use, ArrayRef<Point> points,
                       const Expr &begin, const Expr &count) {
  ArrayRef<Expr> outer = ArrayRef(use.steps).drop_back();
  int64_t width =
      std::min(e.cpu.getLanes(e.getI32Type()), use.steps.back().getOffset());
  auto scanRun = [&](const Index &taps, ValueRange before) {
    Points inner(points);
    for (Point &point : inner)
      point.index.append(taps);
    return forEachVector(e, use, inner, outer.empty() ? begin : 0,
                         outer.empty() ? count : use.steps.back(), width,
                         before,
                         [&](const Expr &, ValueRange rows, ValueRange least) {
                           return keepLeast(e, rows, least);
                         });
  };
  return forEachStep(e, outer, begin, count, startLeast(e, 2 * width), scanRun);
}

Expr mayFlush(Emitter &e, ValueRange leastOfRows, Value ofColumns) {
  Scalar ofRows = getExponent(e, leastOfRows), other = ofRows.with(ofColumns);
  // Each product is a multiple of that of the least factors' last places, and
  // so is each sum, however it is rounded. That number must be normal.
  Scalar isTiny = (min(ofRows, other) == 0) |
                  (ofRows + other < 2 * (bias + fractionBits) + 1 - bias);
  return e.bind(isTiny.to(e.getI64Type()), 2);
}

} // namespace lapidary::cpu
