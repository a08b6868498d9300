#ifndef LAPIDARY_DIALECTS_ONNX_ELEMENTTYPES_H
#define LAPIDARY_DIALECTS_ONNX_ELEMENTTYPES_H

#include "mlir/IR/Types.h"

namespace lapidary::onnx {

/// Returns the element type for ONNX's type `code`, or null unless it is one of
/// the 13 plain types. Bool is `i1`, and signed integers are signless.
mlir::Type getElementType(mlir::MLIRContext *context, int64_t code);

/// The inverse of `getElementType`. Any other type gives 0, ONNX's "undefined".
int32_t getTypeCode(mlir::Type type);

/// Returns the name that messages use for a type: "float32", "int8", "string".
llvm::StringRef getTypeName(int32_t code);

/// Returns the size of an element of a plain type, and 0 for any other type.
int64_t getElementBytes(int32_t code);

} // namespace lapidary::onnx

#endif // LAPIDARY_DIALECTS_ONNX_ELEMENTTYPES_H
