#ifndef LAPIDARY_COMPILER_IMPORT_NODES_INFERENCE_H
#define LAPIDARY_COMPILER_IMPORT_NODES_INFERENCE_H

#include "compiler/import/nodes/Node.h"

#include "llvm/Support/Error.h"

namespace lapidary::importer {

/// Returns the type of each result of the op for `node`, which is `none` for an
/// optional one that is not used. The inputs' types must suit `schema`.
llvm::Expected<llvm::SmallVector<mlir::Type>>
inferResultTypes(const Node &node, const OpSchema &schema);

/// Returns the body that ONNX gives the operator, as it applies to the types
/// and attributes of `node`. It may still refer to attributes.
llvm::Expected<FunctionProto> buildBody(const Node &node,
                                        const OpSchema &schema);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_NODES_INFERENCE_H
