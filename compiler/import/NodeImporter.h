#ifndef LAPIDARY_COMPILER_IMPORT_NODEIMPORTER_H
#define LAPIDARY_COMPILER_IMPORT_NODEIMPORTER_H

#include "compiler/import/NodeBuilder.h"
#include "compiler/import/Scope.h"

#include <tuple>

namespace lapidary::importer {

/// Turns nodes into ops. A node takes one of four ways:
///
/// - A call of one of the model's functions is inlined, and the function's
///   nodes are then judged like the graph's own.
/// - An operator that has a lowering is checked, upgraded and made into an op.
/// - One that has none is expanded through the body that ONNX gives it. This
///   is a trial: the user did not write that body, so if any node in it fails,
///   its ops are erased and the operator itself is rejected.
/// - Anything else is diagnosed and becomes `onnx.rejected`, as do, silently,
///   the nodes that read from it.
class NodeImporter {
public:
  NodeImporter(const ::onnx::ModelProto &model, NodeBuilder &builder,
               llvm::function_ref<bool(llvm::StringRef)> hasLowering);

  /// Imports the scheduled nodes of the model's graph.
  void importGraph(Scope &scope);

private:
  /// What the nodes of a graph or of a body have in common.
  struct Frame {
    /// The version of the default domain, if it is imported.
    std::optional<int64_t> opset;
    /// The names of the calls that led here, each followed by a slash.
    std::string prefix;
    /// Within an operator's body, the location of the user's node.
    std::optional<mlir::Location> expanding;
  };

  llvm::Error importNodes(Scope &scope, const Frame &frame);
  mlir::Location getLoc(const NodeProto &proto, const Frame &frame) const;
  llvm::Expected<Values> importNode(NodeProto &proto, Node &node,
                                    const Scope &scope, const Frame &frame);
  llvm::Expected<Values> importOperator(NodeProto &proto, Node &node,
                                        const Frame &frame);
  llvm::Expected<Values> createOrExpand(Node &node, const OpSchema &schema);
  llvm::Expected<Values> expand(const Node &node, const OpSchema &schema);
  llvm::Expected<Values> inlineCall(const Node &call,
                                    const FunctionProto &function);
  llvm::Expected<Values> importBody(const Node &call, FunctionProto &body,
                                    const Frame &frame);
  const FunctionProto *findFunction(const NodeProto &proto) const;
  bool isLowered(const std::string &opType) const;

  NodeBuilder &builder;
  llvm::function_ref<bool(llvm::StringRef)> hasLowering;
  std::optional<int64_t> modelOpset;
  /// The model's functions, by domain, name and overload.
  std::map<std::tuple<llvm::StringRef, llvm::StringRef, llvm::StringRef>,
           const FunctionProto *>
      functions;
  llvm::SmallVector<const FunctionProto *> callStack;
};

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_NODEIMPORTER_H
