#ifndef LAPIDARY_COMPILER_IMPORT_NODES_SUBGRAPHS_H
#define LAPIDARY_COMPILER_IMPORT_NODES_SUBGRAPHS_H

#include "compiler/import/nodes/NodeBuilder.h"

namespace lapidary::importer {

/// Returns the types of the values that `node` passes to its subgraphs. Its
/// inputs and attributes must suit `schema`.
llvm::Expected<llvm::SmallVector<mlir::Type>>
getSubgraphInputTypes(const Node &node, const OpSchema &schema);

/// Returns the type of a subgraph's argument, given what the node passes and
/// what the model declares. A declared shape is kept, as a hint.
llvm::Expected<mlir::Type>
getArgumentType(const Node &node, mlir::Type passed,
                const ::onnx::ValueInfoProto &declared);

/// A Loop may carry a value that is an optional where it comes in and none
/// where it goes out, or the reverse. This gives it one type all the way round.
void reconcileOptionals(Node &node, NodeBuilder &builder);

/// Returns the result types of a node with subgraphs, and checks that these
/// give what they must.
llvm::Expected<llvm::SmallVector<mlir::Type>>
inferTypesFromSubgraphs(const Node &node);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_NODES_SUBGRAPHS_H
