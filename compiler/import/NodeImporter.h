#ifndef LAPIDARY_COMPILER_IMPORT_NODEIMPORTER_H
#define LAPIDARY_COMPILER_IMPORT_NODEIMPORTER_H

#include "compiler/import/Calls.h"
#include "compiler/import/Externs.h"
#include "compiler/import/Routes.h"

#include <tuple>

namespace lapidary::importer {

/// Turns nodes into ops. A node takes one of five ways:
///
/// - One that `--extern-op` names becomes a call of a C function.
/// - A call of one of the model's functions is inlined, and the function's
///   nodes are then judged like the graph's own.
/// - An operator that has a lowering is checked, upgraded and made into an op.
///   Its subgraphs become regions.
/// - One that has none is expanded through the body that ONNX gives it. This
///   is a trial: the user did not write that body, so if any node in it fails,
///   its ops are erased and the operator itself is rejected.
///   Gradient has no body, and is expanded by differentiating the graph.
/// - Anything else is diagnosed and becomes `onnx.rejected`, as do, silently,
///   the nodes that read from it.
class NodeImporter {
public:
  NodeImporter(const ::onnx::ModelProto &model, NodeBuilder &builder,
               const Externs &externs, HasLowering hasLowering);

  /// The version of each domain that is imported.
  using Opsets = std::map<std::string, int64_t>;

  /// Imports the scheduled nodes of the model's graph.
  void importGraph(Scope &scope);

  /// The opsets of the nodes so far that were read as the newest known.
  const Opsets &getNewerOpsets() const { return newerOpsets; }

private:
  /// What the nodes of a graph or of a body have in common, with those of its
  /// subgraphs.
  struct Frame {
    Opsets opsets;
    /// The names of the calls that led here, each followed by a slash.
    std::string prefix;
    /// Within an operator's body, the location of the user's node.
    std::optional<mlir::Location> expanding;
  };

  /// A node as the model has it, and where.
  struct Site {
    NodeProto &proto;
    const Scope &scope;
    const Frame &frame;
  };

  llvm::Error importNodes(Scope &scope, const Frame &frame);
  mlir::Location getLoc(const NodeProto &proto, const Frame &frame) const;
  llvm::Expected<Values> importNode(Node &node, const Site &site);
  llvm::Expected<Values> importExtern(Node &node, const Site &site,
                                      llvm::StringRef symbol);
  llvm::Expected<Values> importOperator(Node &node, const Site &site);
  llvm::Expected<Values> createOrExpand(Node &node, const Site &site,
                                        const OpSchema &schema);
  llvm::Expected<Values> expand(const Node &node, const Site &site,
                                const OpSchema &schema);
  llvm::Expected<Values> inlineCall(const Node &call, const Site &site,
                                    const FunctionProto &function);
  llvm::Expected<Values> importBody(const Node &call, BoundBody &body,
                                    const Frame &frame);
  const FunctionProto *findFunction(const NodeProto &proto) const;

  // These two are in Regions.cpp.
  llvm::Expected<bool> importSubgraphs(Node &node, const Site &site,
                                       const OpSchema &schema);
  llvm::Error
  importSubgraph(const Node &node, const Site &site, AttributeProto &attribute,
                 std::optional<llvm::ArrayRef<mlir::Type>> inputTypes);

  NodeBuilder &builder;
  const Externs &externs;
  HasLowering hasLowering;
  Opsets modelOpsets;
  Opsets newerOpsets;
  /// The model's functions, by domain, name and overload.
  std::map<std::tuple<llvm::StringRef, llvm::StringRef, llvm::StringRef>,
           const FunctionProto *>
      functions;
  llvm::SmallVector<const FunctionProto *> callStack;
  int64_t inlinedNodes = 0;
  int subgraphDepth = 0;
};

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_NODEIMPORTER_H
