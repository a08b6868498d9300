// Ops that cut tensors apart, join them or add to their borders.

#include "passes/legalize/ops/movement/Slices.h"

#include "dialects/nn/Routine.h"
#include "passes/legalize/core/Caches.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Axes.h"
#include "passes/legalize/ops/Lowerings.h"

#include "llvm/ADT/StringExtras.h"

#include <numeric>

namespace lapidary {

static Tensor lowerSlice(Node &n, onnx::SliceOp op) {
  Tensor x = n.input(op.getData());
  Shape starts = n.sizes(n.input(op.getStarts()), "starts");
  int64_t count = std::ssize(starts);
  std::optional<Tensor> named = n.optionalInput(op.getAxes());
  if (named && named->count().getConstant() && named->count() != count)
    n.reject("'axes' has {0} elements, but 'starts' has {1}",
             named->count().getOffset(), count);
  Axes axes = named ? Axes(n, requireSizes(n, *named, count, "axes"), x.rank())
                    : Axes::leading(n, count, x.rank());
  starts = axes.spread(starts, Shape(x.rank(), 0));
  Shape ends = axes.spread(
      requireSizes(n, n.input(op.getEnds()), count, "ends"), x.shape());
  Shape steps(x.rank(), 1);
  if (std::optional<Tensor> given = n.optionalInput(op.getSteps()))
    steps = axes.spread(requireSizes(n, *given, count, "steps"), steps);

  Shape shape(x.shape());
  for (auto [dim, start, end, step] : llvm::enumerate(starts, ends, steps)) {
    if (axes.contains(dim) == 0)
      continue;
    Expr size = shape[dim], backward = isLess(step, 0);
    Expr stride = max(step, -step);
    n.require(stride - 1, "a step must not be zero", step, 0);
    auto clamp = [&](const Expr &bound, const Expr &lowest) {
      Expr wrapped = bound + isLess(bound, 0) * size;
      if (isAtMost(maxSize, bound))
        return size - backward;
      // A bound that sizes give, such as a position in a table, usually fits.
      if (!bound.getConstant() && isAtMost(0, bound) &&
          n.assume(size - backward - bound))
        return bound;
      return min(max(bound == -maxSize ? lowest : wrapped, lowest),
                 size - backward);
    };
    start = clamp(start, 0);
    Expr span = (clamp(end, -backward) - start) * (1 - 2 * backward);
    shape[dim] = n.dimension(ceilDiv(max(span, 0), stride));
  }
  return n.view(x, shape, [&](Index i) {
    for (auto [k, start, step] : llvm::zip_equal(i, starts, steps))
      k = start + k * step;
    return i;
  });
}

static Results lowerSplit(Node &n, onnx::SplitOp op) {
  Tensor x = n.input(op.getInput());
  int64_t axis = n.axis(op.getAxis(), x.rank());
  int64_t count = op.getNumResults();
  Shape sizes;
  // To ONNX Runtime, an empty list is none.
  if (std::optional<Tensor> given = n.optionalInput(op.getSplit());
      given && !n.decide(isEqual(given->count(), 0))) {
    sizes = requireSizes(n, *given, count, "split");
  } else {
    // Only `num_outputs` allows a smaller last part.
    sizes.assign(count, ceilDiv(x.dim(axis), count));
    if (op.getNumOutputs())
      sizes.back() = x.dim(axis) - sizes.front() * (count - 1);
  }
  if (int64_t parts = op.getNumOutputs().value_or(count); parts != count)
    n.reject("the node has {0} outputs for {1} parts", count, parts);
  n.requireEqual(std::accumulate(sizes.begin(), sizes.end(), Expr()),
                 x.dim(axis),
                 "the parts do not add up to the size of the axis");

  Results parts;
  Expr start;
  for (const Expr &size : sizes) {
    parts.push_back(sliceAxis(n, x, axis, start, n.dimension(size)));
    start += parts.back().dim(axis);
  }
  return parts;
}

/// The size on the axis `dim` of `parts` joined along `axis`. A part that adds
/// nothing may have any size there, and if all are so, the first one's holds.
static Expr getCommonSize(Node &n, ArrayRef<Tensor> parts, int64_t axis,
                          int64_t dim) {
  std::string message =
      "the inputs differ in size on axis " + llvm::itostr(dim);
  std::optional<Expr> common;
  auto include = [&](Tensor part) {
    common = common ? n.requireEqual(*common, part.dim(dim), message)
                    : part.dim(dim);
  };
  for (Tensor part : parts)
    if (isAtMost(1, part.dim(axis)))
      include(part);
  Expr first = parts.front().dim(dim);
  if (!common && llvm::all_of(parts, [&](Tensor part) {
        return n.assume(min(part.dim(dim) - first, first - part.dim(dim)));
      })) {
    llvm::for_each(parts, include);
    return *common;
  }
  if (!common) {
    common = first;
    for (Tensor part : llvm::reverse(parts))
      common =
          n.dimension(select(min(part.dim(axis), 1), part.dim(dim), *common),
                      /*longestUnnamed=*/1);
  }
  for (Tensor part : parts)
    if (!isAtMost(1, part.dim(axis)))
      n.require(-min(part.dim(axis), 1 - isEqual(part.dim(dim), *common)),
                message, *common, part.dim(dim));
  return *common;
}

Tensor concatenate(Node &n, SmallVector<Tensor> parts, int64_t axis) {
  // PyTorch lets an empty vector stand for an empty tensor of any rank.
  const Tensor *filled =
      llvm::find_if(parts, [](Tensor part) { return part.count() != 0; });
  Tensor model = filled == parts.end() ? parts.front() : *filled;
  axis = n.axis(axis, model.rank());
  if (filled != parts.end())
    llvm::erase_if(parts, [&](Tensor part) {
      return part.rank() == model.rank() ? part.dim(axis) == 0
                                         : part.count() == 0;
    });

  bool mixed = false;
  for (Tensor part : parts) {
    requireOneRank(n, model, part);
    mixed |= part.getElementType() != model.getElementType();
  }
  Shape shape(model.shape());
  for (int64_t dim = 0; dim < model.rank(); ++dim)
    if (dim != axis)
      shape[dim] = getCommonSize(n, parts, axis, dim);
  for (Tensor &part : parts) {
    shape[axis] = part.dim(axis);
    // With wide rounding, only some of the parts may have been rounded.
    part = n.reshape(mixed ? n.widen(part) : part, shape);
  }
  return n.concat(parts, axis);
}

static Tensor lowerPad(Node &n, onnx::PadOp op) {
  Tensor x = n.input(op.getData());
  StringRef mode = requireOneOf(n, "mode", op.getMode(),
                                {"constant", "edge", "reflect", "wrap"});
  std::optional<Tensor> named = n.optionalInput(op.getAxes());
  Axes axes = named
                  ? Axes(n, n.sizes(*named, "axes"), x.rank(), Axes::LastCounts)
                  : Axes::leading(n, x.rank(), x.rank());
  Shape pads = requireSizes(n, n.input(op.getPads()), 2 * axes.size(), "pads");
  Shape none(x.rank(), 0);
  Shape befores = axes.spread(ArrayRef(pads).take_front(axes.size()), none);
  Shape afters = axes.spread(ArrayRef(pads).take_back(axes.size()), none);
  std::optional<Tensor> fill = n.optionalInput(op.getConstantValue());
  if (fill)
    fill = n.single(*fill, "constant_value");

  // Negative pads crop first. The other modes repeat what is left.
  Shape shape(x.shape()), kept(x.shape());
  SmallVector<bool> reflectsOnce(x.rank());
  for (auto [axis, before, after] : llvm::enumerate(befores, afters)) {
    if (axes.contains(axis) == 0)
      continue;
    shape[axis] = n.dimension(shape[axis] + before + after);
    if (mode == "constant")
      continue;
    kept[axis] = n.dimension(kept[axis] + min(before, 0) + min(after, 0));
    n.require(kept[axis] - min(shape[axis], 1),
              "an axis has no elements to pad with", kept[axis], shape[axis]);
    reflectsOnce[axis] = mode == "reflect" && shape[axis] != kept[axis] &&
                         n.assume(kept[axis] - 1 - max(before, after));
  }
  return n.map(shape, [&](Index i) {
    for (auto [axis, before] : llvm::enumerate(befores)) {
      if (before == 0 && afters[axis] == 0)
        continue;
      const Expr &size = kept[axis];
      Expr at = i[axis] - max(before, 0);
      if (mode == "edge") {
        at = min(max(at, 0), size - 1);
      } else if (mode == "wrap") {
        at = mod(at, size, n.getExtents());
      } else if (mode == "reflect" && shape[axis] != size) {
        Expr period = max(2 * size - 2, 1);
        Expr phase = reflectsOnce[axis] ? max(at, -at) : mod(at, period);
        at = min(phase, period - phase);
      }
      i[axis] = at - min(before, 0);
    }
    if (mode != "constant")
      return x(i);
    return x.padded(
        i, 0, fill ? (*fill)({}) : Scalar::integer(n, x.getElementType(), 0));
  });
}

static Tensor lowerCenterCropPad(Node &n, onnx::CenterCropPadOp op) {
  Tensor x = n.input(op.getInputData());
  Axes axes = op.getAxes() ? Axes(n, Shape(*op.getAxes()), x.rank())
                           : Axes::leading(n, x.rank(), x.rank());
  Shape sizes = requireSizes(n, n.input(op.getShape()), axes.size(), "shape");
  for (Expr &size : sizes)
    size = n.dimension(size);
  Shape shape = axes.resize(x.shape(), sizes);
  return n.map(shape, [&](Index i) {
    for (auto [k, from, to] : llvm::zip_equal(i, x.shape(), shape))
      k += floorDiv(max(from - to, 0), 2) - floorDiv(max(to - from, 0), 2);
    return x.padded(i, 0, Scalar::integer(n, x.getElementType(), 0));
  });
}

static Tensor lowerReverseSequence(Node &n, onnx::ReverseSequenceOp op) {
  Tensor x = n.input(op.getInput());
  n.requireRank(x, 2, INT64_MAX, "input");
  int64_t time = op.getTimeAxis(), batch = op.getBatchAxis();
  if (std::min(time, batch) != 0 || std::max(time, batch) != 1)
    n.reject("'time_axis' is {0} and 'batch_axis' is {1}, but one must be 0 "
             "and the other 1",
             time, batch);
  Tensor lengths = requireShape(n, n.input(op.getSequenceLens()), x.dim(batch),
                                "sequence_lens");
  return n.view(x, x.shape(), [&](Index i) {
    Scalar length =
        n.scalar(n.checkedIndex(lengths(i[batch]), x.dim(time) + 1));
    Scalar step = n.scalar(i[time]);
    i[time] = n.index(select(step < length, length - 1 - step, step));
    return i;
  });
}

static Tensor lowerTensorScatter(Node &n, onnx::TensorScatterOp op) {
  Tensor past = n.input(op.getPastCache()), update = n.input(op.getUpdate());
  int64_t axis = n.axis(op.getAxis(), past.rank());
  if (axis == 0)
    n.reject("'axis' is {0}, which is the batch axis", op.getAxis());
  bool wraps =
      requireOneOf(n, "mode", op.getMode(), {"linear", "circular"}) != "linear";
  n.requireRank(update, past.rank(), past.rank(), "update");
  Shape shape(past.shape());
  Expr length = update.dim(axis), capacity = std::exchange(shape[axis], length);
  update = requireShape(n, update, shape, "update");
  n.require(capacity - length, "'update' is longer than the cache", length,
            capacity);
  std::optional<Tensor> starts = n.optionalInput(op.getWriteIndices());
  if (starts)
    starts = requireShape(n, *starts, past.dim(0), "write_indices");

  auto findRows = [&]() -> std::array<Expr, 2> {
    if (!starts)
      return {0, length};
    Tensor given = n.input(op.getWriteIndices());
    Expr first = readExtreme(n, given, nn::Combiner::Min);
    Expr end = readExtreme(n, given, nn::Combiner::Max) + length;
    if (!wraps)
      return {first, end};
    // The rows are a range, unless they wrap round within it.
    Expr laps = floorDiv(first, max(capacity, 1)) * capacity;
    Expr isRange = isLess(end - laps, capacity + 1);
    return {isRange * (first - laps), end - laps};
  };
  Routine r(n);
  Routine::Buffer present = r.update(
      isInput(past) ? carryOver(n, past, axis, capacity, findRows, past)
                    : past);
  r.run(update.shape(), [&](const Index &from) {
    Scalar start = starts ? (*starts)(from[0]) : n.scalar(0);
    Index to = from;
    if (wraps) {
      Scalar period = n.scalar(capacity);
      Scalar row =
          start - floorDiv(start, period) * period + n.scalar(from[axis]);
      to[axis] = n.index(select(row < period, row, row - period));
      present.set(to, update(from));
      return;
    }
    // A run that fails must write no row but those that it has named.
    Expr checked = n.checkedIndex(start, capacity - length + 1);
    to[axis] += checked;
    r.when(n.scalar(checked) == start, [&] { present.set(to, update(from)); });
  });
  return present.finished();
}

static Tensor lowerTrilu(Node &n, onnx::TriluOp op) {
  Tensor x = n.input(op.getInput());
  n.requireRank(x, 2, INT64_MAX, "input");
  std::optional<Tensor> k = n.optionalInput(op.getK());
  if (k)
    k = n.single(*k, "k");
  return n.map(x.shape(), [&](const Index &i) {
    Scalar diagonal = n.scalar(i.back() - i[i.size() - 2]);
    Scalar limit = k ? (*k)({}) : n.scalar(0), value = x(i);
    return select(op.getUpper() != 0 ? diagonal >= limit : diagonal <= limit,
                  value, value.like(0));
  });
}

void addSlices(Registry &ops) {
  ops.add<onnx::SliceOp>(lowerSlice)
      .listsFrom(1)
      .condition(hasShortLength("starts"));
  ops.add<onnx::SplitOp>(lowerSplit).listsFrom(1);
  ops.add<onnx::ConcatOp>([](Node &n, onnx::ConcatOp op) {
       return concatenate(n, n.inputs(), op.getAxis());
     })
      .oneRank();
  ops.add<onnx::PadOp>(lowerPad).listsFrom(1).condition(hasShortLength("axes"));
  ops.add<onnx::CenterCropPadOp>(lowerCenterCropPad).listsFrom(1);
  ops.add<onnx::ReverseSequenceOp>(lowerReverseSequence);
  ops.add<onnx::TensorScatterOp>(lowerTensorScatter);
  ops.add<onnx::TriluOp>(lowerTrilu).listsFrom(1);
}

} // namespace lapidary
