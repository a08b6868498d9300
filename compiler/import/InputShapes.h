#ifndef LAPIDARY_COMPILER_IMPORT_INPUTSHAPES_H
#define LAPIDARY_COMPILER_IMPORT_INPUTSHAPES_H

#include "compiler/import/Importer.h"

#include "onnx/onnx_pb.h"

namespace lapidary::importer {

/// Returns the symbol that names a dynamic dimension, or else "".
llvm::StringRef getSymbol(const ::onnx::TensorShapeProto::Dimension &dimension);

/// Returns the sizes of `shape`, with MLIR's marker for the dynamic ones.
llvm::SmallVector<int64_t> getSizes(const ::onnx::TensorShapeProto &shape);

/// Writes the sizes that `--shape` and `--dim` give into the declarations of
/// `inputs`. An error is about the options, not about the model.
llvm::Error fixInputShapes(llvm::ArrayRef<::onnx::ValueInfoProto *> inputs,
                           const ImportOptions &options);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_INPUTSHAPES_H
