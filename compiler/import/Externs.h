#ifndef LAPIDARY_COMPILER_IMPORT_EXTERNS_H
#define LAPIDARY_COMPILER_IMPORT_EXTERNS_H

#include "compiler/import/nodes/NodeBuilder.h"
#include "compiler/import/nodes/Scope.h"

namespace lapidary::importer {

/// The operators that `--extern-op` has bound to the application's functions.
class Externs {
public:
  /// It is an error, about the option, if `model` has no node for a binding.
  static llvm::Expected<Externs>
  create(const ::onnx::ModelProto &model,
         const std::map<std::string, std::string> &bindings);

  /// Returns the symbol that the node's operator is bound to, or else "".
  llvm::StringRef findSymbol(const NodeProto &proto) const;

private:
  llvm::StringMap<std::string> symbols;
};

/// Returns the name that `--extern-op` knows a node's operator by.
std::string getQualifiedName(const NodeProto &proto);

/// Returns the types that `scope` declares for the outputs of a bound node. One
/// is null if it is left out, or if it is neither declared nor used.
llvm::Expected<llvm::SmallVector<const TypeProto *>>
getExternOutputs(const NodeProto &proto, const Scope &scope);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_EXTERNS_H
