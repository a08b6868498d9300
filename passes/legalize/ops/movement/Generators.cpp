// Ops that make a tensor from attributes and sizes.

#include "dialects/nn/Constants.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Vectors.h"
#include "passes/legalize/ops/Lowerings.h"

namespace lapidary {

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
  for (const Expr &size : n.sizesOfAxes(n.input(op.getInput()), "input"))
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
    span = select(step < 0, -span, span);
    // This form is the simpler size, but a long step would overflow it.
    if (std::abs(n.number(delta).value_or(INFINITY)) <= INT32_MAX)
      return (span + abs(step) - 1) / abs(step);
    return select(span > 0, (span - 1) / abs(step) + 1, span.like(0));
  });
  return n.map({n.dimension(max(count, 0))}, [&](const Index &i) {
    return start({}) + n.scalar(i[0]).to(start({}).getType()) * delta({});
  });
}

static Tensor lowerEyeLike(Node &n, onnx::EyeLikeOp op) {
  Tensor x = n.input(op.getInput());
  n.requireRank(x, 2, 2, "input");
  Type type = n.getDeclaredType();
  return n.map(x.shape(), type, [&](const Index &i) {
    return (n.scalar(i[1] - i[0]) == op.getK()).to(type);
  });
}

static Tensor lowerOneHot(Node &n, onnx::OneHotOp op) {
  Tensor indices = n.input(op.getIndices());
  Tensor values = requireShape(n, n.input(op.getValues()), {2}, "values");
  Expr depth = n.dimension(
      requireSizes(n, n.convert(n.input(op.getDepth()), n.getI64Type()), 1,
                   "depth")
          .front());
  int64_t axis = n.axis(op.getAxis(), indices.rank() + 1);
  Shape shape(indices.shape());
  shape.insert(shape.begin() + axis, depth);
  return n.map(shape, values.getElementType(), [&](Index i) {
    Scalar position = n.scalar(i[axis]);
    i.erase(i.begin() + axis);
    Scalar given = indices(i), index = given.to(n.getI64Type());
    if (!given.isUnsigned())
      index = select(index < 0, index + n.scalar(depth), index);
    return select(index == position, values(Expr(1)), values(Expr(0)));
  });
}

void addGenerators(Registry &ops) {
  ops.add<onnx::ConstantOp>(
      [](Node &n, onnx::ConstantOp op) { return n.literal(op.getValue()); });
  ops.add<onnx::ConstantOfShapeOp>(lowerConstantOfShape)
      .listsFrom(0)
      .condition(hasShortLength("input"));
  ops.add<onnx::EyeLikeOp>(lowerEyeLike);
  ops.add<onnx::OneHotOp>(lowerOneHot).listsFrom(1);
  ops.add<onnx::RangeOp>(lowerRange).listsFrom(0);
  ops.add<onnx::ShapeOp>(lowerShape);
  ops.add<onnx::SizeOp>(lowerSize);
}

} // namespace lapidary
