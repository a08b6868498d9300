// Ops that cut tensors apart, join them or add to their borders.

#include "passes/legalize/Registry.h"

#include <numeric>

namespace lapidary {

/// The axes that an optional input names, or else the first `count`.
static SmallVector<int64_t> getAxes(Node &n, Value input, int64_t count,
                                    int64_t rank) {
  std::optional<Tensor> given = n.optionalInput(input);
  return n.axes(given ? n.constants(*given, "axes")
                      : llvm::to_vector(llvm::seq(count)),
                rank);
}

static Tensor lowerSlice(Node &n, onnx::SliceOp op) {
  Tensor x = n.input(op.getData());
  Shape starts = n.sizes(n.input(op.getStarts()), "starts");
  Shape ends = n.sizes(n.input(op.getEnds()), "ends");
  std::optional<Tensor> givenSteps = n.optionalInput(op.getSteps());
  Shape steps =
      givenSteps ? n.sizes(*givenSteps, "steps") : Shape(starts.size(), 1);
  SmallVector<int64_t> axes =
      getAxes(n, op.getAxes(), std::ssize(starts), x.rank());
  if (!llvm::all_equal({starts.size(), ends.size(), axes.size(), steps.size()}))
    n.reject("'starts', 'ends', 'axes' and 'steps' have {0}, {1}, {2} and {3} "
             "elements, but must have equally many",
             starts.size(), ends.size(), axes.size(), steps.size());

  Shape shape(x.shape());
  for (auto [axis, start, end, step] :
       llvm::zip_equal(axes, starts, ends, steps)) {
    Expr size = x.dim(axis), backward = isLess(step, 0);
    Expr stride = max(step, -step);
    n.require(stride - 1, "a step must not be zero", step, 0);
    auto clamp = [&](const Expr &bound, const Expr &lowest) {
      Expr wrapped = bound + isLess(bound, 0) * size;
      if (isAtMost(maxSize, bound))
        return size - backward;
      return min(max(bound == -maxSize ? lowest : wrapped, lowest),
                 size - backward);
    };
    start = clamp(start, 0);
    Expr span = (clamp(end, -backward) - start) * (1 - 2 * backward);
    shape[axis] = n.dimension(ceilDiv(max(span, 0), stride));
  }
  return n.view(x, shape, [&](Index i) {
    for (auto [axis, start, step] : llvm::zip_equal(axes, starts, steps))
      i[axis] = start + i[axis] * step;
    return i;
  });
}

static Results lowerSplit(Node &n, onnx::SplitOp op) {
  Tensor x = n.input(op.getInput());
  int64_t axis = n.axis(op.getAxis(), x.rank());
  int64_t count = op.getNumResults();
  Shape sizes;
  if (std::optional<Tensor> given = n.optionalInput(op.getSplit())) {
    sizes = n.sizes(*given, "split");
  } else {
    // Only `num_outputs` allows a smaller last part.
    sizes.assign(count, ceilDiv(x.dim(axis), count));
    if (op.getNumOutputs())
      sizes.back() = x.dim(axis) - sizes.front() * (count - 1);
  }
  if (int64_t parts = op.getNumOutputs().value_or(std::ssize(sizes));
      parts != count)
    n.reject("the node has {0} outputs for {1} parts", count, parts);
  n.requireEqual(std::accumulate(sizes.begin(), sizes.end(), Expr()),
                 x.dim(axis),
                 "the parts do not add up to the size of the axis");

  Results parts;
  Expr start;
  for (const Expr &size : sizes) {
    Shape shape(x.shape());
    shape[axis] = n.dimension(size);
    parts.push_back(n.view(x, shape, [&](Index i) {
      i[axis] += start;
      return i;
    }));
    start += shape[axis];
  }
  return parts;
}

static Tensor lowerConcat(Node &n, onnx::ConcatOp op) {
  SmallVector<Tensor> parts = n.inputs();
  Tensor first = parts.front();
  int64_t axis = n.axis(op.getAxis(), first.rank());
  Shape shape(first.shape());
  bool mixed = false;
  for (Tensor part : parts) {
    if (part.rank() != first.rank())
      n.reject("the inputs {0} and {1} differ in rank",
               n.describe(first.shape()), n.describe(part.shape()));
    for (int64_t dim = 0; dim < first.rank(); ++dim)
      if (dim != axis)
        shape[dim] =
            n.requireEqual(shape[dim], part.dim(dim),
                           "the inputs differ in size on axis " + Twine(dim));
    mixed |= part.getElementType() != first.getElementType();
  }
  for (Tensor &part : parts) {
    shape[axis] = part.dim(axis);
    // With wide rounding, only some of the parts may have been rounded.
    part = n.reshape(mixed ? n.widen(part) : part, shape);
  }
  return n.concat(parts, axis);
}

static Tensor lowerPad(Node &n, onnx::PadOp op) {
  Tensor x = n.input(op.getData());
  StringRef mode = op.getMode();
  if (!llvm::is_contained({"constant", "edge", "reflect", "wrap"}, mode))
    n.reject("'mode' is '{0}', but must be 'constant', 'edge', 'reflect' or "
             "'wrap'",
             mode);
  SmallVector<int64_t> axes = getAxes(n, op.getAxes(), x.rank(), x.rank());
  Shape pads = n.sizes(n.input(op.getPads()), "pads");
  if (pads.size() != 2 * axes.size())
    n.reject("'pads' has {0} elements for {1} axes", pads.size(), axes.size());
  std::optional<Tensor> fill = n.optionalInput(op.getConstantValue());
  if (fill)
    fill = n.single(*fill, "constant_value");

  // Negative pads crop first. The other modes repeat what is left.
  Shape shape(x.shape()), kept(x.shape());
  for (auto [k, axis] : llvm::enumerate(axes)) {
    const Expr &before = pads[k], &after = pads[k + axes.size()];
    shape[axis] = n.dimension(x.dim(axis) + before + after);
    if (mode == "constant")
      continue;
    kept[axis] = n.dimension(x.dim(axis) + min(before, 0) + min(after, 0));
    n.require(kept[axis] - min(shape[axis], 1),
              "an axis has no elements to pad with", kept[axis], shape[axis]);
  }
  return n.map(shape, [&](Index i) {
    for (auto [axis, before] : llvm::zip(axes, pads)) {
      const Expr &size = kept[axis];
      Expr at = i[axis] - max(before, 0);
      if (mode == "edge") {
        at = min(max(at, 0), size - 1);
      } else if (mode == "wrap") {
        at = mod(at, size, n.getExtents());
      } else if (mode == "reflect" && shape[axis] != size) {
        Expr period = max(2 * size - 2, 1), phase = mod(at, period);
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
  ops.add<onnx::SliceOp>(lowerSlice);
  ops.add<onnx::SplitOp>(lowerSplit);
  ops.add<onnx::ConcatOp>(lowerConcat);
  ops.add<onnx::PadOp>(lowerPad);
  ops.add<onnx::TriluOp>(lowerTrilu);
}

} // namespace lapidary
