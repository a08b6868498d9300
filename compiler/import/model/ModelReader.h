#ifndef LAPIDARY_COMPILER_IMPORT_MODEL_MODELREADER_H
#define LAPIDARY_COMPILER_IMPORT_MODEL_MODELREADER_H

#include "mlir/IR/MLIRContext.h"
#include "onnx/onnx_pb.h"
#include "llvm/Support/Error.h"

namespace lapidary::importer {

/// Parses a binary or a text model. A file that is no model gets a diagnostic
/// and gives a `RejectedError`; one that cannot be read gives a file error.
llvm::Expected<::onnx::ModelProto> readModel(mlir::MLIRContext &context,
                                             llvm::StringRef path);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_MODEL_MODELREADER_H
