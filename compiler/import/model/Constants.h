#ifndef LAPIDARY_COMPILER_IMPORT_MODEL_CONSTANTS_H
#define LAPIDARY_COMPILER_IMPORT_MODEL_CONSTANTS_H

#include "compiler/import/model/ExternalData.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "onnx/onnx_pb.h"
#include "llvm/Support/Error.h"

namespace lapidary::importer {

/// Turns a model's tensors into the values of `onnx.Constant` ops. Each is
/// emptied of its data, and so can be taken once.
class ConstantReader {
public:
  ConstantReader(mlir::MLIRContext *context, DataFolder folder)
      : context(context), folder(std::move(folder)) {}

  llvm::Expected<mlir::ElementsAttr> take(::onnx::TensorProto &tensor) const;

  /// Gives the dense form, since no operator computes on a sparse tensor.
  llvm::Expected<mlir::ElementsAttr>
  take(::onnx::SparseTensorProto &tensor) const;

  /// Gives the value of a Constant node, whichever attribute spells it.
  llvm::Expected<mlir::ElementsAttr> take(::onnx::NodeProto &node) const;

private:
  mlir::MLIRContext *context;
  DataFolder folder;
};

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_MODEL_CONSTANTS_H
