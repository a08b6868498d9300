// Ops that make a tensor from attributes and sizes.

#include "dialects/nn/Constants.h"
#include "passes/legalize/Registry.h"

namespace lapidary {

/// A vector of the given sizes.
static Tensor makeSizes(Node &n, ArrayRef<Expr> sizes) {
  return n.map({std::ssize(sizes)}, [&](const Index &i) {
    Scalar value = n.scalar(0);
    for (auto [position, size] : llvm::enumerate(sizes))
      value = select(n.scalar(i[0]) == position, n.scalar(size), value);
    return value;
  });
}

static Tensor lowerShape(Node &n, onnx::ShapeOp op) {
  Tensor x = n.input(op.getData());
  auto clamp = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
  };
  int64_t start = clamp(op.getStart());
  int64_t end = std::max(start, clamp(op.getEnd().value_or(x.rank())));
  return makeSizes(n, x.shape().slice(start, end - start));
}

static Tensor lowerSize(Node &n, onnx::SizeOp op) {
  Expr count = n.input(op.getData()).count();
  return n.map({}, [&](const Index &) { return n.scalar(count); });
}

static Tensor lowerConstantOfShape(Node &n, onnx::ConstantOfShapeOp op) {
  Shape shape;
  for (const Expr &size : n.sizes(n.input(op.getInput()), "input"))
    shape.push_back(n.dimension(size));
  ElementsAttr value = op.getValueAttr();
  if (value && value.size() != 1)
    n.reject("'value' has {0} elements, but must have one", value.size());
  return n.map(shape, n.getDeclaredType(), [&](const Index &) {
    TypedAttr fill = value ? getElement(value, 0) : n.getF32FloatAttr(0);
    return Scalar(n, arith::ConstantOp::create(n, fill));
  });
}

static Tensor lowerRange(Node &n, onnx::RangeOp op) {
  Tensor start = n.single(n.input(op.getStart()), "start");
  Tensor limit = n.single(n.input(op.getLimit()), "limit");
  Tensor delta = n.single(n.input(op.getDelta()), "delta");
  Expr steps = n.size([&] { return delta({}) != 0; });
  n.require(steps - 1, "'delta' must not be zero", steps, 0);

  Expr count = n.size([&] {
    if (start({}).isFloat())
      return ceil((limit({}) - start({})) / delta({}));
    auto wide = [&](Tensor x) { return x({}).to(n.getI64Type()); };
    Scalar step = wide(delta), span = wide(limit) - wide(start);
    return (select(step < 0, -span, span) + abs(step) - 1) / abs(step);
  });
  return n.map({n.dimension(max(count, 0))}, [&](const Index &i) {
    return start({}) + n.scalar(i[0]).to(start({}).getType()) * delta({});
  });
}

void addGenerators(Registry &ops) {
  ops.add<onnx::ConstantOp>(
      [](Node &n, onnx::ConstantOp op) { return n.constant(op.getValue()); });
  ops.add<onnx::ConstantOfShapeOp>(lowerConstantOfShape);
  ops.add<onnx::RangeOp>(lowerRange);
  ops.add<onnx::ShapeOp>(lowerShape);
  ops.add<onnx::SizeOp>(lowerSize);
}

} // namespace lapidary
