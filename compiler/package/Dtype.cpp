#include "compiler/package/Dtype.h"

using namespace lapidary;

llvm::ArrayRef<Dtype> lapidary::allDtypes() {
  static constexpr Dtype dtypes[] = {
#define DTYPE(code, name, bytes, cType) {code, name, bytes, cType},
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
