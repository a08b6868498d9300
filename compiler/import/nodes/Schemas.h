#ifndef LAPIDARY_COMPILER_IMPORT_NODES_SCHEMAS_H
#define LAPIDARY_COMPILER_IMPORT_NODES_SCHEMAS_H

#include "compiler/import/nodes/Node.h"

namespace lapidary::importer {

using Formal = OpSchema::FormalParameter;

/// Returns the one spelling of a domain: the default one has two.
inline llvm::StringRef getDomain(llvm::StringRef spelling) {
  return spelling == "ai.onnx" ? "" : spelling;
}

/// Returns "Add", or "ai.onnx.ml.Scaler" outside the default domain.
std::string qualifyName(llvm::StringRef domain, llvm::StringRef opType);

/// Returns the newest opset of a standard domain that libonnx knows.
std::optional<int64_t> getNewestOpset(const std::string &domain);

/// Returns the schemas of the operators that were experimental once, and that
/// libonnx has dropped.
llvm::ArrayRef<OpSchema> getRetiredSchemas();

/// Returns the schema that `opset` gives an operator, or null. A model from the
/// future gets the newest. ONNX Runtime's own operators and the retired ones
/// are found too.
const OpSchema *getSchema(const std::string &domain, const std::string &opType,
                          int64_t opset = INT64_MAX);

/// Returns the name of the operator's op: "onnx.Add", "onnx.ms.Gelu".
std::string getOpName(const OpSchema &schema);

/// Returns the formal that input or output `index` of a node stands for.
const Formal &getFormal(llvm::ArrayRef<Formal> formals, size_t index);

/// Returns ONNX's code for the element type of a tensor.
int32_t getTypeCode(mlir::Value tensor);

/// Whether `formal` may be of `type`.
bool accepts(const Formal &formal, mlir::Type type);

/// Whether ONNX defines the operator in terms of others.
bool hasBody(const OpSchema &schema);

inline bool isGradient(llvm::StringRef domain, llvm::StringRef opType) {
  return domain == ::onnx::AI_ONNX_PREVIEW_TRAINING_DOMAIN &&
         opType == "Gradient";
}

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_NODES_SCHEMAS_H
