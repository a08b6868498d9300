#ifndef LAPIDARY_COMPILER_IMPORT_UPGRADES_H
#define LAPIDARY_COMPILER_IMPORT_UPGRADES_H

#include "compiler/import/NodeBuilder.h"

namespace lapidary::importer {

/// Returns the operator that has replaced `opType`, or else `opType` itself.
std::string getSuccessor(const std::string &opType);

/// Rewrites a node that is valid under `schema` so that it means the same in
/// the newest opset. What takes more than one op is made with `builder`.
///
/// libonnx's version converter is not used: it works on whole models, copies
/// their weights, needs static shapes, and gives up at the first gap.
llvm::Error upgrade(Node &node, const OpSchema &schema, NodeBuilder &builder);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_UPGRADES_H
