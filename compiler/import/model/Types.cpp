#include "compiler/import/model/Types.h"

#include "compiler/import/model/Rejection.h"
#include "compiler/import/model/TensorData.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/OnnxDialect.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;
using llvm::Expected;
using ::onnx::TensorShapeProto;

namespace lapidary::importer {

StringRef getSymbol(const TensorShapeProto::Dimension &dimension) {
  // Some exporters spell "unknown" so, and do not mean that all are equal.
  StringRef symbol = dimension.dim_param();
  return symbol == "?" || symbol == "-1" ? "" : symbol;
}

SmallVector<int64_t> getSizes(const TensorShapeProto &shape) {
  return llvm::map_to_vector(shape.dim(), [](const auto &dimension) {
    bool isStatic = dimension.has_dim_value() && dimension.dim_value() >= 0;
    return isStatic ? dimension.dim_value() : ShapedType::kDynamic;
  });
}

const TypeProto &getInnermost(const TypeProto &type) {
  const TypeProto *inner = &type;
  while (inner->has_sequence_type() || inner->has_optional_type())
    inner = inner->has_sequence_type() ? &inner->sequence_type().elem_type()
                                       : &inner->optional_type().elem_type();
  return *inner;
}

TypeProto &getInnermost(TypeProto &type) {
  if (type.has_sequence_type())
    return getInnermost(*type.mutable_sequence_type()->mutable_elem_type());
  if (type.has_optional_type())
    return getInnermost(*type.mutable_optional_type()->mutable_elem_type());
  return type;
}

SmallVector<StringRef> getSymbols(const TypeProto &type) {
  return llvm::map_to_vector(getInnermost(type).tensor_type().shape().dim(),
                             getSymbol);
}

static Expected<Type> convertTensor(MLIRContext *context,
                                    const TypeProto::Tensor &tensor) {
  SmallVector<int64_t> shape = getSizes(tensor.shape());
  if (llvm::Error error = checkRank(std::ssize(shape)))
    return error;
  SmallVector<int64_t> staticSizes = shape;
  llvm::erase(staticSizes, ShapedType::kDynamic);
  if (llvm::Error error =
          getElementCount(tensor.elem_type(), staticSizes).takeError())
    return error;
  Type element = onnx::getElementType(context, tensor.elem_type());
  if (!tensor.has_shape())
    return UnrankedTensorType::get(element);
  return RankedTensorType::get(shape, element);
}

static Expected<Type> convertMap(MLIRContext *context,
                                 const TypeProto::Map &map) {
  Type key = onnx::getElementType(context, map.key_type());
  Type value =
      onnx::getElementType(context, map.value_type().tensor_type().elem_type());
  if (!key || !value ||
      !(key.isSignlessInteger(64) || isa<onnx::StringType>(key)))
    return reject("it is a map, but not one from int64 or string to scalars",
                  "no operator takes such a map; pass its keys and its values "
                  "as tensors");
  return onnx::MapType::get(context, key, value);
}

static llvm::Error rejectNesting(Type type) {
  return reject("it is " + onnx::describeType(type) +
                    ", which no operator takes",
                "pass the tensors within it one by one");
}

Expected<Type> convertType(MLIRContext *context, const TypeProto &type) {
  switch (type.value_case()) {
  case TypeProto::kTensorType:
    return convertTensor(context, type.tensor_type());
  case TypeProto::kMapType:
    return convertMap(context, type.map_type());
  case TypeProto::kSequenceType: {
    Expected<Type> element =
        convertType(context, type.sequence_type().elem_type());
    if (!element)
      return element;
    auto sequence = onnx::SequenceType::get(*element);
    if (!isa<TensorType, onnx::MapType>(*element))
      return rejectNesting(sequence);
    return sequence;
  }
  case TypeProto::kOptionalType: {
    Expected<Type> element =
        convertType(context, type.optional_type().elem_type());
    if (!element)
      return element;
    auto optional = onnx::OptionalType::get(*element);
    if (isa<onnx::OptionalType>(*element) ||
        !isa<TensorType>(onnx::getInnermostType(*element)))
      return rejectNesting(optional);
    return optional;
  }
  case TypeProto::kSparseTensorType:
    return reject("it is a sparse tensor, which no operator takes",
                  "declare it as a dense tensor");
  case TypeProto::VALUE_NOT_SET:
    return reject("it has no type");
  default:
    return reject("it is an opaque value, which no operator takes",
                  "pass its content as a tensor");
  }
}

Type convertHint(MLIRContext *context, const TypeProto &type) {
  return llvm::expectedToOptional(convertType(context, type)).value_or(Type());
}

TypeProto toProto(Type type) {
  TypeProto proto;
  if (auto sequence = dyn_cast<onnx::SequenceType>(type)) {
    *proto.mutable_sequence_type()->mutable_elem_type() =
        toProto(sequence.getElementType());
  } else if (auto optional = dyn_cast<onnx::OptionalType>(type)) {
    *proto.mutable_optional_type()->mutable_elem_type() =
        toProto(optional.getElementType());
  } else if (auto map = dyn_cast<onnx::MapType>(type)) {
    proto.mutable_map_type()->set_key_type(onnx::getTypeCode(map.getKeyType()));
    *proto.mutable_map_type()->mutable_value_type() =
        toProto(UnrankedTensorType::get(map.getValueType()));
  } else {
    proto.mutable_tensor_type()->set_elem_type(
        onnx::getTypeCode(cast<TensorType>(type).getElementType()));
  }
  return proto;
}

static std::string spellElement(Type element) {
  return StringRef(
             ::onnx::TensorProto::DataType_Name(onnx::getTypeCode(element)))
      .lower();
}

std::string spellType(Type type) {
  if (auto sequence = dyn_cast<onnx::SequenceType>(type))
    return "seq(" + spellType(sequence.getElementType()) + ")";
  if (auto optional = dyn_cast<onnx::OptionalType>(type))
    return "optional(" + spellType(optional.getElementType()) + ")";
  if (auto map = dyn_cast<onnx::MapType>(type))
    return "map(" + spellElement(map.getKeyType()) + ",tensor(" +
           spellElement(map.getValueType()) + "))";
  return "tensor(" + spellElement(cast<TensorType>(type).getElementType()) +
         ")";
}

Type withElementType(Type type, Type element) {
  if (auto sequence = dyn_cast<onnx::SequenceType>(type))
    return onnx::SequenceType::get(
        withElementType(sequence.getElementType(), element));
  if (auto optional = dyn_cast<onnx::OptionalType>(type))
    return onnx::OptionalType::get(
        withElementType(optional.getElementType(), element));
  return isa<TensorType>(type) ? UnrankedTensorType::get(element) : type;
}

Type eraseShape(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(onnx::getInnermostType(type));
  return tensor ? withElementType(type, tensor.getElementType()) : type;
}

Type stripOptional(Type type) {
  auto optional = dyn_cast<onnx::OptionalType>(type);
  return optional ? optional.getElementType() : type;
}

} // namespace lapidary::importer
