#include "passes/legalize/ops/Axes.h"

#include "dialects/onnx/OnnxDialect.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/flow/Blocks.h"
#include "passes/legalize/flow/Branch.h"

#include <numeric>

namespace lapidary {

/// `axis`, counting from the start.
static Expr requireAxis(Node &n, const Expr &axis, int64_t rank) {
  // This rejection says more than a failed requirement can.
  if (std::optional<int64_t> known = axis.getConstant())
    return n.axis(*known, rank);
  n.require(min(axis + rank, rank - 1 - axis),
            "an axis is out of range for the rank", axis, rank);
  return n.dimension(axis + isLess(axis, 0) * rank, /*longestUnnamed=*/1);
}

static bool areKnown(ArrayRef<Expr> axes) {
  return llvm::all_of(axes,
                      [](const Expr &axis) { return axis.getConstant(); });
}

static SmallVector<int64_t> toNumbers(ArrayRef<Expr> axes) {
  return llvm::map_to_vector(axes, std::mem_fn(&Expr::getOffset));
}

Axes::Axes(Node &n, ArrayRef<Expr> given, int64_t rank, Repeats repeats)
    : n(n), weights(given.size(), 1), counts(rank), known(areKnown(given)) {
  if (known && repeats == AreErrors)
    n.axes(toNumbers(given), rank);
  if (std::ssize(given) > (repeats == AreErrors ? rank : onnx::maxRank))
    n.reject("there are {0} axes for rank {1}", given.size(), rank);
  for (const Expr &axis : given)
    axes.push_back(requireAxis(n, axis, rank));
  for (auto [k, axis, weight] : llvm::enumerate(axes, weights)) {
    if (repeats == LastCounts) {
      Expr later;
      for (const Expr &other : llvm::drop_begin(axes, k + 1))
        later += isEqual(axis, other);
      weight = dimension(isEqual(later, 0));
    }
    for (int64_t dim = 0; dim < rank; ++dim)
      counts[dim] += weight * isEqual(axis, dim);
  }
  for (auto [dim, count] : llvm::enumerate(counts)) {
    n.require(1 - count,
              "axis " + Twine(dim) + " is named more often than allowed", count,
              1);
    count = dimension(count);
  }
}

Axes Axes::leading(Node &n, int64_t count, int64_t rank) {
  return {n, llvm::to_vector_of<Expr>(llvm::seq(count)), rank};
}

Expr Axes::countBelow(size_t dim) const {
  return std::accumulate(counts.begin(), counts.begin() + dim, Expr());
}

Expr Axes::pick(int64_t dim, ArrayRef<Expr> values,
                const Expr &otherwise) const {
  Expr entry = otherwise;
  for (auto [axis, weight, value] : llvm::zip_equal(axes, weights, values))
    entry += weight * isEqual(axis, dim) * (value - otherwise);
  return entry;
}

Shape Axes::spread(ArrayRef<Expr> values, ArrayRef<Expr> otherwise) const {
  Shape result;
  for (const Expr &rest : otherwise) {
    Expr entry = pick(std::ssize(result), values, rest);
    if (!known && entry != rest) {
      // A symbol keeps what is computed from it short.
      entry = n.define(n.addValue(), entry);
    }
    result.push_back(entry);
  }
  return result;
}

Shape Axes::resize(ArrayRef<Expr> shape, ArrayRef<Expr> sizes) const {
  Shape result;
  for (const Expr &size : shape)
    result.push_back(dimension(pick(std::ssize(result), sizes, size)));
  return result;
}

Shape Axes::removeFrom(ArrayRef<Expr> shape) const {
  Shape result;
  for (int64_t to = 0; to + size() < std::ssize(shape); ++to) {
    Expr found;
    for (int64_t from = to; from <= to + size(); ++from)
      found += isEqual(countBelow(from), from - to) * (1 - contains(from)) *
               shape[from];
    result.push_back(dimension(found));
  }
  return result;
}

Shape Axes::insertInto(ArrayRef<Expr> shape) const {
  Shape result;
  for (int64_t to = 0; to < std::ssize(shape) + size(); ++to) {
    Expr found;
    for (int64_t from = std::max<int64_t>(to - size(), 0);
         from <= to && from < std::ssize(shape); ++from)
      found += isEqual(countBelow(to), to - from) * shape[from];
    result.push_back(dimension(select(contains(to), 1, found)));
  }
  return result;
}

Shape Axes::splitAround(ArrayRef<Expr> shape) const {
  assert(size() == 1 && "only a single axis splits a shape");
  Shape parts(3);
  for (auto [dim, match] : llvm::enumerate(counts)) {
    parts[0] += match * product(shape.take_front(dim));
    parts[1] += match * shape[dim];
    parts[2] += match * product(shape.drop_front(dim + 1));
  }
  for (Expr &part : parts)
    part = dimension(part);
  return parts;
}

SmallVector<int64_t> getDistinctAxes(const Node &n, ArrayRef<int64_t> given,
                                     int64_t rank) {
  llvm::SetVector<int64_t> axes;
  for (int64_t axis : given)
    axes.insert(n.axis(axis, rank));
  return llvm::to_vector(axes);
}

/// For each of `rank` dimensions, 1 if `given` names it, else 0.
static Shape findNamed(Node &n, Tensor given, int64_t rank) {
  Shape counts(rank);
  if (isAtMost(given.count(), onnx::maxRank) && given.count().getConstant()) {
    for (const Expr &written : n.sizes(given, "axes")) {
      Expr axis = requireAxis(n, written, rank);
      for (int64_t dim = 0; dim < rank; ++dim)
        counts[dim] += isEqual(axis, dim);
    }
  } else {
    requireElements(n, rank, given);
    counts =
        n.sizes(n.map({rank},
                      [&](const Index &dim) {
                        return n.sum(given.shape(), [&](const Index &k) {
                          Scalar axis = n.scalar(wrapIndex(n, given(k), rank));
                          return (axis == n.scalar(dim[0])).to(n.getI64Type());
                        });
                      }),
                "axes");
  }
  for (Expr &count : counts)
    count = n.dimension(min(count, 1), /*longestUnnamed=*/1);
  return counts;
}

/// The first `count` dimensions for which `named` is 1.
static Shape listNamed(ArrayRef<Expr> named, int64_t count) {
  Shape axes(count);
  Expr below;
  for (auto [dim, isNamed] : llvm::enumerate(named)) {
    for (int64_t k = 0; k < count; ++k)
      axes[k] += isNamed * isEqual(below, k) * static_cast<int64_t>(dim);
    below += isNamed;
  }
  return axes;
}

Results lowerForSetOfAxes(Node &n, Tensor given, int64_t rank,
                          function_ref<Tensor(const Axes &)> lower) {
  std::optional<int64_t> length = given.count().getConstant();
  if (length) {
    Shape axes = n.sizes(given, "axes");
    if (areKnown(axes))
      axes = Shape(ArrayRef(getDistinctAxes(n, toNumbers(axes), rank)));
    if (areKnown(axes) || length == 1)
      return {lower(Axes(n, axes, rank))};
  }
  Shape named = findNamed(n, given, rank);
  Expr total = std::accumulate(named.begin(), named.end(), Expr());
  int64_t most = std::min(length.value_or(rank), rank);
  auto lowerFrom = [&](auto &self, int64_t count) -> Data {
    auto exactly = [&] {
      Shape axes = listNamed(named, count);
      for (Expr &axis : axes)
        axis = n.dimension(axis, /*longestUnnamed=*/1);
      return toData(lower(Axes(n, axes, rank)));
    };
    if (count >= most)
      return exactly();
    return buildBranch(n, isEqual(total, count), exactly,
                       [&] { return self(self, count + 1); });
  };
  return giveData(n, lowerFrom(lowerFrom, length ? 1 : 0));
}

} // namespace lapidary
