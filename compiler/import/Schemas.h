#ifndef LAPIDARY_COMPILER_IMPORT_SCHEMAS_H
#define LAPIDARY_COMPILER_IMPORT_SCHEMAS_H

#include "compiler/import/Node.h"

#include "llvm/Support/Error.h"

namespace lapidary::importer {

using Formal = OpSchema::FormalParameter;

/// Returns the newest opset of the default domain that libonnx knows.
int64_t getNewestOpset();

/// Returns the schema that `opset` gives an operator of the default domain, or
/// null. A model from the future gets the newest.
const OpSchema *getSchema(const std::string &opType,
                          int64_t opset = getNewestOpset());

/// Returns the formal that input or output `index` of a node stands for.
const Formal &getFormal(llvm::ArrayRef<Formal> formals, size_t index);

/// Returns ONNX's code for the element type of a tensor.
int32_t getTypeCode(mlir::Value tensor);

/// Whether `formal` may be a tensor of the type `typeCode`.
bool accepts(const Formal &formal, int32_t typeCode);

/// Returns the element type of each result of the op for `node`, or 0 for an
/// optional one that is not used. The inputs' types must suit `schema`.
llvm::Expected<llvm::SmallVector<int32_t>>
inferResultTypes(const Node &node, const OpSchema &schema);

/// Whether ONNX defines the operator in terms of others.
bool hasBody(const OpSchema &schema);

/// Returns that definition as it applies to `node`, with its attributes bound.
llvm::Expected<FunctionProto> buildBody(const Node &node,
                                        const OpSchema &schema);

/// Returns a model's own `function`, with the attributes of `call` bound.
FunctionProto bindFunction(const Node &call, const FunctionProto &function);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_SCHEMAS_H
