// A block takes some queries through all keys, a tile at a time, and no score
// reaches global memory. Each row weighs its keys against a score near its
// highest so far, and rescales its sums when that rises. A warp has whole rows,
// so only it sees them.

#include "codegen/LongSum.h"
#include "codegen_cuda/Schedules.h"
#include "codegen_cuda/WarpProduct.h"
#include "dialects/nn/Attention.h"

#include <numbers>

namespace lapidary::cuda {

using Values = Emitter::Values;

namespace {

/// An `attend` as two products: of `queries` and `keys`, and of the weights and
/// `values`.
struct AttentionForm {
  AttentionForm(exec::KernelOp kernel, const nn::Attention &parts);

  nn::ReduceOp attend, dot;
  Axis batches;
  Factor queries, keys, values;
};

struct TileShapes {
  TileShape queries, keys, values, weights;
};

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

AttentionForm::AttentionForm(exec::KernelOp kernel, const nn::Attention &parts)
    : attend(parts.attend), dot(parts.dot), batches(Axis::of(kernel)) {
  Axis positions = Axis::of(attend), depth = Axis::of(dot);
  Axis columns = batches.takeLast();
  Axis rows =
      batches.take([&](unsigned loop) { return parts.isQueryLoop(loop); });
  queries = {parts.query, rows, depth};
  keys = {parts.key, positions, depth};
  values = {parts.value, columns, positions};
}

/// Takes the most keys, and then the most queries, that fit in shared memory.
static TileShapes chooseTiles(exec::KernelOp kernel, AttentionForm &form) {
  constexpr int64_t mostQueries = 64, mostColumns = 128;
  auto inFragments = [&](const Expr &size, int64_t limit) {
    return static_cast<int64_t>(llvm::alignTo(
        std::clamp<int64_t>(kernel.getTypical(size), 1, limit), fragmentSide));
  };
  Type element = form.values.getElementType();
  Type weight =
      form.attend.getWeightType() == element ? element : form.attend.getType();
  assert(form.keys.depth.size().getConstant() &&
         isAtMost(form.keys.depth.size(), nn::deepestAttention));
  int64_t depth = inFragments(form.keys.depth.size(), nn::deepestAttention),
          columns = inFragments(form.values.rows.size(), mostColumns);
  int64_t queries = inFragments(form.queries.rows.size(), mostQueries),
          keys =
              inFragments(form.keys.rows.size(), isRounded(weight) ? 64 : 32);
  if (queries == mostQueries &&
      kernel.getTypical(form.batches.size() *
                        ceilDiv(form.queries.rows.size(), queries)) <
          multiprocessors)
    queries /= 2;
  while (true) {
    TileShapes shapes = {TileShape::of(form.queries, queries, depth),
                         TileShape::of(form.keys, keys, depth),
                         TileShape::of(form.values, columns, keys),
                         {weight, queries, keys}};
    if (shapes.queries.countBytes() + shapes.keys.countBytes() +
            shapes.values.countBytes() + shapes.weights.countBytes() <=
        sharedBytesLimit)
      return shapes;
    (keys >= queries ? keys : queries) -= fragmentSide;
    assert(keys > 0 && "the smallest tiles fit at any depth that is allowed");
  }
}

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

/// Turns `scores` into the weights of row `i`, whose reference score is kept at
/// `reference`. It rescales the row's `state`, and returns by what.
static Scalar weighRow(Emitter &e, int64_t i, MutableArrayRef<Value> scores,
                       Value reference, State &state) {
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
  Scalar scale = approximateExp(e, before - shift);
  Scalar total = scale * Scalar(e, state.totals[i]);
  for (Value &score : scores) {
    score = approximateExp(e, Scalar(e, score) - shift);
    total = total + Scalar(e, score);
  }
  state.totals[i] = total;
  for (Value &sum : state.getRow(i))
    sum = scale * Scalar(e, sum);
  return scale;
}

/// Divides each row's sums by its total weight.
static Values normalize(Emitter &e, AttentionForm &form, State state) {
  Values results;
  for (auto [i, part] : llvm::enumerate(state.totals)) {
    Scalar total = joinRow(e, nn::Combiner::Add, {e, part});
    Scalar inverse = 1 / total;
    Scalar hasNoKeys = e.evaluate(form.keys.rows.size()) == 0;
    Scalar isZero = form.attend.getNanAsZero() ? !(total > 0) : hasNoKeys;
    for (Value sum : state.getRow(static_cast<int64_t>(i)))
      results.push_back(
          select(isZero, total.like(0), inverse * Scalar(e, sum)));
  }
  return results;
}

bool scheduleAttention(Emitter &e) {
  nn::ReduceOp attend = nn::findReduction(e.kernel, nn::Combiner::Attend);
  if (!attend)
    return false;
  AttentionForm form(e.kernel, nn::Attention(attend));
  TileShapes shapes = chooseTiles(e.kernel, form);
  const Axis &rows = form.queries.rows, &positions = form.keys.rows,
             &columns = form.values.rows;
  int64_t height = shapes.queries.rows, length = shapes.keys.rows,
          width = shapes.values.rows;
  Index block = e.launch({form.batches.size(), ceilDiv(rows.size(), height),
                          ceilDiv(columns.size(), width)},
                         height / fragmentSide * warpSize);
  Point base =
      form.batches.place(e, {Index(e.kernel.getExtents().size())}, block[0]);
  Expr firstRow = block[1] * height, firstColumn = block[2] * width;
  Tile queries(e, shapes.queries), keys(e, shapes.keys),
      values(e, shapes.values), weights(e, shapes.weights);
  Type real = attend.getType();
  WarpProduct scoring(e, real, height, length, 1),
      summing(e, real, height, width, 1);
  Scalar lowest = Scalar::constant(e, real, -INFINITY);

  Values references, zeros(scoring.height, lowest.like(0));
  for (int64_t i : llvm::seq(scoring.height)) {
    references.push_back(e.allocateStack(real, 1));
    LLVM::StoreOp::create(e, lowest, references[i]);
  }
  zeros.append(summing.getZeros());
  Expr steps = ceilDiv(positions.size(), length);
  int64_t additions =
      std::max(scoring.width, summing.countAdditions(weights, values));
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
      scales.totals[i] = weighRow(e, i, scores, references[i], state);
      llvm::fill(scales.getRow(i), scales.totals[i]);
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
  summing.store(normalize(e, form, state), attend, base, rows, firstRow,
                columns, firstColumn);
  return true;
}

} // namespace lapidary::cuda
