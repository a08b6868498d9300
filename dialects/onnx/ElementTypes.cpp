#include "dialects/onnx/ElementTypes.h"

#include "mlir/IR/BuiltinTypes.h"

#include <array>

using namespace mlir;
using namespace lapidary;

namespace {

/// One of ONNX's element types. Only the plain ones have a size and a `get`.
struct ElementType {
  llvm::StringLiteral name;
  int64_t bytes = 0;
  Type (*get)(MLIRContext *) = nullptr;
};

} // namespace

template <typename FloatT> static Type getFloat(MLIRContext *context) {
  return FloatT::get(context);
}

template <unsigned Width> static Type getSignless(MLIRContext *context) {
  return IntegerType::get(context, Width);
}

template <unsigned Width> static Type getUnsigned(MLIRContext *context) {
  return IntegerType::get(context, Width, IntegerType::Unsigned);
}

/// Indexed by ONNX's type code.
static constexpr auto elementTypes = std::to_array<ElementType>({
    {"undefined"},
    {"float32", 4, getFloat<Float32Type>},
    {"uint8", 1, getUnsigned<8>},
    {"int8", 1, getSignless<8>},
    {"uint16", 2, getUnsigned<16>},
    {"int16", 2, getSignless<16>},
    {"int32", 4, getSignless<32>},
    {"int64", 8, getSignless<64>},
    {"string"},
    {"bool", 1, getSignless<1>},
    {"float16", 2, getFloat<Float16Type>},
    {"float64", 8, getFloat<Float64Type>},
    {"uint32", 4, getUnsigned<32>},
    {"uint64", 8, getUnsigned<64>},
    {"complex64"},
    {"complex128"},
    {"bfloat16", 2, getFloat<BFloat16Type>},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4"},
    {"int4"},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2"},
    {"int2"},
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

int64_t onnx::getElementBytes(int32_t code) { return lookUp(code).bytes; }
