#ifndef LAPIDARY_COMPILER_IMPORT_NODES_REWRITER_H
#define LAPIDARY_COMPILER_IMPORT_NODES_REWRITER_H

#include "compiler/import/nodes/NodeBuilder.h"

namespace lapidary::importer {

using ::onnx::MakeAttribute;

/// Makes the ops that an upgrade or a gradient adds round a node. Ranks are not
/// known yet, so what depends on one is computed with `Shape`, and left for
/// legalization to fold.
class Rewriter {
public:
  Rewriter(NodeBuilder &builder, mlir::Location loc)
      : builder(&builder), loc(loc) {}

  NodeBuilder &getBuilder() const { return *builder; }

  mlir::Value op(llvm::StringRef opType, Values inputs,
                 llvm::ArrayRef<AttributeProto> attributes = {}) const;

  mlir::Value scalar(int64_t value) const;
  /// A scalar with the element type of `like`, which is a float type.
  mlir::Value scalar(double value, mlir::Value like) const;
  mlir::Value floatScalar(float value) const;
  mlir::Value ints(llvm::ArrayRef<int64_t> values) const;
  mlir::Value floats(llvm::ArrayRef<float> values) const;

  mlir::Value cast(mlir::Value value, int64_t typeCode) const;
  mlir::Value toInt64(mlir::Value value) const;
  /// The size of one axis, as a tensor of one element.
  mlir::Value size(mlir::Value value, int64_t axis) const;
  mlir::Value concat(Values parts) const;
  /// A Reshape in which 0 is a size like any other.
  mlir::Value reshape(mlir::Value value, mlir::Value shape) const;

private:
  NodeBuilder *builder;
  mlir::Location loc;
};

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_NODES_REWRITER_H
