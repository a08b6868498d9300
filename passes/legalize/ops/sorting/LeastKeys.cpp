// Finds the least keys of a long row without sorting it. A bound on them comes
// from bisecting the range of keys, and each step of that only counts, in
// vectors. The least key of each group gives a first bound, which spares most
// groups a second look.

#include "passes/legalize/ops/sorting/Ordering.h"

namespace lapidary {

constexpr int64_t groupSize = 32;

namespace {

/// Some items of each row, in their order there.
struct Items {
  Tensor keys, indices;
};

/// Keys within a routine, in so many whole groups.
struct Groups {
  Scalar count(Routine &r, function_ref<Scalar(Scalar)> counts) const;
  /// A bound within which at least `wanted` keys lie, as they do within `high`.
  /// It is the least such, unless at most `enough` lie within it.
  Scalar findBound(Routine &r, Scalar high, Scalar wanted, Scalar enough) const;

  function_ref<Scalar(const Expr &)> key;
  Expr groups;
};

} // namespace

Scalar Groups::count(Routine &r, function_ref<Scalar(Scalar)> counts) const {
  TensorBuilder &b = r.builder;
  Routine::Variable total = r.variable(b.scalar(0));
  r.loop(groups, [&](const Expr &group) {
    Scalar some = b.sum(Expr(groupSize), [&](const Index &k) {
      return counts(key(group * groupSize + k[0])).to(b.getI32Type());
    });
    total.set(*total + some.to(b.getI64Type()));
  });
  return *total;
}

Scalar Groups::findBound(Routine &r, Scalar high, Scalar wanted,
                         Scalar enough) const {
  Routine::Variable upper = r.variable(high),
                    lower = r.variable(getGreatestKey(high) ^ -1);
  r.loopWhile([&] { return *lower < *upper; },
              [&] {
                Scalar middle = (*lower & *upper) + ((*lower ^ *upper) >> 1);
                Scalar within = count(r, [&](Scalar x) { return x <= middle; });
                upper.set(select(within >= wanted, middle, *upper));
                lower.set(select(within < wanted, middle + 1,
                                 select(within <= enough, middle, *lower)));
              });
  return *upper;
}

/// The `count` least keys in each of so many equal `blocks` of each row. What
/// fills up the last block may be among them, but only after all real items.
static Items selectInBlocks(Node &n, Tensor keys, const Expr &blocks,
                            const Expr &count) {
  Expr rows = keys.dim(0),
       groups = n.dimension(ceilDiv(keys.dim(1), blocks * groupSize), 1);
  Expr length = groups * groupSize;
  Tensor all = fillUpKeys(n, keys, {blocks, groups, Expr(groupSize)});
  Tensor least = n.map({rows, blocks, groups}, [&](const Index &i) {
    return n.reduce(nn::Combiner::Min, Expr(groupSize),
                    [&](const Index &k) { return all(join({i, k})); });
  });
  Expr groupsOfLeast = ceilDiv(groups, groupSize);
  least = fillUpKeys(n, n.reshape(least, {rows * blocks, groups}),
                     groupsOfLeast * groupSize);

  Routine r(n);
  Type element = keys.getElementType(), i64 = n.getI64Type();
  Routine::Buffer chosenKeys = r.result({rows, blocks * count}, element),
                  chosenIndices = r.result({rows, blocks * count}, i64);
  Shape room = {rows, blocks, length + groupSize};
  Routine::Buffer candidateKeys = r.result(room, element),
                  candidateIndices = r.result(room, i64);
  r.run({rows, blocks}, [&](const Index &task) {
    auto leastOf = [&](const Expr &group) {
      return least({task[0] * blocks + task[1], group});
    };
    auto candidate = [&](const Expr &k) {
      return candidateKeys(join({task, k}));
    };
    Scalar wanted = n.scalar(count),
           greatest = getGreatestKey(Scalar::integer(n, element, 0));
    Scalar bound = Groups{leastOf, groupsOfLeast}.findBound(
        r, greatest, wanted, wanted + (wanted >> 2));

    // An item that is not taken is overwritten by the next, which spares a
    // branch.
    Routine::Variable found = r.variable(n.scalar(0));
    r.loop(groups, [&](const Expr &group) {
      r.when(leastOf(group) <= bound, [&] {
        r.loop(groupSize, [&](const Expr &k) {
          Scalar key = all(join({task, group, k}));
          Index to = join({task, n.index(*found)});
          candidateKeys.set(to, key);
          candidateIndices.set(
              to, n.scalar(task[1] * length + group * groupSize + k));
          found.set(*found + (key <= bound).to(i64));
        });
      });
    });
    Expr total = n.index(*found);
    r.loop(groupSize, [&](const Expr &k) {
      candidateKeys.set(join({task, total + k}), greatest);
    });

    Groups candidates{candidate, ceilDiv(total, groupSize)};
    Scalar last = candidates.findBound(r, bound, wanted, wanted);
    Routine::Variable ties = r.variable(
        wanted - candidates.count(r, [&](Scalar x) { return x < last; }));
    Routine::Variable from = r.variable(n.scalar(0)),
                      taken = r.variable(n.scalar(0));
    r.loopWhile([&] { return *taken < wanted; },
                [&] {
                  Index to = {task[0], task[1] * count + n.index(*taken)};
                  Scalar key = candidate(n.index(*from));
                  Scalar isTie = (key == last) & (*ties > 0);
                  chosenKeys.set(to, key);
                  chosenIndices.set(
                      to, candidateIndices(join({task, n.index(*from)})));
                  taken.set(*taken + ((key < last) | isTie).to(i64));
                  ties.set(*ties - isTie.to(i64));
                  from.set(*from + 1);
                });
  });
  return {chosenKeys.finished(), chosenIndices.finished()};
}

/// The elements of each row of `x` at the first `count` of its `positions`.
static Tensor pick(Node &n, Tensor x, Tensor positions, const Expr &count) {
  return n.view(x, {x.dim(0), count}, [&](const Index &i) {
    return Index{i[0], n.index(positions(i))};
  });
}

Tensor findLeast(Node &n, Tensor keys, const Expr &count) {
  auto sort = [&](Tensor rows) {
    return sortRows(n, n.reshape(rows, join({rows.shape(), Expr(1)})));
  };
  Expr length = keys.dim(1);
  if (isAtMost(length, longestCountedRun) || isAtMost(length, 2 * count))
    return n.map({keys.dim(0), count}, sort(keys));

  // A long row is shared among tasks, each of which has far more than it keeps.
  constexpr int64_t shortestBlock = 16384, leastExcess = 128;
  Expr blocks = n.dimension(
      max(floorDiv(length, max(count * leastExcess, shortestBlock)), 1), 1);
  Items items = selectInBlocks(n, keys, blocks, count);
  if (blocks != 1) {
    Items best = selectInBlocks(n, items.keys, 1, count);
    items = {best.keys, pick(n, items.indices, best.indices, count)};
  }
  return pick(n, items.indices, sort(items.keys), count);
}

} // namespace lapidary
