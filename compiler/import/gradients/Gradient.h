#ifndef LAPIDARY_COMPILER_IMPORT_GRADIENTS_GRADIENT_H
#define LAPIDARY_COMPILER_IMPORT_GRADIENTS_GRADIENT_H

#include "compiler/import/nodes/NodeBuilder.h"
#include "compiler/import/nodes/Scope.h"

namespace lapidary::importer {

/// Expands a Gradient node into ordinary ops, by differentiating in reverse the
/// ops between the values that its attributes name. So its outputs can be
/// differentiated again. A `y` of several elements stands for their sum.
llvm::Expected<Values> expandGradient(const Node &node, const Scope &scope,
                                      NodeBuilder &builder);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_GRADIENTS_GRADIENT_H
