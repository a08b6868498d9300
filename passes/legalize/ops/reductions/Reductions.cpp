#include "passes/legalize/ops/reductions/Reductions.h"

#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Lowerings.h"

namespace lapidary {

using nn::Combiner;

Reduction::Reduction(Node &n, ArrayRef<Expr> shape, const Axes &reduced)
    : n(n), axes(reduced), whole(shape),
      kept(axes.resize(shape, Shape(axes.size(), 1))) {
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (axes.contains(dim) == 0)
      continue;
    dims.push_back(dim);
    extents.push_back(shape[dim]);
  }
}

/// Each kernel is dense, as one for all axes at once could not be.
Tensor Reduction::reduceInTurn(Combiner combiner, Tensor values) const {
  Shape shape = whole;
  for (int64_t k = 0; k < axes.size(); ++k) {
    Axes axis = axes[k];
    Tensor split = n.reshape(values, axis.splitAround(shape));
    values = Reduction(n, split.shape(), 1).reduce(combiner, split);
    shape = axis.resize(shape, Expr(1));
  }
  return n.reshape(values, kept);
}

Tensor Reduction::reduce(Combiner combiner,
                         TensorBuilder::Formula formula) const {
  if (!axes.isKnown())
    return reduceInTurn(combiner, n.map(whole, formula));
  return map([&](Index i) {
    return n.reduce(combiner, extents, [&](const Index &inner) {
      for (auto [dim, k] : llvm::zip_equal(dims, inner))
        i[dim] = k;
      return formula(i);
    });
  });
}

Tensor Reduction::mean(TensorBuilder::Formula formula) const {
  Tensor sums = reduce(Combiner::Add, [&](const Index &i) {
    Scalar x = formula(i);
    if (x.isFloat())
      return x;
    return x.to(x.isUnsigned() ? n.getIntegerType(64, false) : n.getI64Type());
  });
  Expr count = axes.isKnown() ? product(extents)
                              : floorDiv(product(whole), product(kept));
  return map([&](const Index &i) {
    return sums(i) / n.scalar(count).to(sums.getElementType());
  });
}

Tensor Reduction::dropAxes(Tensor result) const {
  return n.reshape(result, axes.removeFrom(kept));
}

Index Reduction::project(Index index) const {
  for (size_t dim : dims)
    index[dim] = min(index[dim], kept[dim] - 1, n.getExtents());
  return index;
}

/// Registers a Reduce op; `apply(reduction, x)` gives its result.
template <typename OpT, typename Function>
static void addReduce(Registry &ops, Function apply) {
  auto lower = [apply](Node &n, OpT op) -> Results {
    Tensor data = n.input(op.getData());
    auto reduce = [&](const Axes &named) {
      Tensor x = data;
      Axes reduced = named.size() == 0 && op.getNoopWithEmptyAxes() == 0
                         ? Axes::leading(n, x.rank(), x.rank())
                         : named;
      Shape kept = reduced.resize(x.shape(), Shape(reduced.size(), 1));
      // Whichever a single axis is, it is the middle one of three.
      bool splits = !reduced.isKnown() && reduced.size() == 1;
      if (splits)
        x = n.reshape(x, reduced.splitAround(x.shape()));
      Tensor result = apply(splits ? Reduction(n, x.shape(), 1)
                                   : Reduction(n, x.shape(), reduced),
                            x);
      return n.reshape(result,
                       op.getKeepdims() != 0 ? kept : reduced.removeFrom(kept));
    };
    if (std::optional<Tensor> given = n.optionalInput(op.getAxes()))
      return lowerForSetOfAxes(n, *given, data.rank(), reduce);
    return {reduce(Axes::leading(n, 0, data.rank()))};
  };
  ops.add<OpT>(lower).listsFrom(1);
}

static auto reduceWith(Combiner combiner) {
  return
      [=](const Reduction &over, Tensor x) { return over.reduce(combiner, x); };
}

static Tensor reduceL1(const Reduction &over, Tensor x) {
  return over.reduce(Combiner::Add, [&](const Index &i) { return abs(x(i)); });
}

