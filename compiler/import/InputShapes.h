#ifndef LAPIDARY_COMPILER_IMPORT_INPUTSHAPES_H
#define LAPIDARY_COMPILER_IMPORT_INPUTSHAPES_H

#include "compiler/import/Importer.h"

#include "onnx/onnx_pb.h"

namespace lapidary::importer {

/// Writes the sizes that `--shape` and `--dim` give into the declarations of
/// `inputs`, for a sequence or an optional into that of its tensors. An error
/// is about the options, not about the model.
llvm::Error fixInputShapes(llvm::ArrayRef<::onnx::ValueInfoProto *> inputs,
                           const ImportOptions &options);

/// Adds to the `attrs` of an input the ranges and the typical sizes that the
/// options give the names of its dimensions.
void addSizeHints(mlir::Builder &builder,
                  llvm::ArrayRef<llvm::StringRef> symbols,
                  const ImportOptions &options, mlir::NamedAttrList &attrs);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_INPUTSHAPES_H
