#include "passes/legalize/ops/sorting/Ordering.h"

#include "passes/legalize/flow/Loop.h"
#include "passes/legalize/ops/Doubling.h"
#include "passes/legalize/ops/sorting/Heap.h"

namespace lapidary {

Scalar getSortKey(Scalar x) {
  if (!x.isFloat())
    return x;
  Type word = x.getBuilder().getIntegerType(x.getWidth());
  Scalar magnitude = abs(x).bitsAs(word).to(word);
  return select(isNan(x), magnitude.like(llvm::maxIntN(x.getWidth())),
                select(x < 0, -magnitude, magnitude));
}

Scalar findPartitionPoint(Routine &r, Scalar begin, Scalar end,
                          function_ref<Scalar(Scalar)> isBefore) {
  Routine::Variable low = r.variable(begin), high = r.variable(end);
  r.loopWhile([&] { return *low < *high; },
              [&] {
                Scalar middle = (*low + *high) >> 1, before = isBefore(middle);
                low.set(select(before, middle + 1, *low));
                high.set(select(before, *high, middle));
              });
  return *low;
}

namespace {

/// A merge sort that keeps only the first `limit` items of each sorted run.
///
/// A task sorts one block with a heap, and then each pass merges the runs in
/// pairs. Every block has `share` places in the tensor of indices, and a run
/// lies at the start of the places of its blocks. A task fills in one block's
/// places, so that a pass is as parallel when the runs are few.
class MergeSort {
public:
  MergeSort(Node &n, Tensor keys, const Expr &limit)
      : n(n), keys(keys), length(keys.dim(1)), limit(limit),
        blocks(ceilDiv(length, blockSize)), share(min(limit, blockSize)) {}

  Tensor sort();

private:
  static constexpr int64_t blockSize = 1024;

  /// Where a sorted run starts in its row, and its length.
  struct Run {
    Scalar start, length;
  };

  Scalar precedes(Routine &r, const Expr &row, Scalar a, Scalar b) const;
  Tensor sortBlocks();
  Tensor mergeRuns(Tensor runs, const Expr &pass);
  /// Gives `emit` the items from `begin` to `end` of the merger of two runs.
  void merge(Routine &r, Tensor runs, const Expr &row, Run a, Run b,
             Scalar begin, Scalar end,
             function_ref<void(const Expr &, Scalar)> emit);

  Node &n;
  Tensor keys;
  Expr length, limit, blocks, share;
};

} // namespace

Scalar MergeSort::precedes(Routine &r, const Expr &row, Scalar a,
                           Scalar b) const {
  auto key = [&](Scalar item, const Expr &word) {
    return keys({row, n.index(item), word});
  };
  Expr deciding = 0;
  if (keys.dim(2) != 1) {
    Routine::Variable word = r.variable(n.scalar(0));
    r.loopWhile(
        [&] {
          Expr at = n.index(*word);
          return (key(a, at) == key(b, at)) &
                 (*word < n.scalar(keys.dim(2) - 1));
        },
        [&] { word.set(*word + 1); });
    deciding = n.index(*word);
  }
  Scalar ofA = key(a, deciding), ofB = key(b, deciding);
  return (ofA < ofB) | ((ofA == ofB) & (a < b));
}

Tensor MergeSort::sortBlocks() {
  Routine r(n);
  Routine::Buffer runs =
      r.result({keys.dim(0), blocks * share}, n.getI64Type());
  r.run({keys.dim(0), blocks}, [&](const Index &task) {
    auto follows = [&](Scalar a, Scalar b) {
      return precedes(r, task[0], b, a);
    };
    // It holds the first items so far, with the last of them on top.
    Heap heap(r, runs, {task[0], task[1] * share}, follows);
    Expr begin = task[1] * blockSize, end = min(begin + blockSize, length);
    Expr kept = min(share, end - begin);
    Scalar size = n.scalar(kept);
    r.loop(kept,
           [&](const Expr &k) { heap.put(n.scalar(k), n.scalar(begin + k)); });
    heap.build(size);
    r.loop(begin + kept, end, [&](const Expr &k) {
      r.when(follows(heap.top(), n.scalar(k)),
             [&] { heap.replaceTop(n.scalar(k), size); });
    });
    r.loop(kept, [&](const Expr &k) {
      Scalar left = size - n.scalar(k);
      heap.put(left - 1, heap.pop(left));
    });
  });
  return runs.finished();
}

void MergeSort::merge(Routine &r, Tensor runs, const Expr &row, Run a, Run b,
                      Scalar begin, Scalar end,
                      function_ref<void(const Expr &, Scalar)> emit) {
  auto item = [&](Scalar place) { return runs({row, n.index(place)}); };
  // How many of the items so far come from `a`.
  Routine::Variable taken = r.variable(findPartitionPoint(
      r, max(begin - b.length, 0), min(begin, a.length), [&](Scalar i) {
        return precedes(r, row, item(a.start + i),
                        item(b.start + begin - 1 - i));
      }));
  r.loop(n.index(begin), n.index(end), [&](const Expr &k) {
    // A run that is used up stands in for the other.
    Scalar i = *taken, j = n.scalar(k) - i;
    Scalar nextOfA = item(select(i < a.length, a.start + i, b.start + j));
    Scalar nextOfB = item(select(j < b.length, b.start + j, a.start + i));
    Scalar takesA = (i < a.length) & !precedes(r, row, nextOfB, nextOfA);
    emit(k, select(takesA, nextOfA, nextOfB));
    taken.set(i + takesA.to(n.getI64Type()));
  });
}

Tensor MergeSort::mergeRuns(Tensor runs, const Expr &pass) {
  Routine r(n);
  Routine::Buffer merged = r.result(runs.shape(), n.getI64Type());
  r.run({keys.dim(0), blocks}, [&](const Index &task) {
    Scalar blocksInRun = 1 << n.scalar(pass), places = n.scalar(share);
    auto runAt = [&](Scalar block) {
      Scalar items = max(n.scalar(length) - block * blockSize, 0);
      return Run{block * places,
                 min(items, min(blocksInRun * blockSize, n.scalar(limit)))};
    };
    Scalar block = n.scalar(task[1]), first = block & -(blocksInRun * 2);
    Run a = runAt(first), b = runAt(first + blocksInRun);
    Scalar begin = (block - first) * places;
    Scalar end = min(begin + places, min(a.length + b.length, n.scalar(limit)));
    r.when(begin < end, [&] {
      merge(r, runs, task[0], a, b, begin, end,
            [&](const Expr &k, Scalar item) {
              merged.set({task[0], n.index(a.start) + k}, item);
            });
    });
  });
  return merged.finished();
}

Tensor MergeSort::sort() {
  Tensor runs = sortBlocks();
  if (isAtMost(blocks, 1))
    return runs;
  return repeat(n, Doubling(n, blocks).steps, runs,
                [&](const Expr &pass, ArrayRef<Tensor> carried) {
                  return Results{mergeRuns(carried[0], pass)};
                })
      .front();
}

Tensor sortIndices(Node &n, Tensor keys, const Expr &count) {
  // A heap needs a top, even if none of it is wanted.
  return n.map({keys.dim(0), count}, MergeSort(n, keys, max(count, 1)).sort());
}

Tensor sortIndices(Node &n, Tensor keys) {
  Expr count = keys.dim(0);
  return n.reshape(sortIndices(n, n.reshape(keys, {1, count, 1}), count),
                   {count});
}

} // namespace lapidary
