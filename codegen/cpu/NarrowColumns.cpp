#include "codegen/cpu/NarrowColumns.h"

#include "dialects/nn/Formula.h"

#include <numeric>

namespace lapidary::cpu {

using Values = CodeBuilder::Values;

/// So many steps are unrolled. A 16-bit sum also holds that many pairs of
/// products of a byte and 4 bits.
constexpr int64_t longestRun = 8;

static VectorType getVectorType(Emitter &e, Type lane) {
  return VectorType::get(e.cpu.getLanes(lane), lane);
}

/// The loops that have a vector in scratch memory for each step.
static Shape getWidenedSteps(const DotUse &use) {
  return use.block ? join({use.steps, use.block->steps}) : use.steps;
}

/// Where a vector of `lane`s lies, for the step `taps`.
static Value locateWidened(Emitter &e, const DotUse &use,
                           const PackedColumns &columns, Type lane,
                           ArrayRef<Expr> taps, int64_t vector) {
  return e.advance(columns.origin, getVectorType(e, lane),
                   linearize(taps, getWidenedSteps(use)) * columns.vectors +
                       vector);
}

/// Reads `type` from where `load` is at the start of a group. `point` has the
/// indices of all other loops.
static Scalar loadGroups(Emitter &e, nn::LoadOp load, Type type, Point point) {
  point.index.emplace_back(0);
  return {e, e.loadBytes(load, type, point, point.index.size() - 1)};
}

/// A whole vector with a word for each column, and a code in each byte.
static Scalar unpackCodes(Emitter &e, const DotUse &use, const Point &point) {
  const nn::StoredCode &codes = use.block->weights;
  Type word = e.getI32Type();
  Scalar words = resize(
      e, loadGroups(e, codes.load, VectorType::get(point.lanes, word), point),
      use.row.getColumns());
  if (codes.bits == 8)
    return words;
  constexpr int64_t inEachByte = 0x01010101;
  Expr shift = codes.shift.at(point.index, e.getExtents());
  return (words >> e.evaluate(shift).to(word)) &
         inEachByte * llvm::maxUIntN(codes.bits);
}

/// Calls `body` with `taps` and each index of `loops` after them.
static void unrollSteps(Emitter &e, const Index &taps, ArrayRef<Expr> loops,
                        function_ref<void(const Index &)> body) {
  if (loops.empty())
    return body(taps);
  auto visit = [&](const Expr &tap) {
    unrollSteps(e, join({taps, tap}), loops.drop_front(), body);
  };
  if (product(loops).getConstant().value_or(INT64_MAX) > longestRun)
    return e.loop(loops.front(), visit);
  for (int64_t tap : llvm::seq(loops.front().getOffset()))
    visit(tap);
}

PackedColumns widenColumns(Emitter &e, const ProductForm &form,
                           const DotUse &use, ArrayRef<Point> row,
                           const Expr &begin, const Expr &count,
                           Value scratch) {
  Type lane = (use.block ? use.block->dot : form.dot).getType();
  Shape steps = getWidenedSteps(use);
  ArrayRef<Expr> inside = ArrayRef(steps).drop_front();
  PackedColumns columns{
      .origin = e.advance(scratch, getVectorType(e, lane),
                          -begin * product(inside) * std::ssize(row)),
      .vectors = std::ssize(row),
      .factor = form.getColumnFactor()};
  auto widen = [&](const Index &taps) {
    for (auto [vector, start] : llvm::enumerate(row)) {
      Point point = start;
      point.index.append(taps);
      LLVM::StoreOp::create(e,
                            use.block
                                ? unpackCodes(e, use, point)
                                : e.splat(e.get(columns.factor, point), point),
                            locateWidened(e, use, columns, lane, taps, vector));
    }
  };
  e.loop(begin, begin + count, steps.front(),
         [&](const Expr &outer) { unrollSteps(e, {outer}, inside, widen); });
  return columns;
}

void readWidened(Emitter &e, const DotUse &use, const PackedColumns &columns,
                 ArrayRef<Expr> taps, MutableArrayRef<Point> points) {
  Type lane = columns.factor.getType();
  for (auto [number, point] : llvm::enumerate(points))
    point.values[columns.factor] = LLVM::LoadOp::create(
        e, point.lanes == 1 ? lane : VectorType::get(point.lanes, lane),
        locateWidened(e, use, columns, lane, taps, number % columns.vectors));
}

/// Adds one instruction's products to `sums`, for each of `points`.
static Values addStep(Emitter &e, const DotUse &use,
                      const PackedColumns *columns, ArrayRef<Expr> taps,
                      ArrayRef<Expr> step, ArrayRef<Point> points,
                      ValueRange sums) {
  Type word = e.getI32Type();
  int64_t lanes = use.row.getColumns();
  separateLoads(e);
  Values next;
  for (auto [number, outer] : llvm::enumerate(points)) {
    Point point{join({outer.index, step}), outer.lanes};
    Scalar rhs = columns
                     ? Scalar(e, LLVM::LoadOp::create(
                                     e, getVectorType(e, word),
                                     locateWidened(e, use, *columns, word,
                                                   join({taps, step}),
                                                   number % columns->vectors)))
                     : unpackCodes(e, use, point);
    Scalar lhs = resize(e,
                        e.cpu.backend.broadcastFactor(
                            loadGroups(e, use.lhs, word, point), lanes),
                        lanes);
    if (use.block->swapsFactors)
      std::swap(lhs, rhs);
    next.push_back(e.cpu.backend.emitDot(use.row, {e, sums[number]}, lhs, rhs));
  }
  return next;
}

/// The addition that is all that takes the sum of `block`, as a zero point's
/// is, or null.
static arith::AddIOp findOffset(nn::ReduceOp block) {
  auto add = block->hasOneUse() ? dyn_cast<arith::AddIOp>(*block->user_begin())
                                : nullptr;
  return add && add.getLhs() == block ? add : nullptr;
}

void sumBlock(Emitter &e, const DotUse &use, const PackedColumns *columns,
              ArrayRef<Expr> taps, MutableArrayRef<Point> points) {
  const BlockUse &block = *use.block;
  int64_t lanes = use.row.getColumns();
  bool hasShortSums = use.row.getSum() != block.dot.getType();
  Values zeros(points.size(),
               resize(e, Scalar::integer(e, block.dot.getType(), 0), lanes));
  // What is added to a sum costs nothing as its start.
  Values sums = zeros;
  arith::AddIOp offset = hasShortSums ? nullptr : findOffset(block.dot);
  if (offset)
    for (auto [point, sum] : llvm::zip_equal(points, sums))
      sum = resize(e, e.get(offset.getRhs(), point), lanes);

  int64_t length = std::gcd(block.countSteps(), longestRun);
  auto addRun = [&](const Expr &run, ValueRange before) {
    Values next = hasShortSums ? zeros : Values(before);
    for (int64_t i : llvm::seq(length))
      next = addStep(e, use, columns, taps,
                     delinearize(run * length + i, block.steps, e.getExtents()),
                     points, next);
    if (hasShortSums)
      for (auto [sum, earlier] : llvm::zip_equal(next, before))
        sum = Scalar(e, earlier) + e.cpu.backend.widenSums({e, sum});
    return next;
  };
  sums = e.loop(block.countSteps() / length, sums, addRun);
  separateLoads(e);
  for (auto [point, sum] : llvm::zip_equal(points, sums))
    point.values[offset ? offset.getResult() : block.dot.getResult()] =
        resize(e, sum, point.lanes);
}

} // namespace lapidary::cpu
