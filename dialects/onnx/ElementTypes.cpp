#include "dialects/onnx/ElementTypes.h"

#include "dialects/onnx/OnnxDialect.h"

#include "mlir/IR/TypeUtilities.h"

#include <array>

using namespace mlir;
using namespace lapidary;

namespace {

struct ElementType {
  llvm::StringLiteral name;
  int64_t bits = 0;
  Type (*get)(MLIRContext *) = nullptr;
};

} // namespace

template <typename T> static Type getSimple(MLIRContext *context) {
  return T::get(context);
}

template <unsigned Width> static Type getSignless(MLIRContext *context) {
  return IntegerType::get(context, Width);
}

template <unsigned Width> static Type getUnsigned(MLIRContext *context) {
  return IntegerType::get(context, Width, IntegerType::Unsigned);
}

template <typename PartT> static Type getComplex(MLIRContext *context) {
  return ComplexType::get(PartT::get(context));
}

/// Indexed by ONNX's type code.
static constexpr auto elementTypes = std::to_array<ElementType>({
    {"undefined"},
    {"float32", 32, getSimple<Float32Type>},
    {"uint8", 8, getUnsigned<8>},
    {"int8", 8, getSignless<8>},
    {"uint16", 16, getUnsigned<16>},
    {"int16", 16, getSignless<16>},
    {"int32", 32, getSignless<32>},
    {"int64", 64, getSignless<64>},
    {"string", 0, getSimple<onnx::StringType>},
    {"bool", 8, getSignless<1>},
    {"float16", 16, getSimple<Float16Type>},
    {"float64", 64, getSimple<Float64Type>},
    {"uint32", 32, getUnsigned<32>},
    {"uint64", 64, getUnsigned<64>},
    {"complex64", 64, getComplex<Float32Type>},
    {"complex128", 128, getComplex<Float64Type>},
    {"bfloat16", 16, getSimple<BFloat16Type>},
    {"float8e4m3fn", 8, getSimple<Float8E4M3FNType>},
    {"float8e4m3fnuz", 8, getSimple<Float8E4M3FNUZType>},
    {"float8e5m2", 8, getSimple<Float8E5M2Type>},
    {"float8e5m2fnuz", 8, getSimple<Float8E5M2FNUZType>},
    {"uint4", 4, getUnsigned<4>},
    {"int4", 4, getSignless<4>},
    {"float4e2m1", 4, getSimple<Float4E2M1FNType>},
    {"float8e8m0", 8, getSimple<Float8E8M0FNUType>},
    {"uint2", 2, getUnsigned<2>},
    {"int2", 2, getSignless<2>},
    {"float6e2m3", 6, getSimple<Float6E2M3FNType>},
    {"float6e3m2", 6, getSimple<Float6E3M2FNType>},
});

static const ElementType &lookUp(int64_t code) {
  return elementTypes[code > 0 && code < std::ssize(elementTypes) ? code : 0];
}

Type onnx::getElementType(MLIRContext *context, int64_t code) {
  const ElementType &type = lookUp(code);
  return type.get ? type.get(context) : Type();
}

int32_t onnx::getTypeCode(Type type) {
  for (auto [code, candidate] : llvm::enumerate(elementTypes))
    if (candidate.get && candidate.get(type.getContext()) == type)
      return static_cast<int32_t>(code);
  return 0;
}

StringRef onnx::getTypeName(int32_t code) { return lookUp(code).name; }

int64_t onnx::getElementBits(int32_t code) { return lookUp(code).bits; }

int64_t onnx::getElementBytes(int32_t code) {
  return (getElementBits(code) + 7) / 8;
}

std::string onnx::describeType(Type type) {
  if (auto sequence = dyn_cast<SequenceType>(type))
    return "sequence<" + describeType(sequence.getElementType()) + ">";
  if (auto optional = dyn_cast<OptionalType>(type))
    return "optional<" + describeType(optional.getElementType()) + ">";
  if (auto map = dyn_cast<MapType>(type))
    return "map<" + describeType(map.getKeyType()) + ", " +
           describeType(map.getValueType()) + ">";
  return getTypeName(getTypeCode(getElementTypeOrSelf(type))).str();
}
