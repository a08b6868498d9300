#ifndef LAPIDARY_COMPILER_IMPORT_NODES_SCOPE_H
#define LAPIDARY_COMPILER_IMPORT_NODES_SCOPE_H

#include "compiler/import/nodes/Node.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Error.h"

namespace lapidary::importer {

using NodeList = google::protobuf::RepeatedPtrField<NodeProto>;

/// The names of one graph or function body: which are needed, in which order
/// they can be computed, and the value that each has been given so far.
///
/// A fault in the wiring shows when a name is looked up. So it is blamed on the
/// node that reads the name, and one among dead nodes is never seen.
class Scope {
public:
  /// A subgraph sees the names of its `parent`, but for those that it defines.
  explicit Scope(::onnx::GraphProto &graph, const Scope *parent = nullptr);

  /// `outputs` are the names that are wanted of `function`.
  Scope(FunctionProto &function, llvm::ArrayRef<llvm::StringRef> outputs);

  /// The nodes that the outputs depend on, each after those that it reads from
  /// unless they form a cycle. Nodes that were sorted keep their order.
  llvm::ArrayRef<NodeProto *> getSchedule() const { return schedule; }

  bool isUsed(llvm::StringRef name) const { return used.contains(name); }

  /// Gives a value to a name that comes from outside the nodes. It is null for
  /// an input that a function's caller leaves out.
  void defineInput(llvm::StringRef name, mlir::Value value);

  void defineOutputs(const NodeProto &node, const Values &outputs);

  /// Returns the value of `name`. The empty name gives null.
  llvm::Expected<mlir::Value> lookUp(llvm::StringRef name) const;

  /// Returns the type that the model declares for `name`, or null.
  const TypeProto *getDeclaredType(llvm::StringRef name) const {
    return declaredTypes.lookup(name);
  }

  /// Returns the names that are used and that no node defines, sorted.
  std::vector<std::string> getFreeNames() const;

private:
  void scheduleNodes(NodeList &nodes, llvm::ArrayRef<llvm::StringRef> outputs);
  llvm::DenseSet<NodeProto *>
  findLiveNodes(llvm::ArrayRef<llvm::StringRef> outputs);
  void scheduleAfterProducers(NodeProto &root,
                              llvm::DenseSet<NodeProto *> &pending);

  const Scope *parent = nullptr;
  llvm::StringMap<const TypeProto *> declaredTypes;
  llvm::StringMap<NodeProto *> producers;
  /// The names that each live node reads, itself or in its subgraphs.
  llvm::DenseMap<NodeProto *, std::vector<std::string>> reads;
  llvm::StringSet<> used;
  llvm::StringSet<> definedTwice;
  llvm::StringMap<mlir::Value> values;
  std::vector<NodeProto *> schedule;
};

/// Returns the names that `graph` needs from the scopes around it.
std::vector<std::string> getCaptures(::onnx::GraphProto &graph);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_NODES_SCOPE_H
