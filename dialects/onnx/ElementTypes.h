#ifndef LAPIDARY_DIALECTS_ONNX_ELEMENTTYPES_H
#define LAPIDARY_DIALECTS_ONNX_ELEMENTTYPES_H

#include "mlir/IR/Types.h"

namespace lapidary::onnx {

/// Returns the element type for ONNX's type `code`, or null if there is no
/// such type. Bool is `i1`, and signed integers are signless.
mlir::Type getElementType(mlir::MLIRContext *context, int64_t code);

/// The inverse of `getElementType`. Any other type gives 0, ONNX's "undefined".
int32_t getTypeCode(mlir::Type type);

/// Returns the name that messages use for a type: "float32", "int8", "string".
llvm::StringRef getTypeName(int32_t code);

/// Returns what messages call a value of `type`, leaving out its shape:
/// "float32", "optional<sequence<int8>>", "map<string, float32>".
std::string describeType(mlir::Type type);

/// Returns the room that an element takes in ONNX's raw data: 8 for bool, 4 for
/// int4. Strings have no such form, and give 0 as an unknown code does.
int64_t getElementBits(int32_t code);

/// The same in bytes, once smaller elements are unpacked to one each.
int64_t getElementBytes(int32_t code);

/// Whether ONNX packs the elements end to end, from the low bits of a byte up.
inline bool isPacked(int32_t code) { return getElementBits(code) % 8 != 0; }

} // namespace lapidary::onnx

#endif // LAPIDARY_DIALECTS_ONNX_ELEMENTTYPES_H
