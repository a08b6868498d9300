#ifndef LAPIDARY_COMPILER_PACKAGE_DTYPE_H
#define LAPIDARY_COMPILER_PACKAGE_DTYPE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <cstdint>

namespace lapidary {

/// An element type, as the C API knows it.
struct Dtype {
  /// ONNX's type code.
  int32_t code;
  llvm::StringLiteral name;
  int64_t bytes;
  /// The C type that holds one element, or its bits.
  llvm::StringLiteral cType;
};

/// All that an input or an output can have.
llvm::ArrayRef<Dtype> allDtypes();

/// Returns null if the C API has no such type.
const Dtype *findDtype(int32_t code);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_PACKAGE_DTYPE_H
