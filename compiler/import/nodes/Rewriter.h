#ifndef LAPIDARY_COMPILER_IMPORT_NODES_REWRITER_H
#define LAPIDARY_COMPILER_IMPORT_NODES_REWRITER_H

#include "compiler/import/nodes/NodeBuilder.h"

#include <variant>

namespace lapidary::importer {

using ::onnx::MakeAttribute;

/// Makes the ops that an upgrade adds before or after a node. Ranks are not
/// known yet, so what depends on one is computed with `Shape`, and left for
/// legalization to fold.
class Rewriter {
public:
  Rewriter(NodeBuilder &builder, mlir::Location loc, int version)
      : builder(&builder), loc(loc), version(version) {}

  NodeBuilder &getBuilder() const { return *builder; }
  /// The opset in which the node's form of its operator came.
  int getVersion() const { return version; }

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
  int version;
};

/// A step from old forms of one operator to the newest.
struct Step {
  using Rewrite = void (*)(Node &, Rewriter);
  using FallibleRewrite = llvm::Error (*)(Node &, Rewriter);

  llvm::StringRef opType;
  /// The first opset that needs no such step.
  int before;
  std::variant<Rewrite, FallibleRewrite> rewrite;
  /// The operator that the node becomes, if it is another.
  llvm::StringRef successor;
};

/// The `before` of a step that holds in every opset.
inline constexpr int always = INT_MAX;

/// The rewrite of a step that only changes the name of the operator.
inline void keep(Node &, Rewriter) {}

// The steps, one family to a file. All that apply to a node run, in order.
void addMeaningSteps(std::vector<Step> &steps);
void addResizeSteps(std::vector<Step> &steps);
void addRetiredSteps(std::vector<Step> &steps);
void addScanSteps(std::vector<Step> &steps);
void addSpellingSteps(std::vector<Step> &steps);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_NODES_REWRITER_H
