#ifndef LAPIDARY_COMPILER_IMPORT_INITIALIZERS_H
#define LAPIDARY_COMPILER_IMPORT_INITIALIZERS_H

#include "compiler/import/nodes/NodeBuilder.h"
#include "compiler/import/nodes/Scope.h"

#include "llvm/ADT/MapVector.h"

#include <variant>

namespace lapidary::importer {

/// The initializers of a graph or of a subgraph, each of which can be taken
/// once.
class Initializers {
public:
  Initializers(::onnx::GraphProto &graph, NodeBuilder &builder);

  bool contains(llvm::StringRef name) const { return tensors.contains(name); }

  /// Gives null if `name` has no initializer, or has given it up already.
  llvm::Expected<mlir::ElementsAttr> take(llvm::StringRef name);

  /// Gives up the initializer of `name`, if it has one, without reading it.
  void drop(llvm::StringRef name) { tensors[name].clear(); }

  /// Makes constants of those that are left and that `scope` uses.
  void define(Scope &scope);

private:
  using Tensor =
      std::variant<::onnx::TensorProto *, ::onnx::SparseTensorProto *>;

  NodeBuilder &builder;
  /// In a valid model, each name has one.
  llvm::MapVector<llvm::StringRef, llvm::SmallVector<Tensor, 1>> tensors;
};

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_INITIALIZERS_H
