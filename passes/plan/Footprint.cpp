#include "passes/plan/Footprint.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <set>

namespace lapidary {

using llvm::SmallBitVector;

namespace {

/// Accesses that differ only by constants, as the taps of a window do.
using Family = SmallVector<const Access *>;

/// Some axes of a tensor, and the loops that move along them and no others.
struct Cluster {
  SmallVector<size_t> axes;
  SmallBitVector loops;
  bool hasVariables = false;
};

} // namespace

SmallBitVector findLoops(const Expr &expr, ArrayRef<Expr> extents) {
  SmallBitVector loops(extents.size());
  expr.contains([&](const Atom &atom) {
    if (atom.kind == Atom::Loop)
      loops.set(atom.id);
    return false;
  });
  return loops;
}

Expr countSteps(const SmallBitVector &loops, ArrayRef<Expr> extents) {
  Expr steps = 1;
  for (unsigned loop : loops.set_bits())
    steps *= extents[loop];
  return steps;
}

static bool hasVariables(const Expr &index) {
  return index.contains(
      [](const Atom &atom) { return atom.kind == Atom::Operand; });
}

static bool areRelated(const Access &a, const Access &b) {
  return a.extents == b.extents && llvm::none_of(a.indices, hasVariables) &&
         llvm::all_of(llvm::zip_equal(a.indices, b.indices), [](auto pair) {
           return (std::get<0>(pair) - std::get<1>(pair)).getConstant();
         });
}

static SmallVector<Cluster> findClusters(const Access &access) {
  SmallVector<Cluster> clusters;
  for (auto [axis, index] : llvm::enumerate(access.indices)) {
    Cluster joined{
        {axis}, findLoops(index, access.extents), hasVariables(index)};
    if (joined.hasVariables)
      joined.loops |= access.loopsOfVariables;
    llvm::erase_if(clusters, [&](const Cluster &other) {
      if (!other.loops.anyCommon(joined.loops) &&
          !(other.hasVariables && joined.hasVariables))
        return false;
      joined.axes.append(other.axes);
      joined.loops |= other.loops;
      joined.hasVariables |= other.hasVariables;
      return true;
    });
    clusters.push_back(std::move(joined));
  }
  return clusters;
}

/// How many places along `axis` lie between the first and the last that are
/// touched. Padding is none of them.
static Expr getSpan(const Family &family, size_t axis, const Expr &size) {
  int64_t low = INT64_MAX, high = INT64_MIN;
  for (const Access *access : family) {
    const Expr &index = access->indices[axis];
    if (index.usesSymbols() || hasVariables(index) || !index.isLinear())
      return size;
    int64_t first = index.getOffset(), last = first;
    SmallBitVector loops = findLoops(index, access->extents);
    for (unsigned loop : loops.set_bits()) {
      std::optional<int64_t> reach =
          (index.getStride(loop).value_or(size) * (access->extents[loop] - 1))
              .getConstant();
      if (!reach)
        return size;
      (*reach < 0 ? first : last) += *reach;
    }
    low = std::min(low, first);
    high = std::max(high, last);
  }
  high = std::min(high, size.getConstant().value_or(INT64_MAX) - 1);
  return std::max<int64_t>(high - std::max<int64_t>(low, 0) + 1, 0);
}

/// A cluster touches no more than it has steps, and no more than it spans.
static Expr countTouched(ArrayRef<Expr> shape, const Family &family) {
  const Access &first = *family.front();
  Expr count = 1;
  for (const Cluster &cluster : findClusters(first)) {
    std::set<SmallVector<int64_t>> offsets;
    for (const Access *access : family) {
      SmallVector<int64_t> offset;
      for (size_t axis : cluster.axes)
        offset.push_back(access->indices[axis].getOffset());
      offsets.insert(offset);
    }
    Expr span = 1;
    for (size_t axis : cluster.axes)
      span *= getSpan(family, axis, shape[axis]);
    count *= min(span, countSteps(cluster.loops, first.extents) *
                           (cluster.hasVariables ? first.repeats : 1) *
                           std::ssize(offsets));
  }
  return count;
}

Expr countTouched(ArrayRef<Expr> shape, ArrayRef<Access> accesses) {
  SmallVector<Family> families;
  for (const Access &access : accesses) {
    Family *found = llvm::find_if(families, [&](const Family &family) {
      return areRelated(*family.front(), access);
    });
    (found == families.end() ? families.emplace_back() : *found)
        .push_back(&access);
  }
  Expr whole = product(shape), count;
  for (const Family &family : families) {
    Expr part = countTouched(shape, family);
    if (part == whole)
      return whole;
    count += part;
  }
  return families.size() > 1 ? min(whole, count) : count;
}

} // namespace lapidary
