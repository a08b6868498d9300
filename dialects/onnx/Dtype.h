#ifndef LAPIDARY_DIALECTS_ONNX_DTYPE_H
#define LAPIDARY_DIALECTS_ONNX_DTYPE_H

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <cstdint>

namespace lapidary {

/// An element type, as the C API knows it.
struct Dtype {
  /// ONNX's type code.
  int32_t code;
  llvm::StringLiteral name;
  int64_t bits;
  /// Also the size of the C type.
  int64_t alignment;
  /// The C type of an array of elements, or of their bits or components.
  llvm::StringLiteral cType;

  /// Those of 6, 4 and 2 bits are packed. Saturates.
  int64_t bytesOf(int64_t count) const;

  /// The format of an element, or of each part of a complex one; null unless it
  /// is a float.
  const llvm::fltSemantics *semantics() const;
  /// Whether it stands for real numbers. A float of 8 bits or fewer has so few
  /// values that it counts as a code.
  bool isReal() const { return bits >= 16 && semantics(); }
};

/// All that an input or an output can have.
llvm::ArrayRef<Dtype> allDtypes();

/// Returns null if the C API has no such type.
const Dtype *findDtype(int32_t code);

} // namespace lapidary

#endif // LAPIDARY_DIALECTS_ONNX_DTYPE_H
