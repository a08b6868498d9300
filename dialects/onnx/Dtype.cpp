#include "dialects/onnx/Dtype.h"
#include "dialects/onnx/PackedElements.h"
#include "runtime/include/lapidary.h"

using namespace lapidary;

int64_t Dtype::bytesOf(int64_t count) const {
  if (bits < 8)
    return countPackedBytes(count, bits);
  return count > INT64_MAX / (bits / 8) ? INT64_MAX : count * (bits / 8);
}

const llvm::fltSemantics *Dtype::semantics() const {
  using llvm::APFloat;
  switch (code) {
  case LAPIDARY_FLOAT64:
  case LAPIDARY_COMPLEX128:
    return &APFloat::IEEEdouble();
  case LAPIDARY_FLOAT32:
  case LAPIDARY_COMPLEX64:
    return &APFloat::IEEEsingle();
  case LAPIDARY_FLOAT16:
    return &APFloat::IEEEhalf();
  case LAPIDARY_BFLOAT16:
    return &APFloat::BFloat();
  case LAPIDARY_FLOAT8E4M3FN:
    return &APFloat::Float8E4M3FN();
  case LAPIDARY_FLOAT8E4M3FNUZ:
    return &APFloat::Float8E4M3FNUZ();
  case LAPIDARY_FLOAT8E5M2:
    return &APFloat::Float8E5M2();
  case LAPIDARY_FLOAT8E5M2FNUZ:
    return &APFloat::Float8E5M2FNUZ();
  case LAPIDARY_FLOAT8E8M0:
    return &APFloat::Float8E8M0FNU();
  case LAPIDARY_FLOAT6E2M3:
    return &APFloat::Float6E2M3FN();
  case LAPIDARY_FLOAT6E3M2:
    return &APFloat::Float6E3M2FN();
  case LAPIDARY_FLOAT4E2M1:
    return &APFloat::Float4E2M1FN();
  default:
    return nullptr;
  }
}

llvm::ArrayRef<Dtype> lapidary::allDtypes() {
  static constexpr Dtype dtypes[] = {
#define DTYPE(code, name, bits, alignment, cType)                              \
  {code, name, bits, alignment, cType},
#include "runtime/dtypes.def"
  };
  return dtypes;
}

const Dtype *lapidary::findDtype(int32_t code) {
  for (const Dtype &dtype : allDtypes())
    if (dtype.code == code)
      return &dtype;
  return nullptr;
}
