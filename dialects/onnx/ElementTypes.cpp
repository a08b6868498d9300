#include "dialects/onnx/ElementTypes.h"

#include "dialects/onnx/Dtype.h"
#include "dialects/onnx/OnnxDialect.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace lapidary;
using namespace lapidary::onnx;

template <Dtype::Kind Kind, unsigned Bits, typename T>
static Type makeType(MLIRContext *context) {
  if constexpr (Kind == Dtype::Bool)
    return T::get(context, 1);
  else if constexpr (Kind == Dtype::Signed)
    return T::get(context, Bits);
  else if constexpr (Kind == Dtype::Unsigned)
    return T::get(context, Bits, IntegerType::Unsigned);
  else if constexpr (Kind == Dtype::Complex)
    return ComplexType::get(T::get(context));
  else
    return T::get(context);
}

Type onnx::getElementType(MLIRContext *context, int64_t code) {
  switch (code) {
#define DTYPE(code, name, kind, bits, c, mlir, ...)                            \
  case code:                                                                   \
    return makeType<Dtype::kind, bits, mlir##Type>(context);
#include "runtime/dtypes.def"
  default:
    return {};
  }
}

int32_t onnx::getTypeCode(Type type) {
  for (const Dtype &dtype : allDtypes())
    if (getElementType(type.getContext(), dtype.code) == type)
      return dtype.code;
  return 0;
}

std::string onnx::describeType(Type type) {
  if (auto sequence = dyn_cast<SequenceType>(type))
    return "sequence<" + describeType(sequence.getElementType()) + ">";
  if (auto optional = dyn_cast<OptionalType>(type))
    return "optional<" + describeType(optional.getElementType()) + ">";
  if (auto map = dyn_cast<MapType>(type))
    return "map<" + describeType(map.getKeyType()) + ", " +
           describeType(map.getValueType()) + ">";
  const Dtype *dtype = findDtype(getTypeCode(getElementTypeOrSelf(type)));
  return dtype ? dtype->name.str() : "undefined";
}
