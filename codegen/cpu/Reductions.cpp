#include "codegen/cpu/Reductions.h"

#include "codegen/LongDivision.h"
#include "codegen/LongSum.h"
#include "codegen/cpu/Excess.h"
#include "codegen/cpu/NarrowColumns.h"
#include "codegen/cpu/Pairs.h"
#include "dialects/nn/Demand.h"
#include "dialects/nn/Precision.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

namespace lapidary::cpu {

using Values = CodeBuilder::Values;

namespace {

/// The loops of one reduction, over accumulators for several points.
class ReductionNest {
public:
  ReductionNest(Emitter &e, nn::ReduceOp reduce, MutableArrayRef<Point> points,
                const ReductionOptions &options, LongSum &total,
                const MatrixTile *matrices = nullptr);

  /// Runs the loops from the one after `taps` inward.
  Values run(const Index &taps, const Index &assumed, ValueRange sums);
  /// Adds the body's values at `inner`, points within the reduction, to `sums`.
  Values accumulate(MutableArrayRef<Point> inner, ValueRange sums);

private:
  Value accumulateOne(Point &inner, Value sum);
  /// Runs the rest for `tap` of the next loop, unless that is all padding.
  Values visit(Index taps, const Expr &tap, Index assumed, ValueRange sums);
  /// Runs `count` steps of the next loop, which has the loops `inside` it.
  Values runSteps(const Index &taps, const Index &assumed, const Expr &begin,
                  const Expr &count, ArrayRef<Expr> inside, ValueRange sums);
  /// The same for a whole line of a window, input by input. Only the line's
  /// weights and one input are then live beside the sums.
  Values runLine(const Index &taps, const Index &assumed, int64_t count,
                 ValueRange sums);
  /// The same for the innermost loop, in parts whose rows are widened first.
  Values runWidened(const Index &taps, const Index &assumed, const Expr &begin,
                    const Expr &count, ValueRange sums);

