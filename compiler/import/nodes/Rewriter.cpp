#include "compiler/import/nodes/Rewriter.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace lapidary::importer {

template <typename T>
static ElementsAttr makeValue(Type element, ArrayRef<int64_t> shape,
                              ArrayRef<T> values) {
  return DenseElementsAttr::get(RankedTensorType::get(shape, element), values);
}

Value Rewriter::op(StringRef opType, Values inputs,
                   ArrayRef<AttributeProto> attributes) const {
  return builder->create(loc, opType, std::move(inputs), attributes);
}

Value Rewriter::scalar(int64_t value) const {
  Type i64 = IntegerType::get(loc.getContext(), 64);
  return builder->createConstant(loc, makeValue<int64_t>(i64, {}, value));
}

Value Rewriter::scalar(double value, Value like) const {
  Type element = getElementTypeOrSelf(like);
  Attribute number = FloatAttr::get(element, value);
  return builder->createConstant(loc,
                                 makeValue<Attribute>(element, {}, number));
}

Value Rewriter::floatScalar(float value) const {
  Type f32 = Float32Type::get(loc.getContext());
  return builder->createConstant(loc, makeValue<float>(f32, {}, value));
}

Value Rewriter::ints(ArrayRef<int64_t> values) const {
  Type i64 = IntegerType::get(loc.getContext(), 64);
  return builder->createConstant(loc,
                                 makeValue(i64, {std::ssize(values)}, values));
}

Value Rewriter::floats(ArrayRef<float> values) const {
  Type f32 = Float32Type::get(loc.getContext());
  return builder->createConstant(loc,
                                 makeValue(f32, {std::ssize(values)}, values));
}

Value Rewriter::cast(Value value, int64_t typeCode) const {
  return op("Cast", {value}, {MakeAttribute("to", typeCode)});
}

Value Rewriter::toInt64(Value value) const {
  return cast(value, ::onnx::TensorProto::INT64);
}

Value Rewriter::size(Value value, int64_t axis) const {
  return op("Shape", {value},
            {MakeAttribute("start", axis), MakeAttribute("end", axis + 1)});
}

Value Rewriter::concat(Values parts) const {
  return op("Concat", std::move(parts), {MakeAttribute("axis", 0)});
}

Value Rewriter::reshape(Value value, Value shape) const {
  return op("Reshape", {value, shape}, {MakeAttribute("allowzero", 1)});
}

} // namespace lapidary::importer
