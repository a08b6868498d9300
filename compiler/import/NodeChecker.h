#ifndef LAPIDARY_COMPILER_IMPORT_NODECHECKER_H
#define LAPIDARY_COMPILER_IMPORT_NODECHECKER_H

#include "compiler/import/nodes/Schemas.h"

namespace lapidary::importer {

/// Judges a node by the schema of the opset that it was written for.
///
/// libonnx's checker is not used: it stops at the first fault, refuses some
/// ordinary models, and cannot say which opset would accept a node.
class NodeChecker {
public:
  /// Finds the node's schema. It is an error if `opset`, of the node's domain,
  /// has none.
  static llvm::Expected<NodeChecker> create(const NodeProto &proto,
                                            int64_t opset);

  const OpSchema &getSchema() const { return *schema; }

  /// Checks all that needs no types: the attributes, and which inputs and
  /// outputs `node` has.
  llvm::Error checkForm(const Node &node) const;

  llvm::Error checkInputTypes(const Values &inputs);
  llvm::Error checkOutputTypes(const Values &outputs);

  /// If the checks have let bfloat16 pass before its time, as exporters need,
  /// the first opset that does allow it.
  std::optional<int64_t> getBfloat16Opset() const { return bfloat16Opset; }

private:
  enum class Side : uint8_t { Input, Output };

  NodeChecker(const NodeProto &proto, const OpSchema &schema, int64_t opset)
      : proto(&proto), schema(&schema), opset(opset) {}

  llvm::Error checkCount(llvm::StringRef noun, int64_t count, int min,
                         int max) const;
  llvm::Error checkAttribute(const AttributeProto &attribute) const;
  llvm::Error checkType(Side side, size_t index, mlir::Type type);

  const NodeProto *proto;
  const OpSchema *schema;
  int64_t opset;
  std::optional<int64_t> bfloat16Opset;
};

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_NODECHECKER_H
