// A team of threads runs each reduction: every member takes some of its terms,
// and they join their sums by shuffles, and across warps in shared memory. The
// order is fixed, so each run gives the same bits.

#include "codegen/LongSum.h"
#include "codegen_cuda/Schedules.h"
#include "dialects/nn/Formula.h"

#include "llvm/ADT/bit.h"

namespace lapidary::cuda {
namespace {

/// The threads that work on one task.
class Team {
public:
  /// Launches a team for each of `tasks`. Either its members are neighbours, or
  /// those of neighbouring tasks are: whichever then read adjacent elements.
  Team(Emitter &e, const Expr &tasks, int64_t size, bool membersAreNeighbours);

  /// Gives `point` the result of `reduce`, in every member.
  void run(nn::ReduceOp reduce, Point &point);

  int64_t size;
  Expr member;
  /// Teams past the end repeat the last task, since all of a block must meet at
  /// its barriers. For them `isReal` is negative, and they must not store.
  Expr task, isReal;

private:
  Value join(nn::Combiner combiner, Value sums, const Point &point);

  Emitter &e;
  /// From one member to the next, in threads.
  int64_t stride;
};

} // namespace

/// About how many threads keep a large GPU busy.
constexpr int64_t busyThreads = multiprocessors * 512;

Team::Team(Emitter &e, const Expr &tasks, int64_t size,
           bool membersAreNeighbours)
    : size(size), e(e) {
  int64_t threads = std::max(size, usualThreads), teams = threads / size;
  stride = membersAreNeighbours ? 1 : teams;
  Expr block = e.launch(ceilDiv(tasks, teams), threads)[0];
  Index seat = e.split(e.thread, {teams / stride, size, stride});
  member = seat[1];
  Expr wanted = block * teams + seat[0] + seat[2];
  isReal = tasks - 1 - wanted;
  task = e.bind(e.evaluate(min(wanted, tasks - 1, e.getExtents())), tasks);
}

Value Team::join(nn::Combiner combiner, Value sums, const Point &point) {
  int64_t span = size * stride;
  Scalar total(e, e.forEachLane(point, [&](int64_t lane) {
    Scalar sum(e, e.getLane(sums, lane));
    for (int64_t mask = stride; mask < std::min(span, warpSize); mask *= 2)
      sum = combine(combiner, sum, e.exchange(sum, mask));
    return sum;
  }));
  int64_t step = std::max(stride, warpSize);
  if (span <= step)
    return total;

  Type type = total.getType();
  Array parts = e.allocateShared(getMemoryType(type), e.threads * point.lanes);
  e.write(parts, e.thread * point.lanes, e.codec.encode(total, type));
  e.barrier();
  Index seat = e.split(e.thread, {e.threads / span, span / step, step});
  for (int64_t i : llvm::seq(span / step)) {
    Expr owner = seat[0] * span + i * step + mod(seat[2], stride);
    Scalar part = e.codec.decode(
        {e, e.read(parts, owner * point.lanes, point.lanes)}, type);
    total = i == 0 ? part : combine(combiner, total, part);
  }
  e.barrier();
  e.releaseShared();
  return total;
}

/// How many terms of `reduce` a thread can load at once.
static int64_t countLanesInside(Emitter &e, nn::ReduceOp reduce) {
  Axis axis = Axis::of(reduce);
  return axis.loops.empty() || countGathers(reduce, axis.loops.back()) > 0
             ? 1
             : axis.getLanes(e.getLaneLimit(reduce));
}

void Team::run(nn::ReduceOp reduce, Point &point) {
  if (size == 1) {
    e.get(reduce, point);
    return;
  }
  e.getCaptured(reduce, point);
  Axis axis = Axis::of(reduce);
  int64_t lanes =
      stride == 1 && point.lanes == 1 ? countLanesInside(e, reduce) : 1;
  Value sums =
      e.splat(e.getIdentity(reduce), {.lanes = std::max(lanes, point.lanes)});
  Expr vectors = axis.countVectors(lanes);
  LongSum share(e, reduce.getCombiner(), sums, ceilDiv(vectors, size));
  auto addRun = [&](const Expr &begin, const Expr &count, ValueRange start) {
    return e.deal(count, size, member, start,
                  [&](const Expr &i, ValueRange carried) -> Emitter::Values {
                    Point inner = axis.place(e, point, begin + i, lanes);
                    return {e.accumulate(reduce, inner, carried[0])};
                  });
  };
  sums = share.finish(share.cut(vectors, size, 1, sums, addRun)).front();
  if (lanes > 1)
    sums = e.joinLanes(reduce.getCombiner(), sums);
  point.values[reduce] = join(reduce.getCombiner(), sums, point);
}

/// A team for each of `tasks` that shares `work`. It is as large as that
/// allows, but where the GPU is full a short task gets as few as `fewest`.
static int64_t chooseTeamSize(exec::KernelOp kernel, const Expr &tasks,
                              const Expr &work, int64_t fewest, int64_t most) {
  constexpr int64_t longestShare = 16;
  // Idle threads cost less than a long row with too few.
  int64_t size = work.getConstant()
                     ? static_cast<int64_t>(llvm::bit_ceil<uint64_t>(
                           std::clamp<int64_t>(work.getOffset(), 1, most)))
                     : std::min(most, usualThreads);
  while (size > fewest && kernel.getTypical(tasks) > busyThreads / size &&
         kernel.getTypical(work) <= size / 2 * longestShare)
    size /= 2;
  return size;
}

constexpr int64_t largestTeam = 512;

/// Softmax and norms: a team reduces a row, and then writes it.
static void scheduleRows(Emitter &e, nn::ReduceOp longest) {
  Axis rows = Axis::of(e.kernel);
  Axis columns = rows.takeLast();
  int64_t lanes = columns.getLanes(e.getLaneLimit(e.kernel));
  Expr vectors = columns.countVectors(lanes);

  // A row that is longer than the reduction is cut into pieces that repeat it.
  Expr pieceLength = max(product(longest.getExtents()), 4 * usualThreads);
  bool hasPieces = !isAtMost(vectors, pieceLength);
  Expr pieces = hasPieces ? ceilDiv(vectors, pieceLength) : 1;
  Expr work = max(Axis::of(longest).countVectors(countLanesInside(e, longest)),
                  min(vectors, pieceLength));
  Expr tasks = rows.size() * pieces;
  Team team(e, tasks,
            chooseTeamSize(e.kernel, tasks, work, warpSize, largestTeam),
            /*membersAreNeighbours=*/true);

  Index task = e.split(team.task, {rows.size(), pieces});
  Point row = columns.place(e, rows.place(e, {}, task[0]), 0);
  for (Value value : findRowValues(e.kernel)) {
    if (auto reduce = value.getDefiningOp<nn::ReduceOp>())
      team.run(reduce, row);
    e.get(value, row);
  }
  Expr first = task[1] * pieceLength;
  e.when(team.isReal, [&] {
    e.deal(hasPieces ? min(vectors - first, pieceLength) : vectors, team.size,
           team.member, [&](const Expr &i) {
             Point point = columns.place(e, row, first + i, lanes);
             e.store(point);
           });
  });
}

/// Whether neighbouring results of `reduce` read neighbouring elements, rather
/// than its neighbouring terms.
static bool readsAlongResults(nn::ReduceOp reduce, const Axis &results) {
  Axis terms = Axis::of(reduce);
  if (terms.loops.empty())
    return true;
  return llvm::any_of(nn::collect<nn::LoadOp>(reduce),
                      [&](nn::LoadOp load) {
                        return results.isDenseIn(load.getIndices()[0]);
                      }) &&
         countGathers(reduce, results.loops.back()) <=
             countGathers(reduce, terms.loops.back());
}

/// Pooling, sums and matrix-vector products: a team for each result.
static void scheduleResults(Emitter &e, nn::ReduceOp longest) {
  // A thread does at least this many terms, or it would mostly join sums.
  constexpr int64_t fewestTerms = 8;
  Axis results = Axis::of(e.kernel), terms = Axis::of(longest);
  bool isDense = readsAlongResults(longest, results);
  bool alongResults = isDense || isAtMost(terms.size(), 2 * fewestTerms);
  int64_t lanes = 1, size = 1;
  if (alongResults) {
    // The eight teams in a warp should read a sector of 32 bytes at the least.
    // Wider vectors are for when they leave threads enough.
    int64_t limit = e.getLaneLimit(e.kernel);
    if (isDense)
      lanes =
          results.getLanes(e.kernel.getTypical(results.size()) >= busyThreads
                               ? limit
                               : std::max<int64_t>(limit / 4, 1));
    size = chooseTeamSize(e.kernel, results.countVectors(lanes),
                          floorDiv(terms.size(), fewestTerms), 1, warpSize);
  } else {
    size = chooseTeamSize(e.kernel, results.size(),
                          terms.countVectors(countLanesInside(e, longest)),
                          warpSize, largestTeam);
  }

  Team team(e, results.countVectors(lanes), size, !alongResults);
  Point point = results.place(e, {}, team.task, lanes);
  for (auto reduce : e.kernel.getOps<nn::ReduceOp>())
    team.run(reduce, point);
  e.when({team.isReal, -team.member}, [&] { e.store(point); });
}

bool scheduleReductions(Emitter &e) {
  auto reductions = llvm::to_vector(e.kernel.getOps<nn::ReduceOp>());
  if (reductions.empty())
    return false;
  nn::ReduceOp longest =
      *std::ranges::max_element(reductions, {}, [&](nn::ReduceOp reduce) {
        return e.kernel.getTypical(product(reduce.getExtents()));
      });
  size_t loops = e.kernel.getExtents().size();
  if (loops > 0 && !nn::getLoopsUsed(longest).test(loops - 1))
    scheduleRows(e, longest);
  else
    scheduleResults(e, longest);
  return true;
}

} // namespace lapidary::cuda
