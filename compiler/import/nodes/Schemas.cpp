#include "compiler/import/nodes/Schemas.h"

#include "compiler/import/model/Types.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/schemas/Schemas.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using ::onnx::OpSchemaRegistry;

namespace lapidary::importer {

std::string qualifyName(StringRef domain, StringRef opType) {
  return domain.empty() ? opType.str() : (domain + "." + opType).str();
}

std::optional<int64_t> getNewestOpset(const std::string &domain) {
  const auto &ranges = OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  auto found = ranges.find(domain);
  if (found == ranges.end())
    return std::nullopt;
  return found->second.second;
}

static const OpSchema *getStandardSchema(const std::string &domain,
                                         const std::string &opType, int opset) {
  const OpSchema *schema = OpSchemaRegistry::Schema(opType, opset, domain);
  // These schemas mark the end of the old tree ensembles, which models still
  // hold, and have lost the function that infers the results.
  if (schema && schema->Deprecated() && domain == ::onnx::AI_ONNX_ML_DOMAIN)
    return getStandardSchema(domain, opType, schema->SinceVersion() - 1);

  // Models hold these from before they were standard, with the same meaning:
  // one was experimental, and the other ONNX Runtime's own.
  if (!schema && domain.empty() &&
      (opType == "ThresholdedRelu" || opType == "LayerNormalization"))
    return getStandardSchema(domain, opType, opset + 1);
  return schema;
}

const OpSchema *getSchema(const std::string &domain, const std::string &opType,
                          int64_t opset) {
  auto version = static_cast<int>(std::clamp<int64_t>(opset, 0, INT_MAX));
  if (const OpSchema *schema = getStandardSchema(domain, opType, version))
    return schema;
  for (auto getFamily : {schemas::getContribSchemas, getRetiredSchemas})
    for (const OpSchema &schema : getFamily())
      if (schema.Name() == opType && schema.domain() == domain)
        return &schema;
  return nullptr;
}

std::string getOpName(const OpSchema &schema) {
  return "onnx." + schemas::getMnemonic(schema);
}

const Formal &getFormal(ArrayRef<Formal> formals, size_t index) {
  return formals[std::min(index, formals.size() - 1)];
}

int32_t getTypeCode(Value tensor) {
  return onnx::getTypeCode(getElementTypeOrSelf(tensor));
}

bool accepts(const Formal &formal, Type type) {
  return llvm::is_contained(llvm::make_pointee_range(formal.GetTypes()),
                            spellType(type));
}

bool hasBody(const OpSchema &schema) {
  return schema.HasFunction() || schema.HasContextDependentFunction();
}

} // namespace lapidary::importer
