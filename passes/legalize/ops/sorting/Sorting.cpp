// The ops that sort.

#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Complex.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/calls/Strings.h"
#include "passes/legalize/ops/reductions/Scans.h"
#include "passes/legalize/ops/sorting/Ordering.h"
#include "passes/legalize/ops/sorting/Selections.h"

namespace lapidary {

static Results lowerTopK(Node &n, onnx::TopKOp op) {
  Tensor given = n.input(op.getX());
  int64_t axis = n.axis(op.getAxis(), given.rank());
  Tensor x = foldAround(n, given, axis);
  Expr outer = x.dim(0), length = x.dim(1), inner = x.dim(2);
  Expr k = n.sizes(n.single(n.input(op.getK()), "K"), "K").front();
  n.require(min(k, length - k), "'K' is not from 0 to the size of the axis", k,
            length);
  k = n.dimension(k);

  Tensor keys = n.map({outer, inner, length}, [&](const Index &i) {
    Scalar key = getSortKey(x({i[0], i[2], i[1]}));
    return op.getLargest() != 0 ? key ^ -1 : key;
  });
  Tensor order = findLeast(n, n.reshape(keys, {outer * inner, length}), k);
  Tensor indices = n.transpose(n.reshape(order, {outer, inner, k}), {0, 2, 1});
  Tensor values = n.view(x, indices.shape(), [&](const Index &i) {
    return Index{i[0], n.index(indices(i)), i[2]};
  });
  Shape shape(given.shape());
  shape[axis] = k;
  return {n.reshape(values, shape), n.reshape(indices, shape)};
}

/// The sort keys of the slices along axis 1 of `x`, as `[slices, words]`.
static Tensor getSliceKeys(Node &n, Tensor x, bool complex) {
  Shape shape = {x.dim(1), x.dim(0), x.dim(2), complex ? 2 : 1};
  Tensor keys = n.map(shape, [&](const Index &i) {
    Scalar value = x({i[1], i[0], i[2]});
    if (!complex)
      return getSortKey(value);
    Complex z = Complex::unpack(value);
    return getSortKey(select(n.scalar(i[3]) == 0, z.real, z.imaginary));
  });
  Expr words = product(ArrayRef(shape).drop_front());
  keys = n.reshape(keys, {shape[0], words});
  if (isAtMost(1, words))
    return keys;
  // Slices that are empty are all equal.
  return n.map({shape[0], max(words, 1)}, [&](const Index &i) {
    return keys.padded(i, 1, Scalar::integer(n, keys.getElementType(), 0));
  });
}

/// The inverse of a permutation.
static Tensor invert(Node &n, Tensor order) {
  Routine r(n);
  Routine::Buffer inverse = r.result(order.shape(), n.getI64Type());
  r.run(order.shape(), [&](const Index &i) {
    inverse.set({n.index(order(i))}, n.scalar(i[0]));
  });
  return inverse.finished();
}

namespace {

/// The groups of equal items.
struct Groups {
  /// The first item of each group, the group of each item, and their sizes.
  Tensor firsts, members, counts;
};

} // namespace

/// Groups the rows of `keys`, in ascending order.
static Groups findGroups(Node &n, Tensor keys) {
  Expr length = keys.dim(0), words = keys.dim(1);
  Tensor order =
      n.reshape(sortRows(n, n.reshape(keys, {1, length, words})), {length});
  Tensor sorted = take(n, keys, order);
  Tensor opens = n.map({length}, [&](const Index &i) {
    Scalar differences = n.sum({words}, [&](const Index &k) {
      return (sorted({i[0], k[0]}) != sorted({max(i[0] - 1, 0), k[0]}))
          .to(n.getI64Type());
    });
    return (differences != 0) | (n.scalar(i[0]) == 0);
  });
  Tensor starts = findTrue(n, opens);
  Tensor opened = prefixSums(n, n.convert(opens, n.getI64Type()));
  Tensor members =
      n.map({length}, [&](const Index &i) { return opened(i) - 1; });
  Tensor counts = n.map(starts.shape(), [&](const Index &i) {
    return starts.padded({i[0] + 1}, 0, n.scalar(length)) - starts(i);
  });
  return {take(n, order, starts), take(n, members, invert(n, order)), counts};
}

static Results lowerUnique(Node &n, onnx::UniqueOp op) {
  Tensor x = n.input(op.getX());
  if (!op.getAxis())
    x = n.reshape(x, {x.count()});
  int64_t axis = n.axis(op.getAxis().value_or(0), x.rank());
  bool sorted = op.getSorted() != 0;
  bool byText = sorted && holdsStrings(op.getX());
  auto [firsts, members, counts] = findGroups(
      n, getSliceKeys(n, foldAround(n, byText ? rankStrings(n, x) : x, axis),
                      isComplex(op.getX())));
  if (!sorted) {
    Tensor order = sortIndices(n, firsts);
    firsts = take(n, firsts, order);
    members = take(n, invert(n, order), members);
    counts = take(n, counts, order);
  }
  return {take(n, x, firsts, axis), firsts, members, counts};
}

void addSorting(Registry &ops) {
  ops.add<onnx::TopKOp>(lowerTopK).listsFrom(1).condition(
      "NaN is above infinity.");
  ops.add<onnx::UniqueOp>(lowerUnique)
      .condition("All NaNs are one value, above infinity.");
}

} // namespace lapidary
