#ifndef LAPIDARY_DIALECTS_ONNX_DTYPE_H
#define LAPIDARY_DIALECTS_ONNX_DTYPE_H

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <cstdint>

namespace lapidary {

/// An element type: a row of runtime/dtypes.def, which explains the columns.
struct Dtype {
  enum Kind : uint8_t { Bool, Signed, Unsigned, Float, Complex, String };

  int32_t code;
  llvm::StringLiteral name;
  Kind kind;
  int64_t bits;
  llvm::StringLiteral cType;
  /// Also the size of the C type.
  int64_t alignment;
  llvm::StringLiteral onnxName, numpyName, npyName;
  /// The format of a float, or of each part of a complex number; else null.
  const llvm::fltSemantics *semantics;

  /// Whether the elements lie end to end, from the low bits of a byte up.
  bool isPacked() const { return bits < 8; }
  /// Saturates.
  int64_t bytesOf(int64_t count) const;
  /// Whether it stands for real numbers. A float of 8 bits or fewer has so few
  /// values that it counts as a code.
  bool isReal() const { return bits >= 16 && semantics; }
};

llvm::ArrayRef<Dtype> allDtypes();

/// Returns null if ONNX has no such type.
const Dtype *findDtype(int64_t code);

} // namespace lapidary

#endif // LAPIDARY_DIALECTS_ONNX_DTYPE_H