  Emitter &e;
  nn::ReduceOp reduce;
  ArrayRef<Point> points;
  const ReductionOptions &options;
  LongSum &total;
  const MatrixTile *matrices;
  /// A load whose padding leaves the sum as it is, or null.
  nn::LoadOp skippable;
  std::optional<WidenedRows> widened;
};

} // namespace

static bool usesInstruction(const ReductionOptions &options) {
  return options.use && !options.use->row.isPlain() && !options.use->block;
}

static ArrayRef<Expr> getSteps(nn::ReduceOp reduce,
                               const ReductionOptions &options) {
  return options.use ? options.use->steps : reduce.getExtents();
}

/// How many terms a step adds to each sum.
static int64_t getDepth(const ReductionOptions &options) {
  return options.use && !options.use->block ? options.use->row.getDepth() : 1;
}

ReductionNest::ReductionNest(Emitter &e, nn::ReduceOp reduce,
                             MutableArrayRef<Point> points,
                             const ReductionOptions &options, LongSum &total,
                             const MatrixTile *matrices)
    : e(e), reduce(reduce), points(points), options(options), total(total),
      matrices(matrices) {
  for (Point &point : points)
    e.getCaptured(reduce, point);
  if (usesInstruction(options) && isa<IntegerType>(reduce.getType()))
    skippable = options.use->lhs;
  if (reduce.isDot() && isa<FloatType>(reduce.getType()) &&
      !reduce->hasAttr(nn::skipsPaddingAttrName))
    return;
  for (Value value : reduce.getYielded()) {
    TypedAttr padding;
    if (auto load = value.getDefiningOp<nn::LoadOp>();
        load && load->getParentOp() == reduce && load.getPadding() &&
        matchPattern(load.getPadding(), m_Constant(&padding)) &&
        padding ==
            lapidary::getIdentity(reduce.getCombiner(), reduce.getType()))
      skippable = load;
  }
}

Values ReductionNest::accumulate(MutableArrayRef<Point> inner,
                                 ValueRange sums) {
  // A tile's loads stay next to their uses, or they would run out of registers.
  if (!reduce.isDot() && std::ssize(inner) <= chains)
    e.interleave(*reduce.getBody(), inner);
  Values next;
  for (auto [point, sum] : llvm::zip_equal(inner, sums)) {
    next.push_back(accumulateOne(point, sum));
    if (options.onTerm)
      options.onTerm(point);
  }
  return next;
}

Value ReductionNest::accumulateOne(Point &inner, Value sum) {
  if (skippable &&
      llvm::any_of(e.getOpenGuards(skippable, inner), [&](const Expr &guard) {
        return isAtMost(guard, -1, e.getExtents());
      }))
    return sum;
  if (usesInstruction(options))
    return accumulateVector(e, *options.use, inner,
                            loadColumns(e, *options.use, inner), sum);
  for (Value factor : options.use ? reduce.getYielded() : ValueRange())
    if (Scalar value = e.get(factor, inner);
        !isa<VectorType>(value.getValue().getType()))
      inner.values[factor] = e.cpu.backend.broadcastFactor(value, inner.lanes);
  return e.accumulate(reduce, inner, sum);
}

Values ReductionNest::visit(Index taps, const Expr &tap, Index assumed,
                            ValueRange sums) {
  taps.push_back(tap);
  size_t loop = points.front().index.size() + taps.size() - 1;
  size_t loops = points.front().index.size() + reduce.getExtents().size();
  Index shared;
  for (const Expr &guard :
       skippable ? skippable.getGuards() : ArrayRef<Expr>()) {
    if (!guard.usesLoop(loop) ||
        llvm::any_of(llvm::seq(loop + 1, loops),
                     [&](size_t inner) { return guard.usesLoop(inner); }))
      continue;
    auto at = [&](const Point &point) {
      Index index = point.index;
      index.append(taps);
      return guard.at(index, e.getExtents());
    };
    bool inLanes = loop >= taps.size() && guard.usesLoop(loop - taps.size());
    if (!inLanes && llvm::all_equal(llvm::map_to_vector(points, at)))
      shared.push_back(at(points.front()));
  }
  assumed.append(shared);
  return e.when(shared, sums, [&] { return run(taps, assumed, sums); });
}

Values ReductionNest::run(const Index &taps, const Index &assumed,
                          ValueRange sums) {
  ArrayRef<Expr> rest = getSteps(reduce, options).drop_front(taps.size());
  if (rest.empty()) {
    Points inner(points);
    Index index = options.use ? options.use->locate(taps) : taps;
    for (Point &point : inner) {
      point.index.append(index);
      point.assumed = assumed;
    }
    if (matrices)
      return matrices->accumulate(taps, inner, sums);
    if (options.use && options.use->splitsPairs())
      return accumulatePairs(e, *options.use, widened ? &*widened : nullptr,
                             inner, sums);
    if (options.use && options.use->splitsExcess())
      return accumulateSmallPairs(e, *options.use, *options.packed, taps, inner,
                                  sums);
    if (options.use && options.use->block)
      sumBlock(e, *options.use, options.packed, taps, inner);
    else if (options.packed)
      readWidened(e, *options.use, *options.packed, taps, inner);
    return accumulate(inner, sums);
  }
  bool isSliced = options.slice && taps.empty();
  Expr first = isSliced ? options.slice->begin : 0;
  ArrayRef<Expr> inside = rest.drop_front();
  int64_t group = inside.empty() ? options.unroll : 1;
  return total.cut(
      isSliced ? options.slice->count : rest.front(), group,
      product(inside) * group * getDepth(options), sums,
      [&](const Expr &begin, const Expr &count, ValueRange carried) {
        if (inside.empty() && options.widenedRows && options.use->splitsPairs())
          return runWidened(taps, assumed, first + begin, count, carried);
        Values next =
            runSteps(taps, assumed, first + begin, count, inside, carried);
        // No sum of integers is cut.
        if (inside.empty() && options.use && options.use->splitsExcess())
          return addExcess(e, *options.use, *options.packed, points, taps,
                           assumed, next);
        return next;
      });
}

Values ReductionNest::runWidened(const Index &taps, const Index &assumed,
                                 const Expr &begin, const Expr &count,
                                 ValueRange sums) {
  Points inner(points);
  for (Point &point : inner) {
    point.index.append(taps);
    point.assumed = assumed;
  }
  Expr parts = isAtMost(count, widenedSteps, e.getExtents())
                   ? 1
                   : ceilDiv(count, widenedSteps);
  return e.loop(parts, sums, [&](const Expr &part, ValueRange carried) {
    Expr first = begin + part * widenedSteps,
         length =
             min(count - part * widenedSteps, widenedSteps, e.getExtents());
    widened =
        widenRows(e, *options.use, inner, first, length, options.widenedRows);
    return runSteps(taps, assumed, first, length, {}, carried);
  });
}

Values ReductionNest::runLine(const Index &taps, const Index &assumed,
                              int64_t count, ValueRange sums) {
  Values next(sums);
  int64_t inputs = (std::ssize(points) - 1) * options.slide + count;
  for (int64_t input : llvm::seq(inputs))
    for (int64_t i : llvm::seq(std::ssize(points))) {
      int64_t tap = input - i * options.slide;
      if (tap < 0 || tap >= count)
        continue;
      Point inner = points[i];
      inner.index.append(join({taps, Expr(tap)}));
      inner.assumed = assumed;
      next[i] = accumulateOne(inner, next[i]);
    }
  return next;
}

Values ReductionNest::runSteps(const Index &taps, const Index &assumed,
                               const Expr &begin, const Expr &count,
                               ArrayRef<Expr> inside, ValueRange sums) {
  auto unrolled = [&](const Expr &start, int64_t steps, Values next) {
    for (int64_t step = 0; step < steps; ++step) {
      if (step > 0 && options.fillsRegisters)
        separateLoads(e);
      next = visit(taps, begin + start + step, assumed, next);
    }
    return next;
  };
  if (options.slide != 0 && inside.empty() && begin == 0 &&
      count.getConstant() && isAtMost(count, options.unroll))
    return runLine(taps, assumed, count.getOffset(), sums);
  if (count.getConstant() && isAtMost(count, options.unroll) &&
      isAtMost(count * product(inside), options.unroll))
    return unrolled(0, count.getOffset(), sums);

  int64_t factor = inside.empty() ? options.unroll : 1;
  Expr groups = floorDiv(count, factor), done = groups * factor;
  Values next =
      e.loop(groups, sums, [&](const Expr &group, ValueRange carried) {
        if (inside.size() == options.silentLoops && options.onIteration) {
          Index start = taps;
          start.push_back(begin + group * factor);
          options.onIteration(start);
        }
        return unrolled(group * factor, factor, carried);
      });
  return e.loop(count - done, next, [&](const Expr &step, ValueRange carried) {
    return unrolled(done + step, 1, carried);
  });
}

/// Adds `sums` to those of the earlier slices, and leaves them for the next.
static Values addToSlices(Emitter &e, nn::ReduceOp reduce, const Slice &slice,
                          ValueRange sums) {
  auto locate = [&](size_t i) {
    return e.advance(slice.sums, reduce.getType(),
                     i * e.cpu.getLanes(reduce.getType()));
  };
  Values all = e.when(slice.begin - 1, sums, [&] {
    Values added;
    for (auto [i, sum] : llvm::enumerate(sums))
      added.push_back(
          Scalar(e, LLVM::LoadOp::create(e, sum.getType(), locate(i))) +
          Scalar(e, sum));
    return added;
  });
  for (auto [i, sum] : llvm::enumerate(all))
    LLVM::StoreOp::create(e, sum, locate(i));
  return all;
}

/// The accumulators of `points` after all steps, or those of one slice.
static Values runNest(Emitter &e, nn::ReduceOp reduce,
                      MutableArrayRef<Point> points,
                      const ReductionOptions &options,
                      const MatrixTile *matrices = nullptr) {
  Values initial;
  if (matrices)
    initial = matrices->getZeros(reduce.getType());
  else
    for (const Point &point : points)
      initial.push_back(e.splat(e.getIdentity(reduce), point));
  Shape loops(getSteps(reduce, options));
  if (options.slice)
    loops.front() = options.slice->longest;
  Expr roundings = reduce->hasAttr(nn::approximateAttrName)
                       ? 0
                       : product(loops) * getDepth(options);
  LongSum total(e, reduce.getCombiner(), initial, roundings,
                /*sparesRegisters=*/true);
  ReductionNest nest(e, reduce, points, options, total, matrices);
  return total.finish(nest.run({}, options.assumed, initial));
}

/// Where an instruction that flushes leaves a sum in doubt, the tile is summed
/// again term by term.
static Values multiplyMatrices(Emitter &e, nn::ReduceOp reduce,
                               MutableArrayRef<Point> points,
                               const ReductionOptions &options) {
  MatrixTile tile(e, *options.use, *options.packed, points);
  Values blocks = runNest(e, reduce, points, options, &tile);
  Values sums = tile.unpack(blocks);
  if (!options.use->isGuarded)
    return sums;
  ReductionOptions plain{.slice = options.slice};
  if (plain.slice && options.use->steps.size() == 1)
    for (Expr *size :
         {&plain.slice->begin, &plain.slice->count, &plain.slice->longest})
      *size *= options.use->getStride();
  Expr isDoubtful = e.bind(tile.isDoubtful(blocks).to(e.getI64Type()), 2);
  return e.when(isDoubtful - 1, sums,
                [&] { return runNest(e, reduce, points, plain); });
}

/// A tile in which the row might flush goes by its fallback.
static Values multiplyUnlessTiny(Emitter &e, nn::ReduceOp reduce,
                                 MutableArrayRef<Point> points,
                                 const ReductionOptions &options) {
  Slice slice = options.slice.value_or(Slice{0, options.use->steps.front()});
  Points known(points);
  Values sums;
  for (auto [point, copy] : llvm::zip_equal(points, known)) {
    e.getCaptured(reduce, point);
    copy.assumed = options.assumed;
    sums.push_back(e.splat(e.getIdentity(reduce), point));
  }
  Expr isTiny = mayFlush(
      e, findLeastOfRows(e, *options.use, known, slice.begin, slice.count),
      options.leastExponent);
  sums = e.when(-isTiny, sums,
                [&] { return runNest(e, reduce, points, options); });
  DotUse use = *options.use;
  use.row = use.fallback;
  return e.when(isTiny - 1, sums, [&] {
    return runNest(e, reduce, points,
                   {.use = &use,
                    .widenedRows = options.widenedRows,
                    .slice = options.slice,
                    .assumed = options.assumed});
  });
}

void emitReductions(Emitter &e, nn::ReduceOp reduce,
                    MutableArrayRef<Point> points,
                    const ReductionOptions &options) {
  Values sums = options.use && options.use->isMatrix()
                    ? multiplyMatrices(e, reduce, points, options)
                : options.leastExponent
                    ? multiplyUnlessTiny(e, reduce, points, options)
                    : runNest(e, reduce, points, options);
  if (options.slice)
    sums = addToSlices(e, reduce, *options.slice, sums);
  for (auto [point, sum] : llvm::zip_equal(points, sums))
    point.values[reduce] = sum;
}

/// Adds `length` values along the innermost loop, from `start` on, to `sums`:
/// several vectors, which hide the latency of the combiner.
static Values reduceRow(Emitter &e, ReductionNest &nest, const Point &start,
                        const Expr &length, ValueRange sums) {
  int64_t lanes = cast<VectorType>(sums.front().getType()).getNumElements();
  int64_t stride = lanes * std::ssize(sums);
  auto at = [&](const Expr &column) {
    Point point = start;
    point.index.back() += column;
    return point;
  };
  Expr groups = floorDiv(length, stride), done = groups * stride;
  Values next =
      e.loop(groups, sums, [&](const Expr &group, ValueRange carried) {
        Points points;
        for (int64_t done = 0; done < stride; done += lanes)
          points.push_back(e.spread(at(group * stride + done), lanes));
        return nest.accumulate(points, carried);
      });
  Expr whole = floorDiv(length - done, lanes),
       end = start.index.back() + length;
  Values first =
      e.loop(whole, next.front(), [&](const Expr &vector, ValueRange carried) {
        Point point = e.spread(at(done + vector * lanes), lanes);
        return nest.accumulate(point, carried);
      });
  auto addSome = [&](Point point, Scalar counts) {
    Scalar added(e, nest.accumulate(point, first).front());
    return Values{select(counts, added, added.with(first.front()))};
  };
  // A mask is slow, above all for a store. So the last vector steps back if it
  // can, and only its new lanes count.
  Expr rest = mod(length, lanes);
  first = e.when({rest - 1, end - lanes}, first, [&] {
    Point point = start;
    point.index.back() = e.bind(e.evaluate(end - lanes), end);
    Type i32 = e.getI32Type();
    return addSome(e.spread(point, lanes),
                   e.evaluate(e.getLaneIndex(lanes)).to(i32) >=
                       e.evaluate(lanes - rest).to(i32));
  });
  first = e.when({rest - 1, lanes - 1 - end}, first, [&] {
    Point point = e.spreadUpTo(start, lanes, end);
    return addSome(point, {e, point.mask});
  });
  next.front() = first.front();
  return next;
}

Value reduceInLanes(Emitter &e, nn::ReduceOp reduce, Point &point,
                    const ReductionOptions &options) {
  ArrayRef<Expr> loops = reduce.getExtents(), outer = loops.drop_back();
  int64_t lanes = e.cpu.getLanes(reduce.getType());
  Values initial(isAtMost(loops.back(), lanes * chains - 1) ? 1 : chains,
                 e.splat(e.getIdentity(reduce), {.lanes = lanes}));
  // The vectors that end a row all go to the first accumulator.
  int64_t stride = lanes * std::ssize(initial);
  Expr termsInRow = ceilDiv(loops.back(), stride) + std::ssize(initial) - 1;
  LongSum parts(e, reduce.getCombiner(), initial, product(outer) * termsInRow);
  ReductionNest nest(e, reduce, point, options, parts);
  auto addRow = [&](const Expr &row, ValueRange carried) {
    return parts.cut(
        loops.back(), stride, 1, carried,
        [&](const Expr &begin, const Expr &count, ValueRange sums) {
          Point start = point;
          start.index.append(delinearize(row, outer, e.getExtents()));
          start.index.push_back(begin);
          return reduceRow(e, nest, start, count, sums);
        });
  };
  Values sums =
      parts.finish(parts.loop(product(outer), termsInRow, initial, addRow));
  Scalar total(e, sums.front());
  for (Value sum : llvm::drop_begin(sums))
    total = e.joinParts(reduce.getCombiner(), total, {e, sum});
  return e.joinLanes(reduce.getCombiner(), total);
}

/// Whether the innermost loop of `reduce` is worth vectors, and what it reads
/// of a routine's results fills them.
static bool fillsLanes(nn::ReduceOp reduce, int64_t lanes) {
  ArrayRef<Expr> loops = reduce.getExtents();
  return !loops.empty() && !isAtMost(loops.back(), lanes - 1) &&
         llvm::all_of(nn::collect<nn::ReadOp>(reduce), [&](nn::ReadOp read) {
           unsigned last = nn::getLoopExtents(read).size() - 1;
           return mod(loops.back(), lanes) == 0 && !read.getIndices().empty() &&
                  read.getIndices()[0].getStride(last) == 1;
         });
}

/// Gives `point` the results of `reduce` and of the like reductions that follow
/// it. They run only if some lane demands them.
static void reduceOnDemand(Emitter &e, nn::ReduceOp reduce, Point &point) {
  Value demand = nn::getDemand(reduce);
  SmallVector<nn::ReduceOp> alike;
  Values unwanted;
  for (nn::ReduceOp next = reduce; next && nn::getDemand(next) == demand &&
                                   next.getCombiner() == reduce.getCombiner() &&
                                   next.getType() == reduce.getType() &&
                                   next.getExtents() == reduce.getExtents();
       next = dyn_cast<nn::ReduceOp>(next->getNextNode())) {
    alike.push_back(next);
    e.getCaptured(next, point);
    unwanted.push_back(e.splat(e.getIdentity(next), point));
  }
  Scalar wanted = holdsInAnyLane(e.get(demand, point));
  Values sums = e.when(e.bind(wanted.to(e.getI64Type()), 2) - 1, unwanted, [&] {
    // So many accumulators hide the latency, and leave registers to spare.
    constexpr size_t together = 8;
    for (size_t first = 0; first < alike.size(); first += together)
      reduceInOrder(e, ArrayRef(alike).drop_front(first).take_front(together),
                    point);
    return llvm::map_to_vector(
        alike, [&](nn::ReduceOp done) { return point.values[done]; });
  });
  for (auto [done, sum] : llvm::zip_equal(alike, sums))
    point.values[done] = sum;
}

Value Emitter::emitReduction(nn::ReduceOp reduce, Point &point) {
  if (kernel.isRoutine() && nn::getDemand(reduce))
    reduceOnDemand(*this, reduce, point);
  else if (point.lanes == 1 &&
           fillsLanes(reduce, cpu.getLanes(reduce.getType())))
    return reduceInLanes(*this, reduce, point);
  else
    emitReductions(*this, reduce, point);
  return point.values[reduce];
}

} // namespace lapidary::cpu
