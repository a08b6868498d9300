// Ops that write at indices from the data.

#include "passes/legalize/ops/movement/Scatters.h"

#include "dialects/nn/Routine.h"
#include "dialects/onnx/OnnxDialect.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Complex.h"
#include "passes/legalize/ops/Lowerings.h"

namespace lapidary {

using nn::Combiner;

/// For each outer index, whether each chunk's positions are below the next's.
static Tensor areChunksApart(Node &n, Tensor positions, const Expr &chunkSize) {
  Expr chunks = ceilDiv(positions.dim(1), chunkSize);
  auto bound = [&](Combiner combiner, int64_t padding) {
    return n.map({positions.dim(0), chunks}, [&](const Index &i) {
      return n.reduce(
          combiner, {chunkSize, positions.dim(2)}, [&](const Index &k) {
            return positions.padded({i[0], i[1] * chunkSize + k[0], k[1]}, 1,
                                    n.scalar(padding));
          });
    });
  };
  Tensor lowest = bound(Combiner::Min, maxSize);
  Tensor highest = bound(Combiner::Max, 0);
  return n.map({positions.dim(0)}, [&](const Index &i) {
    return n.reduce(Combiner::Min, {max(chunks - 1, 0)}, [&](const Index &k) {
      return lowest({i[0], k[0] + 1}) - highest({i[0], k[0]});
    }) > 0;
  });
}

Tensor Scatter::into(Node &n, Tensor data,
                     function_ref<Index(const Index &)> locate) const {
  // Whole rows move in lockstep. Else a task takes a cache line of each.
  int64_t width = positions.dim(2) == 1 ? 1 : 16;
  Expr count = updates.dim(1), inner = updates.dim(2);
  std::optional<Tensor> apart;
  if (!isAtMost(count, chunkSize))
    apart = areChunksApart(n, positions, chunkSize);

  Routine r(n);
  Routine::Buffer y = r.update(data);
  Shape tasks = {updates.dim(0), ceilDiv(count, chunkSize),
                 ceilDiv(inner, width)};
  r.run(tasks, [&](const Index &task) {
    Expr begin = task[1] * chunkSize, end = min(begin + chunkSize, count);
    // Where chunks may meet, the first task does the work of all.
    if (apart)
      end = n.index(select((*apart)({task[0]}), n.scalar(end),
                           n.scalar(isEqual(task[1], 0) * count)));
    Expr first = task[2] * width;
    r.loop(begin, end, [&](const Expr &k) {
      auto write = [&](const Expr &i) {
        Scalar position = positions({task[0], k, width == 1 ? 0 : i});
        Index at = locate({task[0], n.index(position), i});
        y.set(at, merge(y(at), updates({task[0], k, i})));
      };
      if (width == 1)
        write(first);
      else
        r.loop(first, min(first + width, inner), write);
    });
  });
  return y.finished();
}

Tensor Scatter::into(Node &n, Tensor data) const {
  return into(n, data, [](const Index &at) { return at; });
}

Tensor Scatter::intoZeros(Node &n, const Expr &size) const {
  return into(n, n.zeros({updates.dim(0), size, updates.dim(2)},
                         updates.getElementType()));
}

Scatter scatterFlat(Node &n, Tensor positions, Tensor updates) {
  Shape line = {1, updates.count(), 1};
  return {n.reshape(positions, line), n.reshape(updates, line)};
}

using Merge = decltype(Scatter::merge);
/// Scatters some updates into some data, at the positions that a node has.
using Write = function_ref<Tensor(Tensor data, Tensor updates, Merge merge)>;

static Merge getMerge(StringRef reduction, Type element) {
  bool adds = reduction == "add";
  return [=](Scalar old, Scalar update) {
    if (reduction == "none")
      return update;
    if (isa<ComplexType>(element)) {
      Complex a = Complex::unpack(old), b = Complex::unpack(update);
      return (adds ? a + b : a * b).pack();
    }
    if (adds)
      return element.isInteger(1) ? old | update : old + update;
    if (reduction == "mul")
      return old * update;
    return reduction == "max" ? max(old, update) : min(old, update);
  };
}

/// The mean of each element and its updates, from sums that cannot overflow.
/// That of integers is rounded down.
static Tensor scatterMean(Node &n, Tensor x, Tensor updates, Write write) {
  auto total = [&](function_ref<Scalar(Scalar)> part) {
    auto apply = [&](Tensor values) {
      return n.map(values.shape(),
                   [&](const Index &i) { return part(values(i)); });
    };
    return write(apply(x), apply(updates), std::plus());
  };
  Type element = x.getElementType(), i64 = n.getI64Type(), f64 = n.getF64Type();
  Tensor counts = total([&](Scalar) { return n.scalar(1); });
  if (isa<FloatType>(element)) {
    auto mean = [&](double scale) {
      Tensor sums = total([&](Scalar value) { return value.to(f64) * scale; });
      return n.map(x.shape(), [&](const Index &i) {
        return sums(i) / counts(i).to(f64) / scale;
      });
    };
    if (!element.isF64())
      return mean(1);
    return n.elementwise({mean(1), mean(0x1p-64)}, [](ArrayRef<Scalar> means) {
      return select(abs(means[0]) < INFINITY, means[0], means[1]);
    });
  }
  if (!element.isInteger(64))
    return n.elementwise(
        {total([&](Scalar value) { return value.to(i64); }), counts},
        [](ArrayRef<Scalar> parts) { return floorDiv(parts[0], parts[1]); });

  // A long division, in digits of 32 bits.
  Tensor high = total([&](Scalar value) { return (value >> 32).to(i64); });
  Tensor low = total([&](Scalar value) { return value.to(i64) & UINT32_MAX; });
  return n.map(x.shape(), [&](const Index &i) {
    Type u64 = n.getIntegerType(64, /*isSigned=*/false);
    Scalar first = floorDiv(high(i), counts(i));
    Scalar rest = ((high(i) - first * counts(i)) << 32) + low(i);
    return (first << 32) + (rest.to(u64) / counts(i).to(u64)).to(i64);
  });
}

/// Joins `updates` to the data of `op`, as its 'reduction' says.
template <typename OpT>
static Tensor applyReduction(Node &n, OpT op, Tensor updates, Write write) {
  StringRef name = requireOneOf(n, "reduction", op.getReduction(),
                                {"none", "add", "mul", "max", "min", "mean"});
  Type element = getElementTypeOrSelf(op.getData());
  auto forbid = [&](bool isMeaningless, StringRef what) {
    if (isMeaningless && name != "none")
      n.reject("'reduction' is '{0}', which has no meaning for {1}", name,
               what);
  };
  forbid(isa<onnx::StringType>(element), "strings");
  forbid(isa<ComplexType>(element) && name != "add" && name != "mul",
         "complex numbers");
  forbid(element.isInteger(1) && name == "mean", "bools");

  Tensor x = n.input(op.getData());
  if (name == "mean")
    return scatterMean(n, x, updates, write);
  // One element may get millions of updates, each of which would be rounded.
  if (name == "add" && isa<FloatType>(element))
    return write(n.convert(x, n.getF64Type()), updates,
                 [](Scalar old, Scalar update) {
                   return old + update.to(old.getElementType());
                 });
  // The updates may not have been rounded.
  return write(x.getElementType() == updates.getElementType() ? x : n.widen(x),
               updates, getMerge(name, element));
}

static Tensor lowerScatterElements(Node &n, onnx::ScatterElementsOp op) {
  Tensor x = n.input(op.getData()), indices = n.input(op.getIndices());
  int64_t axis = n.axis(op.getAxis(), x.rank());
  requireElementIndices(n, x, indices, axis);
  Tensor updates =
      requireShape(n, n.input(op.getUpdates()), indices.shape(), "updates");
  Tensor positions = n.map(indices.shape(), [&](const Index &i) {
    return n.scalar(wrapIndex(n, indices(i), x.dim(axis)));
  });
  auto locate = [&](const Index &i) {
    return join({delinearize(i[0], indices.shape().take_front(axis)), i[1],
                 delinearize(i[2], indices.shape().drop_front(axis + 1))});
  };
  auto write = [&](Tensor data, Tensor values, Merge merge) {
    Scatter scatter{foldAround(n, positions, axis), foldAround(n, values, axis),
                    std::move(merge)};
    return scatter.into(n, data, locate);
  };
  return applyReduction(n, op, updates, write);
}

static Tensor lowerScatterND(Node &n, onnx::ScatterNDOp op) {
  Tensor x = n.input(op.getData()), indices = n.input(op.getIndices());
  Tensor updates = n.input(op.getUpdates());
  n.requireRank(indices, 1, INT64_MAX, "indices");
  n.requireRank(updates, indices.rank() - 1, indices.rank() - 1 + x.rank(),
                "updates");
  // The ranks tell it even if the last size of 'indices' is dynamic.
  int64_t depth = x.rank() + indices.rank() - 1 - updates.rank();
  n.requireEqual(indices.dim(-1), depth,
                 "the last size of 'indices' is not what the rank of 'updates' "
                 "calls for");
  ArrayRef<Expr> indexed = x.shape().take_front(depth);
  ArrayRef<Expr> slice = x.shape().drop_front(depth);
  for (const Expr &size : indexed)
    requireElements(n, size, indices);
  Shape shape(indices.shape().drop_back());
  Expr count = product(shape);
  llvm::append_range(shape, slice);
  updates = requireShape(n, updates, shape, "updates");

  Tensor tuples = n.reshape(indices, {count, depth});
  Tensor positions = n.map({1, count, 1}, [&](const Index &i) {
    Index at;
    for (int64_t k = 0; k < depth; ++k)
      at.push_back(wrapIndex(n, tuples({i[1], k}), indexed[k]));
    return n.scalar(linearize(at, indexed));
  });
  auto write = [&](Tensor data, Tensor values, Merge merge) {
    Scatter scatter{positions, n.reshape(values, {1, count, product(slice)}),
                    std::move(merge)};
    Tensor rows = n.reshape(data, {1, product(indexed), product(slice)});
    return n.reshape(scatter.into(n, rows), x.shape());
  };
  return applyReduction(n, op, updates, write);
}

/// The input `output_shape`, or else the shape that the attributes give.
static Shape getUnpooledShape(Node &n, onnx::MaxUnpoolOp op, Tensor x) {
  size_t rank = x.rank() - 2;
  Shape kernel = requireList(n, "kernel_shape", op.getKernelShape(), rank, 1);
  Shape strides = requireList(n, "strides", op.getStrides(), rank, 1);
  if (std::optional<Tensor> given = n.optionalInput(op.getOutputShape()))
    return requireSizes(n, *given, x.rank(), "output_shape");
  Shape pads = requireList(n, "pads", op.getPads(), 2 * rank, 0);
  Shape shape(x.shape().take_front(2));
  for (auto [k, size] : llvm::enumerate(x.shape().drop_front(2)))
    shape.push_back((size - 1) * strides[k] + kernel[k] - pads[k] -
                    pads[rank + k]);
  return shape;
}

static Tensor lowerMaxUnpool(Node &n, onnx::MaxUnpoolOp op) {
  Tensor x = n.input(op.getX());
  n.requireRank(x, 3, INT64_MAX, "X");
  Tensor indices = requireShape(n, n.input(op.getI()), x.shape(), "I");
  Shape shape = getUnpooledShape(n, op, x);
  for (Expr &size : shape)
    size = n.dimension(size);

  Expr size = product(shape);
  requireElements(n, size, indices);
  Tensor positions = n.map(x.shape(), [&](const Index &i) {
    return n.scalar(n.checkedIndex(indices(i), size));
  });
  Scatter scatter = scatterFlat(n, positions, x);
  // Indices that come from a MaxPool stay in their channel.
  scatter.chunkSize = max(product(x.shape().drop_front(2)), 1);
  return n.reshape(scatter.intoZeros(n, size), shape);
}

void addScatters(Registry &ops) {
  constexpr StringRef reductions =
      "Strings take no `reduction`, complex numbers only `add` and `mul`, and "
      "bools all but `mean`.";
  ops.add<onnx::MaxUnpoolOp>(lowerMaxUnpool).listsFrom(2);
  ops.add<onnx::ScatterElementsOp>(lowerScatterElements).condition(reductions);
  ops.add<onnx::ScatterNDOp>(lowerScatterND).condition(reductions);
}

} // namespace lapidary
