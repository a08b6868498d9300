#include "passes/legalize/flow/Loop.h"
#include "passes/legalize/ops/Doubling.h"
#include "passes/legalize/ops/sorting/Ordering.h"

namespace lapidary {
namespace {

/// Sorts short runs, and then merges them in pairs, pass after pass. A task
/// fills in a fixed share of the result, so that a pass is as parallel when the
/// runs are few.
///
/// A pass carries the items' indices, and keys of one word beside those. Each
/// row has a place to spare, which a run that is used up may read.
class MergeSort {
public:
  MergeSort(Node &n, Tensor keys);
  Tensor sort();

private:
  /// Where a run starts and ends in its row.
  struct Run {
    Scalar begin, end;
  };

  /// Each item's place in its run is the count of those that go before it.
  Results sortRuns();
  /// Whether the item at `a` of the `runs` has a greater key than that at `b`.
  Scalar isGreater(Routine &r, ArrayRef<Tensor> runs, const Expr &row, Scalar a,
                   Scalar b) const;
  /// Tells `move` from where each place of `wanted` gets its item, in the
  /// merger of `a` and of `b`, which follows it.
  void merge(Routine &r, ArrayRef<Tensor> runs, const Expr &row, Run a, Run b,
             Run wanted, function_ref<void(const Expr &, const Expr &)> move);
  Results mergeRuns(ArrayRef<Tensor> runs, const Expr &pass);

