#ifndef LAPIDARY_COMPILER_IMPORT_MODEL_TYPES_H
#define LAPIDARY_COMPILER_IMPORT_MODEL_TYPES_H

#include "mlir/IR/BuiltinTypes.h"
#include "onnx/onnx_pb.h"
#include "llvm/Support/Error.h"

namespace lapidary::importer {

using ::onnx::TypeProto;

/// Returns the symbol that names a dynamic dimension, or else "".
llvm::StringRef getSymbol(const ::onnx::TensorShapeProto::Dimension &dimension);

/// Returns the sizes of `shape`, with MLIR's marker for the dynamic ones.
llvm::SmallVector<int64_t> getSizes(const ::onnx::TensorShapeProto &shape);

/// Returns what lies within any sequences and optionals of `type`.
const TypeProto &getInnermost(const TypeProto &type);
TypeProto &getInnermost(TypeProto &type);

/// Returns `getSymbol` of each dimension of the innermost tensor.
llvm::SmallVector<llvm::StringRef> getSymbols(const TypeProto &type);

/// Returns the dialect's form of `type`, ranked where it has a shape. An
/// error's message continues one that has named the value: "it has no type".
llvm::Expected<mlir::Type> convertType(mlir::MLIRContext *context,
                                       const TypeProto &type);

/// The same for a declaration that a model may leave incomplete, which gives
/// null.
mlir::Type convertHint(mlir::MLIRContext *context, const TypeProto &type);

/// Returns `type` in the form that libonnx's functions take, without shapes.
TypeProto toProto(mlir::Type type);

/// Returns `type` as a schema spells it: "seq(tensor(float))".
std::string spellType(mlir::Type type);

/// Returns `type` with `element` as the element type of its innermost tensor.
mlir::Type withElementType(mlir::Type type, mlir::Type element);

/// Returns `type` with its tensors unranked, as the results of ops are.
mlir::Type eraseShape(mlir::Type type);

/// Returns the type within an optional, and any other type as it is.
mlir::Type stripOptional(mlir::Type type);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_MODEL_TYPES_H
