#include "dialects/onnx/Dtype.h"

#include "dialects/onnx/OnnxDialect.h"
#include "dialects/onnx/PackedElements.h"

using namespace mlir;
using namespace lapidary;
using namespace lapidary::onnx;

int64_t Dtype::bytesOf(int64_t count) const {
  if (isPacked())
    return countPackedBytes(count, bits);
  return count > INT64_MAX / (bits / 8) ? INT64_MAX : count * (bits / 8);
}

/// Each class of floats has one format, so this needs no context.
template <typename T> static const llvm::fltSemantics *getSemantics() {
  if constexpr (requires(T type) { type.getFloatSemantics(); })
    return &T().getFloatSemantics();
  return nullptr;
}

ArrayRef<Dtype> lapidary::allDtypes() {
  static const Dtype dtypes[] = {
#define DTYPE(code, name, kind, bits, c, mlir, onnx, numpy, npy, dlpack)       \
  {code,      name, Dtype::kind, bits, #c,                                     \
   sizeof(c), onnx, numpy,       npy,  getSemantics<mlir##Type>()},
#include "runtime/dtypes.def"
  };
  return dtypes;
}

const Dtype *lapidary::findDtype(int64_t code) {
  for (const Dtype &dtype : allDtypes())
    if (dtype.code == code)
      return &dtype;
  return nullptr;
}
