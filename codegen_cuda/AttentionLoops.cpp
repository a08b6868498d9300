// A block takes some queries through all keys, a tile at a time, and no score
// reaches global memory. Each row weighs its keys against a score near its
// highest so far, and rescales its sums when that rises. A warp has whole rows,
// so only it sees them.

#include "codegen/LongSum.h"
#include "codegen_cuda/Loops.h"
#include "codegen_cuda/WarpProduct.h"
#include "dialects/nn/Attention.h"

#include <numbers>

namespace lapidary::cuda {

using Values = Emitter::Values;

namespace {

/// What a thread sums over the keys: its own part of the total weight of each
/// of its rows, and then the rows' weighted values.
struct State {
  State(ValueRange all, int64_t rows)
      : totals(all.take_front(rows)), sums(all.drop_front(rows)) {}
  Values flatten() const {
    return llvm::to_vector(llvm::concat<const Value>(totals, sums));
  }
  MutableArrayRef<Value> getRow(int64_t i) {
    size_t width = sums.size() / totals.size();
    return MutableArrayRef(sums).slice(i * width, width);
  }

  Values totals, sums;
};

} // namespace

/// For `x` up to 1. Its error is far below that of a sum of such weights.
static Scalar approximateExp(Emitter &e, Scalar x) {
  return x.with(LLVM::CallIntrinsicOp::create(
                    e, x.getType(), e.getStringAttr("llvm.nvvm.ex2.approx.f"),
                    (x * std::numbers::log2e).getValue())
                    .getResult(0));
}

/// Joins `value` over the four threads that share a row.
static Scalar joinRow(Emitter &e, nn::Combiner combiner, Scalar value) {
  for (int64_t mask : {1, 2})
    value = combine(combiner, value, e.exchange(value, mask));
  return value;
}

/// Turns `scores` into the weights of row `i`, times `damping`. Its reference
/// score is kept at `reference`. It rescales the row's `state`, and returns by
/// what.
static Scalar weighRow(Emitter &e, int64_t i, MutableArrayRef<Value> scores,
                       Value reference, Scalar damping, State &state) {
  Scalar before(e,
                LLVM::LoadOp::create(e, scores.front().getType(), reference));
  Scalar highest = before;
  // A NaN score is passed over here. Its weight makes the total NaN.
  for (Value score : scores)
    highest = highest.apply<LLVM::MaxNumOp>({e, score});
  highest = joinRow(e, nn::Combiner::Max, highest);
  // Each rescaling rounds. So the reference moves only by much, which shrinks
  // the earlier errors too.
  Scalar after = select(highest - before > 1, highest, before);
  LLVM::StoreOp::create(e, after, reference);
  // While every key is masked, every weight is 0.
  Scalar shift = select(after == -INFINITY, after.like(0), after);
  Scalar scale = select(before == INFINITY, before.like(1),
                        approximateExp(e, before - shift));
  Scalar total = scale * Scalar(e, state.totals[i]);
  for (Value &score : scores) {
    score = approximateExp(e, Scalar(e, score) - shift) * damping;
    total = total + Scalar(e, score);
  }
  state.totals[i] = total;
  for (Value &sum : state.getRow(i))
    sum = scale * Scalar(e, sum);
  return scale;
}

/// Divides each row's sums by its total weight.
static Values normalize(Emitter &e, const AttentionForm &form, State state) {
  Values results;
  for (auto [i, part] : llvm::enumerate(state.totals)) {
    Scalar total = joinRow(e, nn::Combiner::Add, {e, part});
    Scalar inverse = nn::Attention(form.attend)
                         .getInverse(total, e.evaluate(form.keys.rows.size()));
    for (Value sum : state.getRow(static_cast<int64_t>(i)))
      results.push_back(inverse * Scalar(e, sum));
  }
  return results;
}

bool emitAttention(Emitter &e, exec::StageOp first, exec::StageOp stage,
                   exec::StageOp finish) {
  std::optional<AttentionForm> found = AttentionForm::match(e.kernel);
  if (!found)
    return false;
  const AttentionForm &form = *found;
  nn::ReduceOp attend = form.attend;
  const Axis &rows = form.queries.rows, &positions = form.keys.rows,
             &columns = form.values.rows;
  Expr batches = form.batches.size(), depth = form.keys.depth.size();
  if (!first.hasLoops({batches, rows.size(), positions.size(), depth}) ||
      !stage.hasLoops({batches, rows.size(), columns.size(), positions.size()}))
    return false;
  int64_t height = stage.getBlock()[1].getOffset(), length = stage.getTile()[3],
          width = stage.getBlock()[2].getOffset();
  AttentionTiles shapes(form, height, length, first.getTile()[3], width);
  Type real = attend.getType();
  auto has = [](exec::StageOp user, StringRef role, const TileShape &shape) {
    return shape.countSlots(user.findScratch(role)) == 1;
  };
  if (!has(first, "queries", shapes.queries) ||
      !has(first, "keys", shapes.keys) ||
      !has(stage, "values", shapes.values) ||
      !has(stage, "weights", shapes.weights) ||
      !isAtMost(depth, shapes.keys.depth) || first.getTile()[2] != length ||
      stage.getTile()[2] != width ||
      !WarpProduct::suits(e, first, shapes.queries, shapes.keys) ||
      !WarpProduct::suits(e, stage, shapes.weights, shapes.values) ||
      !WarpProduct::suitsFinish(finish, stage, real, columns))
    return false;

  Index block = e.launch(
      {batches, ceilDiv(rows.size(), height), ceilDiv(columns.size(), width)});
  Point base =
      form.batches.place(e, {Index(e.kernel.getExtents().size())}, block[0]);
  Expr firstRow = block[1] * height, firstColumn = block[2] * width;
  Tile queries(e, shapes.queries, first.findScratch("queries")),
      keys(e, shapes.keys, first.findScratch("keys")),
      values(e, shapes.values, stage.findScratch("values")),
      weights(e, shapes.weights, stage.findScratch("weights"));
  WarpProduct scoring(e, first, real), summing(e, stage, real);
  Scalar lowest = Scalar::constant(e, real, -INFINITY);
  // Values in float16 cannot overflow their sums, but weights could underflow.
  Scalar damping =
      weights.element.isF16()
          ? lowest.like(1)
          : nn::Attention::getDamping(e.evaluate(positions.size()), /*bits=*/2);

  Values references, zeros(scoring.height, lowest.like(0));
  for (int64_t i : llvm::seq(scoring.height)) {
    references.push_back(e.allocateStack(real, 1));
    LLVM::StoreOp::create(e, lowest, references[i]);
  }
  zeros.append(summing.getZeros());
  Expr steps = ceilDiv(positions.size(), length);
  int64_t additions = std::max(scoring.width, summing.countAdditions());
  LongSum total(e, nn::Combiner::Attend, zeros, steps * additions);

  auto attendTo = [&](const Expr &step, ValueRange carried) {
    Expr firstKey = step * length;
    TileCopy keyCopy(e, form.keys, base, firstKey, 0, keys);
    e.closeCopies();
    TileCopy valueCopy(e, form.values, base, firstColumn, firstKey, values);
    e.closeCopies();
    // The values arrive while the keys are scored.
    keyCopy.complete();
    e.awaitCopies(1);

    Values products = scoring.multiply(queries, keys, scoring.getZeros());
    State state(carried, scoring.height), scales = state;
    for (int64_t i : llvm::seq(scoring.height)) {
      Point row = rows.placeWithin(e, base, firstRow + scoring.getRow(i));
      Values scores;
      for (int64_t j : llvm::seq(scoring.width)) {
        Expr key = firstKey + scoring.getColumn(j);
        Point point = positions.placeWithin(e, row, key);
        point.values[form.dot] = products[i * scoring.width + j];
        Scalar score = e.get(attend.getYielded()[0], point);
        scores.push_back(
            select(e.holds(positions.size() - 1 - key), score, lowest));
      }
      scales.totals[i] = weighRow(e, i, scores, references[i], damping, state);
      llvm::fill(scales.getRow(i), scales.totals[i]);
      if (attend.getNanAsZero())
        for (Value &weight : scores)
          weight = select(isNan({e, weight}), lowest.like(0), {e, weight});
      for (int64_t j = 0; j < scoring.width; j += 2) {
        Value pair = e.forEachLane(
            {.lanes = 2}, [&](int64_t lane) { return scores[j + lane]; });
        e.write(weights.array,
                weights.locate(scoring.getRow(i), scoring.getColumn(j)),
                e.codec.encode({e, pair}, weights.element));
      }
    }
    total.scale(scales.flatten());
    valueCopy.complete();
    e.awaitCopies(0);
    state.sums = summing.multiply(weights, values, state.sums);
    e.barrier();
    return state.flatten();
  };

  TileCopy(e, form.queries, base, firstRow, 0, queries).complete();
  e.closeCopies();
  State state(total.finish(total.loop(steps, additions, zeros, attendTo)),
              scoring.height);
  summing.store(finish, normalize(e, form, state), attend, base, rows, firstRow,
                columns, firstColumn);
  return true;
}

} // namespace lapidary::cuda
