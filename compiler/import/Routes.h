#ifndef LAPIDARY_COMPILER_IMPORT_ROUTES_H
#define LAPIDARY_COMPILER_IMPORT_ROUTES_H

#include "compiler/import/nodes/Node.h"

namespace lapidary::importer {

/// Says whether an op, given a name such as "onnx.Add", has a lowering.
using HasLowering = llvm::function_ref<bool(llvm::StringRef)>;

/// The ways in which the nodes of an operator can become code.
enum class Route : uint8_t {
  /// The operator has a lowering, or else the one that replaced it has.
  Lowering,
  /// Its schema defines it in terms of others.
  Body,
  /// It is Gradient, whose body is derived from the graph.
  Derivation,
  None,
};

Route findRoute(const OpSchema &schema, HasLowering hasLowering);

/// Why an operator has no route, and what a user can do about it.
struct Limitation {
  std::string reason;
  std::string advice;
};

Limitation getLimitation(const OpSchema &schema);

/// Returns the advice that holds for any operator that does not compile.
std::string adviseBinding(llvm::StringRef qualifiedName);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_ROUTES_H