  Node &n;
  Tensor keys;
  Expr rows, length;
  bool hasOneWord;
  int64_t runLength = 1;
};

} // namespace

MergeSort::MergeSort(Node &n, Tensor keys)
    : n(n), keys(keys), rows(keys.dim(0)), length(keys.dim(1)),
      hasOneWord(keys.dim(2) == 1) {
  constexpr int64_t shortestRun = 8;
  if (hasOneWord)
    runLength = length.getConstant() && isAtMost(length, longestCountedRun)
                    ? llvm::alignTo(std::max<int64_t>(length.getOffset(), 1),
                                    shortestRun)
                    : longestCountedRun / 2;
}

Results MergeSort::sortRuns() {
  if (!hasOneWord)
    return {n.map({rows, length + 1}, [&](const Index &i) {
      return n.scalar(min(i[1], max(length - 1, 0)));
    })};
  Shape runs = {rows, ceilDiv(length, runLength)};
  Tensor filled = fillUpKeys(n, n.reshape(keys, {rows, length}),
                             {runs[1], Expr(runLength)});
  Type i32 = n.getI32Type();
  Tensor ranks = n.map(filled.shape(), [&](const Index &i) {
    Scalar own = filled(i), place = n.scalar(i[2]).to(i32);
    return n.sum(Expr(runLength), [&](const Index &k) {
      Scalar other = filled({i[0], i[1], k[0]});
      return ((other < own) |
              ((other == own) & (n.scalar(k[0]).to(i32) < place)))
          .to(i32);
    });
  });
  Routine r(n);
  Shape shape = {rows, runs[1] * runLength + 1};
  SmallVector<Routine::Buffer> sorted = {r.result(shape, n.getI64Type())};
  if (!isAtMost(runs[1], 1))
    sorted.push_back(r.result(shape, keys.getElementType()));
  r.run(runs, [&](const Index &run) {
    r.loop(runLength, [&](const Expr &k) {
      Index from = join({run, k});
      Index to = {run[0], run[1] * runLength + n.index(ranks(from))};
      sorted[0].set(to, n.scalar(run[1] * runLength + k));
      if (sorted.size() > 1)
        sorted[1].set(to, filled(from));
    });
  });
  return llvm::map_to_vector<1>(sorted,
                                std::mem_fn(&Routine::Buffer::finished));
}

Scalar MergeSort::isGreater(Routine &r, ArrayRef<Tensor> runs, const Expr &row,
                            Scalar a, Scalar b) const {
  if (hasOneWord)
    return runs[1]({row, n.index(a)}) > runs[1]({row, n.index(b)});
  auto key = [&](Scalar place, Scalar word) {
    Expr last = max(length - 1, 0);
    return keys({row, n.index(runs[0]({row, min(n.index(place), last)})),
                 n.index(word)});
  };
  Routine::Variable word = r.variable(n.scalar(0));
  r.loopWhile(
      [&] {
        return (key(a, *word) == key(b, *word)) &
               (*word < n.scalar(keys.dim(2) - 1));
      },
      [&] { word.set(*word + 1); });
  return key(a, *word) > key(b, *word);
}

void MergeSort::merge(Routine &r, ArrayRef<Tensor> runs, const Expr &row, Run a,
                      Run b, Run wanted,
                      function_ref<void(const Expr &, const Expr &)> move) {
  // Each step waits for the one before it, so two halves go side by side.
  Scalar steps = (wanted.end - wanted.begin + 1) >> 1;
  struct Half {
    Scalar first;
    Routine::Variable nextOfA;
  };
  auto start = [&](Scalar first) {
    // The next places of the two runs add up to this.
    Scalar sum = first + b.begin;
    return Half{first, r.variable(findPartitionPoint(
                           r, max(sum - b.end, a.begin), min(first, a.end),
                           [&](Scalar i) {
                             return !isGreater(r, runs, row, i, sum - 1 - i);
                           }))};
  };
  std::array halves = {start(wanted.begin), start(wanted.end - steps)};
  r.loop(n.index(steps), [&](const Expr &step) {
    for (const auto &[first, nextOfA] : halves) {
      Scalar to = first + n.scalar(step), i = *nextOfA, j = to + b.begin - i;
      // This is arithmetic, since a branch would be mispredicted half the time.
      Scalar takesB =
          ((i >= a.end) | ((j < b.end) & isGreater(r, runs, row, i, j)))
              .to(n.getI64Type());
      move(n.index(to), n.index(i + (j - i) * takesB));
      nextOfA.set(i + 1 - takesB);
    }
  });
}

Results MergeSort::mergeRuns(ArrayRef<Tensor> runs, const Expr &pass) {
  constexpr int64_t share = 512;
  Routine r(n);
  auto merged = llvm::map_to_vector(runs, [&](Tensor part) {
    return r.result(part.shape(), part.getElementType());
  });
  r.run({rows, ceilDiv(length, share)}, [&](const Index &task) {
    Scalar size = n.scalar(runLength) << n.scalar(pass);
    Scalar end = n.scalar(min((task[1] + 1) * share, length));
    Routine::Variable begin = r.variable(n.scalar(task[1] * share));
    auto move = [&](const Expr &to, const Expr &from) {
      for (auto [result, part] : llvm::zip_equal(merged, runs))
        result.set({task[0], to}, part({task[0], from}));
    };
    r.loopWhile([&] { return *begin < end; },
                [&] {
                  Scalar first = *begin & -(size * 2);
                  Scalar middle = min(first + size, n.scalar(length)),
                         last = min(middle + size, n.scalar(length));
                  merge(r, runs, task[0], {first, middle}, {middle, last},
                        {*begin, min(last, end)}, move);
                  begin.set(last);
                });
  });
  return llvm::map_to_vector<1>(merged,
                                std::mem_fn(&Routine::Buffer::finished));
}

Tensor MergeSort::sort() {
  Results runs = sortRuns();
  Expr count = ceilDiv(length, runLength);
  if (!isAtMost(count, 1))
    runs = repeat(n, Doubling(n, count).steps, runs,
                  [&](const Expr &pass, ArrayRef<Tensor> carried) {
                    return mergeRuns(carried, pass);
                  });
  return n.map({rows, length}, runs.front());
}

Tensor sortRows(Node &n, Tensor keys) { return MergeSort(n, keys).sort(); }

Tensor sortIndices(Node &n, Tensor keys) {
  Expr count = keys.dim(0);
  return n.reshape(sortRows(n, n.reshape(keys, {1, count, 1})), {count});
}

} // namespace lapidary