static Tensor reduceSumSquare(const Reduction &over, Tensor x) {
  return over.reduce(Combiner::Add,
                     [&](const Index &i) { return x(i) * x(i); });
}

static Tensor reduceLogSum(const Reduction &over, Tensor x) {
  Tensor sums =
      over.reduce(Combiner::Add, [&](const Index &i) { return toReal(x(i)); });
  return over.map([&](const Index &i) { return log(sums(i)); });
}

static Tensor reduceL2(const Reduction &over, Tensor x) {
  Tensor squares = over.reduce(Combiner::Add, [&](const Index &i) {
    return toReal(x(i)) * toReal(x(i));
  });
  return over.map([&](const Index &i) { return sqrt(squares(i)); });
}

static Tensor reduceLogSumExp(const Reduction &over, Tensor x) {
  Tensor highest = over.reduce(Combiner::Max, x);
  auto shift = [&](const Index &i) {
    Scalar value = toReal(highest(i));
    return select(abs(value) < INFINITY, value, value.like(0));
  };
  Tensor sums = over.reduce(Combiner::Add, [&](const Index &i) {
    return exp(toReal(x(i)) - shift(over.project(i)));
  });
  return over.map([&](const Index &i) { return log(sums(i)) + shift(i); });
}

/// Where along `axis` the first or the last extreme of `x` is.
static Tensor findExtreme(Node &n, Tensor x, int64_t axis, Combiner combiner,
                          bool last) {
  Reduction over(n, x.shape(), axis);
  Tensor best = over.reduce(combiner, x);
  return over.reduce(last ? Combiner::Max : Combiner::Min, [&](const Index &i) {
    Scalar wins = (x(i) == best(over.project(i))) | isNan(x(i));
    return select(wins, n.scalar(i[axis]), n.scalar(last ? 0 : maxSize));
  });
}

template <typename OpT, Combiner combiner>
static Tensor lowerArgReduce(Node &n, OpT op) {
  Tensor x = n.input(op.getData());
  int64_t axis = n.axis(op.getAxis(), x.rank());
  n.require(x.dim(axis) - 1, "the axis has fewer elements than it needs",
            x.dim(axis), 1);
  Tensor result =
      findExtreme(n, x, axis, combiner, op.getSelectLastIndex() != 0);
  return op.getKeepdims() != 0 ? result
                               : Reduction(n, x.shape(), axis).dropAxes(result);
}

static Tensor lowerHardmax(Node &n, onnx::HardmaxOp op) {
  Tensor x = n.input(op.getInput());
  int64_t axis = n.axis(op.getAxis(), x.rank());
  Tensor winners = findExtreme(n, x, axis, Combiner::Max, /*last=*/false);
  return n.map(x.shape(), x.getElementType(), [&](Index i) {
    Scalar position = n.scalar(std::exchange(i[axis], 0));
    return (position == winners(i)).to(x.getElementType());
  });
}

void addReductions(Registry &ops) {
  using namespace onnx;
  addReduce<ReduceSumOp>(ops, reduceWith(Combiner::Add));
  addReduce<ReduceProdOp>(ops, reduceWith(Combiner::Mul));
  addReduce<ReduceMaxOp>(ops, reduceWith(Combiner::Max));
  addReduce<ReduceMinOp>(ops, reduceWith(Combiner::Min));
  addReduce<ReduceMeanOp>(
      ops, [](const Reduction &over, Tensor x) { return over.mean(x); });
  addReduce<ReduceL1Op>(ops, reduceL1);
  addReduce<ReduceL2Op>(ops, reduceL2);
  addReduce<ReduceSumSquareOp>(ops, reduceSumSquare);
  addReduce<ReduceLogSumOp>(ops, reduceLogSum);
  addReduce<ReduceLogSumExpOp>(ops, reduceLogSumExp);
  ops.add<ArgMaxOp>(lowerArgReduce<ArgMaxOp, Combiner::Max>);
  ops.add<ArgMinOp>(lowerArgReduce<ArgMinOp, Combiner::Min>);
  ops.add<HardmaxOp>(lowerHardmax);
}

} // namespace lapidary
