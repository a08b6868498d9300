// The MLIR types of the rows that Dtype.h gives.

#ifndef LAPIDARY_DIALECTS_ONNX_ELEMENTTYPES_H
#define LAPIDARY_DIALECTS_ONNX_ELEMENTTYPES_H

#include "mlir/IR/Types.h"

namespace lapidary::onnx {

/// Returns the element type for ONNX's type `code`, or null if there is no
/// such type. Bool is `i1`, and signed integers are signless.
mlir::Type getElementType(mlir::MLIRContext *context, int64_t code);

/// The inverse of `getElementType`. Any other type gives 0, ONNX's "undefined".
int32_t getTypeCode(mlir::Type type);

/// Returns what messages call a value of `type`, leaving out its shape:
/// "float32", "optional<sequence<int8>>", "map<string, float32>".
std::string describeType(mlir::Type type);

} // namespace lapidary::onnx

#endif // LAPIDARY_DIALECTS_ONNX_ELEMENTTYPES_H
