#include "codegen_x86/Reductions.h"

#include "dialects/nn/Formula.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace lapidary::x86 {

using Values = CodeBuilder::Values;

namespace {

/// The loops of one reduction, over accumulators for several points.
class ReductionNest {
public:
  ReductionNest(FormulaEmitter &e, nn::ReduceOp reduce,
                MutableArrayRef<Point> points, const ReductionOptions &options);

  Scalar getIdentity() const;
  /// Runs the loops from the one after `taps` inward.
  Values run(const Index &taps, const Index &assumed, ValueRange sums);
  /// Adds the body's values at `inner`, points within the reduction, to `sums`.
  Values accumulate(MutableArrayRef<Point> inner, ValueRange sums);

private:
  Value accumulateOne(Point &inner, Value sum);
  /// Runs the rest for `tap` of the next loop, unless that is all padding.
  Values visit(Index taps, const Expr &tap, Index assumed, ValueRange sums);

  FormulaEmitter &e;
  nn::ReduceOp reduce;
  ArrayRef<Point> points;
  const ReductionOptions &options;
  /// A load whose padding leaves the sum as it is, or null.
  nn::LoadOp skippable;
};

} // namespace

ReductionNest::ReductionNest(FormulaEmitter &e, nn::ReduceOp reduce,
                             MutableArrayRef<Point> points,
                             const ReductionOptions &options)
    : e(e), reduce(reduce), points(points), options(options) {
  visitUsedValuesDefinedAbove(reduce.getRegion(), reduce.getRegion(),
                              [&](OpOperand *use) {
                                if (!isa<BlockArgument>(use->get()))
                                  for (Point &point : points)
                                    e.get(use->get(), point);
                              });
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

Scalar ReductionNest::getIdentity() const {
  nn::ReduceOp op = reduce;
  return {e, arith::ConstantOp::create(
                 e, lapidary::getIdentity(op.getCombiner(), op.getType()))};
}

Values ReductionNest::accumulate(MutableArrayRef<Point> inner,
                                 ValueRange sums) {
  // A tile's loads stay next to their uses, or they would run out of registers.
  if (!reduce.isDot() && std::ssize(inner) <= FormulaEmitter::chains)
    e.interleave(*reduce.getBody(), inner);
  Values next;
  for (auto [point, sum] : llvm::zip_equal(inner, sums))
    next.push_back(accumulateOne(point, sum));
  return next;
}

Value ReductionNest::accumulateOne(Point &inner, Value sum) {
  if (skippable &&
      llvm::any_of(e.getOpenGuards(skippable, inner), [&](const Expr &guard) {
        return isAtMost(guard, -1, e.getExtents());
      }))
    return sum;
  Scalar first = e.get(reduce.getYielded()[0], inner), earlier(e, sum);
  if (reduce.isDot())
    return mulAdd(first, e.get(reduce.getYielded()[1], inner), earlier);
  return combine(reduce.getCombiner(), earlier, first);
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
  ArrayRef<Expr> rest = reduce.getExtents().drop_front(taps.size());
  if (rest.empty()) {
    Points inner(points);
    for (Point &point : inner) {
      point.index.append(taps);
      point.assumed = assumed;
    }
    return accumulate(inner, sums);
  }
  auto unrolled = [&](const Expr &start, int64_t count, Values next) {
    for (int64_t step = 0; step < count; ++step)
      next = visit(taps, start + step, assumed, next);
    return next;
  };
  const Expr &extent = rest.front();
  if (extent.getConstant() && isAtMost(extent, options.unroll) &&
      isAtMost(product(rest), options.unroll))
    return unrolled(0, extent.getOffset(), sums);

  int64_t factor = rest.size() == 1 ? options.unroll : 1;
  Expr groups = floorDiv(extent, factor), done = groups * factor;
  Values next =
      e.loop(groups, sums, [&](const Expr &group, ValueRange carried) {
        if (rest.size() == 1 && options.onIteration) {
          Index start = taps;
          start.push_back(group * factor);
          options.onIteration(start);
        }
        return unrolled(group * factor, factor, carried);
      });
  return e.loop(extent - done, next, [&](const Expr &step, ValueRange carried) {
    return unrolled(done + step, 1, carried);
  });
}

void emitReductions(FormulaEmitter &e, nn::ReduceOp reduce,
                    MutableArrayRef<Point> points,
                    const ReductionOptions &options) {
  ReductionNest nest(e, reduce, points, options);
  Values initial;
  for (const Point &point : points)
    initial.push_back(e.splat(nest.getIdentity(), point));
  Values sums = nest.run({}, {}, initial);
  for (auto [point, sum] : llvm::zip_equal(points, sums))
    point.values[reduce] = sum;
}

int64_t countGathers(nn::ReduceOp reduce, unsigned loop) {
  return llvm::count_if(nn::collect<nn::LoadOp>(reduce), [&](nn::LoadOp load) {
    std::optional<Expr> stride = load.getIndices()[0].getStride(loop);
    return stride != 0 && stride != 1;
  });
}

/// Joins the lanes of `sums` by halves.
static Value joinLanes(FormulaEmitter &e, nn::Combiner combiner, Value sums) {
  for (int64_t half = cast<VectorType>(sums.getType()).getNumElements() / 2;
       half > 0; half /= 2) {
    auto part = [&](int64_t start) {
      return Scalar(e, vector::ShuffleOp::create(
                           e, sums, sums,
                           llvm::to_vector(llvm::seq(start, start + half))));
    };
    sums = combine(combiner, part(0), part(half));
  }
  return vector::ExtractOp::create(e, sums, 0);
}

/// Adds the values along the innermost loop at `start`, whose last index is 0,
/// to `sums`: several vectors, which hide the latency of the combiner.
static Values reduceRow(FormulaEmitter &e, ReductionNest &nest,
                        const Point &start, const Expr &length,
                        ValueRange sums) {
  int64_t lanes = cast<VectorType>(sums.front().getType()).getNumElements();
  int64_t stride = lanes * std::ssize(sums);
  auto at = [&](const Expr &column) {
    Point point = start;
    point.index.back() = column;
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
  next.front() =
      e.loop(ceilDiv(length - done, lanes), next.front(),
             [&](const Expr &vector, ValueRange carried) {
               Point point =
                   e.spreadUpTo(at(done + vector * lanes), lanes, length);
               Scalar earlier(e, carried.front()),
                   added(e, nest.accumulate(point, carried).front());
               return Values{point.mask
                                 ? select({e, point.mask}, added, earlier)
                                 : added};
             })
          .front();
  return next;
}

Value emitReduction(FormulaEmitter &e, nn::ReduceOp reduce, Point &point) {
  ArrayRef<Expr> extents = reduce.getExtents();
  int64_t lanes = e.cpu.getLanes(reduce.getType());
  if (point.lanes > 1 || extents.empty() ||
      isAtMost(extents.back(), lanes - 1)) {
    emitReductions(e, reduce, point);
    return point.values[reduce];
  }

  constexpr int64_t accumulators = FormulaEmitter::chains;
  ReductionOptions options;
  ReductionNest nest(e, reduce, point, options);
  Values initial(
      isAtMost(extents.back(), lanes * accumulators - 1) ? 1 : accumulators,
      e.splat(nest.getIdentity(), {.lanes = lanes}));
  ArrayRef<Expr> outer = extents.drop_back();
  Values sums =
      e.loop(product(outer), initial, [&](const Expr &row, ValueRange carried) {
        Point start = point;
        start.index.append(delinearize(row, outer, e.getExtents()));
        start.index.emplace_back();
        return reduceRow(e, nest, start, extents.back(), carried);
      });
  Scalar total(e, sums.front());
  for (Value sum : llvm::drop_begin(sums))
    total = combine(reduce.getCombiner(), total, {e, sum});
  return joinLanes(e, reduce.getCombiner(), total);
}

} // namespace lapidary::x86
