#include "passes/legalize/ops/control/SequenceCuts.h"

#include "dialects/nn/Routine.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Graph.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/flow/Blocks.h"
#include "passes/legalize/flow/Branch.h"
#include "passes/legalize/flow/Packing.h"
#include "passes/legalize/ops/movement/Slices.h"
#include "passes/legalize/ops/reductions/Scans.h"

namespace lapidary {

/// A split into more parts than this gives a packed sequence, so that the code
/// does not grow with the data.
constexpr int64_t maxListLength = 256;

namespace {

/// Where each element of a tensor lies in the packed sequence of its parts
/// along an axis, which have any lengths.
class PartLayout {
public:
  PartLayout(Node &n, ArrayRef<Expr> shape, int64_t axis, Tensor table);

  /// The position of the element at `index`, inside a formula.
  Expr locate(ArrayRef<Expr> index) const;

private:
  Tensor describeSlices(Tensor table) const;

  Node &n;
  Shape outer, inner;
  Expr length;
  /// For each index on the axis: where that slice starts, and how far it is
  /// from one outer index to the next.
  Tensor slices;
};

} // namespace

PartLayout::PartLayout(Node &n, ArrayRef<Expr> shape, int64_t axis,
                       Tensor table)
    : n(n), outer(shape.take_front(axis)), inner(shape.drop_front(axis + 1)),
      length(shape[axis]), slices(describeSlices(table)) {}

Tensor PartLayout::describeSlices(Tensor table) const {
  Expr sliceCount = product(outer) * product(inner);
  Routine r(n);
  Routine::Buffer result = r.result({length, 2}, n.getI64Type());
  // The offsets of empty slices do not tell their indices, and are not needed.
  r.run(table.dim(0) * min(sliceCount, 1), [&](const Index &part) {
    Scalar offset = table({part[0], offsetColumn});
    Scalar size = table({part[0], sizeColumn + std::ssize(outer)});
    Expr first = n.index(offset / n.scalar(sliceCount));
    r.loop(n.index(size), [&](const Expr &k) {
      result.set({first + k, 0}, offset + n.scalar(k * product(inner)));
      result.set({first + k, 1}, size * n.scalar(product(inner)));
    });
  });
  return result.finished();
}

Expr PartLayout::locate(ArrayRef<Expr> index) const {
  const Expr &along = index[outer.size()];
  Expr row = linearize(index.take_front(outer.size()), outer);
  return n.index(slices({along, 0}) + slices({along, 1}) * n.scalar(row)) +
         linearize(index.take_back(inner.size()), inner);
}

/// The parts of `x` as one tensor: `count` of them, of `length` on the axis.
/// The parts keep that axis unless `length` is absent.
static Tensor stackParts(Node &n, Tensor x, int64_t axis, const Expr &count,
                         const std::optional<Expr> &length) {
  Shape shape(x.shape());
  shape[axis] = length.value_or(1);
  shape.insert(shape.begin() + axis, count);
  SmallVector<int64_t> order = llvm::to_vector(llvm::seq(std::ssize(shape)));
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  Tensor stack = n.transpose(n.reshape(x, shape), order);
  shape.assign(stack.shape().begin(), stack.shape().end());
  if (!length)
    shape.erase(shape.begin() + axis + 1);
  return n.reshape(stack, shape);
}

/// The parts of `x` that have `lengths` on the axis, each as a tensor.
static Datum listParts(Node &n, Tensor x, int64_t axis, ArrayRef<Expr> lengths,
                       bool keepsAxis, Type element) {
  SmallVector<Value> parts;
  Expr start;
  for (const Expr &length : lengths) {
    Shape shape(x.shape());
    shape[axis] = n.dimension(length);
    Tensor part = sliceAxis(n, x, axis, start, shape[axis]);
    start = n.dimension(start + shape[axis]);
    if (!keepsAxis)
      shape.erase(shape.begin() + axis);
    parts.push_back(n.reshape(part, shape).getValue());
  }
  n.requireEqual(start, x.dim(axis),
                 "the parts do not add up to the size of the axis");
  return Datum::list(parts, element);
}

/// The packed sequence of `count` parts of `x`. `getRange` gives a part's start
/// and length on the axis.
static Datum
packParts(Node &n, Tensor x, int64_t axis, const Expr &count, Type element,
          function_ref<std::pair<Scalar, Scalar>(const Expr &part)> getRange) {
  Datum sequence{Datum::Packed, 1, {}, element, count};
  sequence.patterns = {getPattern(n, x.shape())};
  sequence.patterns[0][axis].reset();
  Expr outer = product(x.shape().take_front(axis));
  Expr inner = product(x.shape().drop_front(axis + 1));
  Tensor table = makeTable(n, count, [&](const Expr &part) {
    auto [start, length] = getRange(part);
    SmallVector<Scalar> row = {start * n.scalar(outer * inner)};
    for (int64_t dim = 0; dim < x.rank(); ++dim)
      row.push_back(dim == axis ? length : n.scalar(x.dim(dim)));
    return row;
  });

  Tensor data = flatten(n, x.getValue(), element);
  if (outer != 1) {
    PartLayout layout(n, x.shape(), axis, table);
    Routine r(n);
    Routine::Buffer moved = r.result(data.shape(), element);
    r.run(x.shape(),
          [&](const Index &i) { moved.set(layout.locate(i), x(i)); });
    data = moved.finished();
  }
  sequence.tensors = {data.getValue(), table.getValue()};
  return sequence;
}

static bool fitsList(const Expr &count) {
  return count.getConstant() && count.getOffset() <= maxListLength;
}

/// Gives `list` its packed form, in case that is wanted: packing the parts one
/// by one would take a kernel for each.
static Datum withPackedForm(Datum list, Tensor whole,
                            function_ref<Datum()> packWhole) {
  if (whole.rank() <= maxStoredRank)
    list.packed = std::make_shared<const Datum>(packWhole());
  return list;
}

/// Parts of one length, but for the last.
static Datum splitEvenly(Node &n, Tensor x, int64_t axis, const Expr &length,
                         bool keepsAxis, Type element) {
  n.require(length - 1, "'split' is below the least allowed", length, 1);
  Expr size = x.dim(axis), count = n.dimension(ceilDiv(size, length));
  auto getLength = [&](const Expr &part) {
    return min(length, size - part * length);
  };
  auto packWhole = [&] {
    if (count * length != size)
      return packParts(n, x, axis, count, element, [&](const Expr &part) {
        return std::pair(n.scalar(part * length), n.scalar(getLength(part)));
      });
    std::optional<Expr> kept = keepsAxis ? std::optional(length) : std::nullopt;
    return packSlices(n, stackParts(n, x, axis, count, kept), element);
  };
  if (!fitsList(count))
    return packWhole();
  Shape lengths = llvm::map_to_vector<4>(
      llvm::seq(count.getOffset()), [&](int64_t k) { return getLength(k); });
  return withPackedForm(listParts(n, x, axis, lengths, keepsAxis, element), x,
                        packWhole);
}

/// Parts of the lengths that the vector `split` gives.
static Datum splitAt(Node &n, Tensor x, int64_t axis, Tensor split,
                     Type element) {
  Expr count = split.dim(0), size = x.dim(axis);
  // A length that is out of range makes the sum too large.
  Tensor lengths = n.map(count, [&](const Index &part) {
    Scalar length = split(part).to(n.getI64Type());
    Scalar tooLarge = n.scalar(size + 1);
    return select(length < 0, tooLarge, min(length, tooLarge));
  });
  Tensor ends = prefixSums(n, lengths);
  auto packWhole = [&] {
    return packParts(n, x, axis, count, element, [&](const Expr &part) {
      return std::pair(ends(part) - lengths(part), lengths(part));
    });
  };
  if (fitsList(count))
    return withPackedForm(
        listParts(n, x, axis, n.sizes(split, "split"), true, element), x,
        packWhole);
  Expr total = n.size([&] { return ends.padded(count - 1, 0, n.scalar(0)); });
  n.requireEqual(total, size,
                 "'split' holds a negative length, or does not add up to the "
                 "size of the axis");
  return packWhole();
}

Results lowerSplitToSequence(Node &n, onnx::SplitToSequenceOp op) {
  Tensor x = n.input(op.getInput());
  int64_t axis = n.axis(op.getAxis(), x.rank());
  Type element = n.getGraph().getPackedType(op.getType());
  std::optional<Tensor> split = n.optionalInput(op.getSplit());
  if (!split)
    return giveData(n,
                    splitEvenly(n, x, axis, 1, op.getKeepdims() != 0, element));
  n.requireRank(*split, 0, 1, "split");
  if (split->rank() == 1)
    return giveData(n, splitAt(n, x, axis, *split, element));
  // A length beyond the axis gives one part, as the size of the axis does.
  Expr length =
      min(requireSizes(n, *split, 1, "split")[0], max(x.dim(axis), 1));
  return giveData(n,
                  splitEvenly(n, x, axis, n.dimension(length), true, element));
}

/// Requires each tensor of `sequence` to have `shape`, but on the axis `free`.
/// One that has the size 0 there may have any others.
static void requireShapes(Node &n, const Datum &sequence, ArrayRef<Expr> shape,
                          std::optional<int64_t> free) {
  Pattern known = sequence.patterns.front();
  if (free && std::ssize(known) > *free)
    known[*free] = 0;
  if (sequence.patterns.size() == 1 && getKnownShape(known))
    return;
  Tensor table = getTable(n, sequence);
  Expr misfits = n.size([&] {
    return n.sum(table.dim(0), [&](const Index &k) {
      Scalar differs = table({k[0], rankColumn}) != shape.size();
      for (int64_t dim = 0; dim < std::ssize(shape); ++dim)
        if (dim != free)
          differs = differs |
                    (table({k[0], sizeColumn + dim}) != n.scalar(shape[dim]));
      if (free)
        differs = differs & (table({k[0], sizeColumn + *free}) != 0);
      return differs.to(n.getI64Type());
    });
  });
  n.require(-misfits,
            "too many of the sequence's tensors differ from the first in shape",
            misfits, 0);
}

/// Joins the tensors of a packed sequence, of which the first fits `pattern`.
static Tensor joinPacked(Node &n, onnx::ConcatFromSequenceOp op,
                         const Datum &sequence, const Pattern &pattern) {
  bool stacks = op.getNewAxis() != 0;
  int64_t axis = n.axis(op.getAxis(), std::ssize(pattern) + (stacks ? 1 : 0));
  Tensor data = n.tensor(sequence.tensors[0]);
  // The other sizes are those of a tensor that adds something, if any does.
  Expr model;
  if (!stacks && !getUniformShape(sequence)) {
    Tensor rows = getTable(n, sequence);
    model = n.dimension(n.size([&] {
      return max(n.reduce(nn::Combiner::Max, {rows.dim(0)},
                          [&](const Index &k) {
                            return select(rows({k[0], sizeColumn + axis}) != 0,
                                          n.scalar(k[0]), n.scalar(0));
                          }),
                 0);
    }));
  }
  Shape shape = readShape(n, sequence, model, pattern);
  requireShapes(n, sequence, shape,
                stacks ? std::nullopt : std::optional(axis));
  if (stacks)
    shape.insert(shape.begin() + axis, Expr(1));

  if (stacks || getUniformShape(sequence)) {
    Shape all = shape;
    all.insert(all.begin(), sequence.extent);
    SmallVector<int64_t> order = llvm::to_vector(llvm::seq(std::ssize(all)));
    std::rotate(order.begin(), order.begin() + 1, order.begin() + axis + 1);
    shape[axis] *= sequence.extent;
    return n.reshape(n.transpose(n.reshape(data, all), order), shape);
  }
  Tensor table = getTable(n, sequence);
  shape[axis] = n.dimension(n.size([&] {
    return n.sum(table.dim(0), [&](const Index &k) {
      return table({k[0], sizeColumn + axis});
    });
  }));
  if (product(ArrayRef(shape).take_front(axis)) == 1)
    return n.reshape(data, shape);
  PartLayout layout(n, shape, axis, table);
  return n.view(data, shape,
                [&](const Index &i) { return Index{layout.locate(i)}; });
}

/// Joins them for whichever of `patterns` the first has the rank of.
static Data joinPackedByRank(Node &n, onnx::ConcatFromSequenceOp op,
                             const Datum &sequence, ArrayRef<Pattern> patterns,
                             const Expr &rank) {
  auto join = [&] { return toData(joinPacked(n, op, sequence, patterns[0])); };
  if (patterns.size() == 1)
    return join();
  return buildBranch(n, isEqual(rank, std::ssize(patterns[0])), join, [&] {
    return joinPackedByRank(n, op, sequence, patterns.drop_front(), rank);
  });
}

static Tensor joinList(Node &n, onnx::ConcatFromSequenceOp op,
                       ArrayRef<Value> tensors) {
  SmallVector<Tensor> parts;
  for (Value tensor : tensors) {
    Shape shape(nn::getShape(tensor));
    if (op.getNewAxis() != 0)
      shape.insert(shape.begin() + n.axis(op.getAxis(), std::ssize(shape) + 1),
                   Expr(1));
    parts.push_back(n.reshape(n.tensor(tensor), shape));
  }
  return concatenate(n, parts, op.getAxis());
}

Results lowerConcatFromSequence(Node &n, onnx::ConcatFromSequenceOp op) {
  if (op.getNewAxis() != 0 && op.getNewAxis() != 1)
    n.reject("'new_axis' is {0}, but must be 0 or 1", op.getNewAxis());
  Datum sequence = n.getGraph().get(op.getInputSequence());
  if (sequence.kind == Datum::List ? sequence.tensors.empty()
                                   : sequence.patterns.empty())
    n.reject("the sequence is empty");
  if (sequence.kind == Datum::List)
    return {joinList(n, op, sequence.tensors)};

  // With no tensor, only a shape that is known beforehand can give the
  // result's.
  if (!getUniformShape(sequence))
    n.require(sequence.extent - 1, "the sequence is shorter than allowed",
              sequence.extent, 1);
  Expr rank;
  if (sequence.patterns.size() > 1) {
    Tensor table = getTable(n, sequence);
    rank = n.size([&] { return table({0, rankColumn}); });
  }
  return giveData(n,
                  joinPackedByRank(n, op, sequence, sequence.patterns, rank));
}

} // namespace lapidary
