#include "passes/legalize/Reductions.h"

#include "passes/legalize/Registry.h"

namespace lapidary {

using nn::Combiner;

Reduction::Reduction(Node &n, ArrayRef<Expr> shape, ArrayRef<int64_t> reduced)
    : n(n), axes(reduced), kept(shape) {
  llvm::sort(axes);
  for (int64_t axis : axes)
    extents.push_back(std::exchange(kept[axis], 1));
}

Tensor Reduction::reduce(Combiner combiner,
                         TensorBuilder::Formula formula) const {
  return map([&](Index i) {
    return n.reduce(combiner, extents, [&](const Index &inner) {
      for (auto [axis, k] : llvm::zip_equal(axes, inner))
        i[axis] = k;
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
  return map([&](const Index &i) {
    return sums(i) / n.scalar(product(extents)).to(sums.getElementType());
  });
}

Tensor Reduction::dropAxes(Tensor result) const {
  Shape shape = kept;
  for (int64_t axis : llvm::reverse(axes))
    shape.erase(shape.begin() + axis);
  return n.reshape(result, shape);
}

Index Reduction::project(Index index) const {
  for (int64_t axis : axes)
    index[axis] = 0;
  return index;
}

/// Registers a Reduce op; `apply(reduction, x)` gives its result.
template <typename OpT, typename Function>
static void addReduce(Registry &ops, Function apply) {
  ops.add<OpT>([apply](Node &n, OpT op) {
    Tensor x = n.input(op.getData());
    SmallVector<int64_t> axes;
    if (std::optional<Tensor> given = n.optionalInput(op.getAxes()))
      axes = n.axes(n.constants(*given, "axes"), x.rank());
    if (axes.empty() && op.getNoopWithEmptyAxes() == 0)
      llvm::append_range(axes, llvm::seq(x.rank()));
    Reduction reduction(n, x.shape(), axes);
    Tensor result = apply(reduction, x);
    return op.getKeepdims() != 0 ? result : reduction.dropAxes(result);
  });
}

static auto reduceWith(Combiner combiner) {
  return
      [=](const Reduction &over, Tensor x) { return over.reduce(combiner, x); };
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

template <typename OpT, Combiner combiner>
static Tensor lowerArgReduce(Node &n, OpT op) {
  Tensor x = n.input(op.getData());
  int64_t axis = n.axis(op.getAxis(), x.rank());
  n.require(x.dim(axis) - 1, "the axis has fewer elements than it needs",
            x.dim(axis), 1);
  Reduction over(n, x.shape(), axis);
  Tensor best = over.reduce(combiner, x);
  bool last = op.getSelectLastIndex() != 0;
  Tensor result =
      over.reduce(last ? Combiner::Max : Combiner::Min, [&](const Index &i) {
        Scalar wins = (x(i) == best(over.project(i))) | isNan(x(i));
        return select(wins, n.scalar(i[axis]), n.scalar(last ? 0 : maxSize));
      });
  return op.getKeepdims() != 0 ? result : over.dropAxes(result);
}

void addReductions(Registry &ops) {
  using namespace onnx;
  addReduce<ReduceSumOp>(ops, reduceWith(Combiner::Add));
  addReduce<ReduceProdOp>(ops, reduceWith(Combiner::Mul));
  addReduce<ReduceMaxOp>(ops, reduceWith(Combiner::Max));
  addReduce<ReduceMinOp>(ops, reduceWith(Combiner::Min));
  addReduce<ReduceMeanOp>(
      ops, [](const Reduction &over, Tensor x) { return over.mean(x); });
  addReduce<ReduceL2Op>(ops, reduceL2);
  addReduce<ReduceLogSumExpOp>(ops, reduceLogSumExp);
  ops.add<ArgMaxOp>(lowerArgReduce<ArgMaxOp, Combiner::Max>);
  ops.add<ArgMinOp>(lowerArgReduce<ArgMinOp, Combiner::Min>);
}

} // namespace lapidary
