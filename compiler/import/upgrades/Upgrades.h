#ifndef LAPIDARY_COMPILER_IMPORT_UPGRADES_UPGRADES_H
#define LAPIDARY_COMPILER_IMPORT_UPGRADES_UPGRADES_H

#include "compiler/import/nodes/NodeBuilder.h"

namespace lapidary::importer {

/// Returns the newest schema of an operator, or of the one that replaced it.
const OpSchema &getSuccessor(const OpSchema &schema);

/// Rewrites a node that is valid under `schema` so that it means the same in
/// the newest opset. What takes more than one op is made with `builder`.
///
/// libonnx's version converter is not used: it works on whole models, copies
/// their weights, needs static shapes, and gives up at the first gap.
llvm::Error upgrade(Node &node, const OpSchema &schema, NodeBuilder &builder);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_UPGRADES_UPGRADES_H
