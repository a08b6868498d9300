#include "compiler/import/upgrades/Upgrades.h"

#include "compiler/import/model/Rejection.h"
#include "compiler/import/nodes/Schemas.h"
#include "compiler/import/upgrades/Step.h"
#include "dialects/onnx/schemas/Schemas.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::Error;

namespace lapidary::importer {

static SmallVector<const Step *> findSteps(const OpSchema &schema) {
  static const std::vector<Step> steps = [] {
    std::vector<Step> all;
    for (auto addFamily : {addSpellingSteps, addMeaningSteps, addResizeSteps,
                           addScanSteps, addRetiredSteps})
      addFamily(all);
    return all;
  }();
  SmallVector<const Step *> found;
  // Some of ONNX Runtime's operators have the name of a standard one.
  if (schema.domain() != schemas::microsoftDomain)
    for (const Step &step : steps)
      if (step.opType == schema.Name() && schema.SinceVersion() < step.before)
        found.push_back(&step);
  return found;
}

const OpSchema &getSuccessor(const OpSchema &schema) {
  for (const Step *step : findSteps(schema))
    if (!step->successor.empty())
      return *getSchema(schema.domain(), step->successor.str());
  return *getSchema(schema.domain(), schema.Name());
}

/// Spells out each default of `schema` that `newest` does not share.
static void pinChangedDefaults(Node &node, const OpSchema &schema,
                               const OpSchema &newest) {
  for (const auto &[name, attribute] : schema.attributes()) {
    if (!attribute.default_value.has_type())
      continue;
    auto current = newest.attributes().find(name);
    if (current == newest.attributes().end() ||
        current->second.default_value.SerializeAsString() !=
            attribute.default_value.SerializeAsString())
      node.attributes.try_emplace(name, attribute.default_value);
  }
}

/// An attribute that does not suit `newest` belongs to a change that has no
/// step, or was optional only by an oversight.
static Error checkAttributes(const Node &node, const OpSchema &newest) {
  for (const auto &[name, attribute] : node.attributes)
    if (auto declared = newest.attributes().find(name);
        declared == newest.attributes().end() ||
        declared->second.type != attribute.type())
      return reject("the form with the attribute '" + name +
                        "' has no equivalent in the newest opset",
                    llvm::formatv("export the model with opset {0} or newer",
                                  newest.SinceVersion()));
  for (const auto &[name, attribute] : newest.attributes())
    if (attribute.required && attribute.type != AttributeProto::GRAPH &&
        !node.getAttribute(name))
      return reject("the required attribute '" + name + "' is missing");
  return Error::success();
}

Error upgrade(Node &node, const OpSchema &schema, NodeBuilder &builder) {
  const OpSchema &successor = getSuccessor(schema);
  if (&schema != &successor)
    pinChangedDefaults(node, schema, successor);
  node.attributes.erase("consumed_inputs");
  node.opType = successor.Name();
  node.version = schema.SinceVersion();

  Rewriter rewriter(builder, node.loc);
  for (const Step *step : findSteps(schema)) {
    if (const auto *rewrite = std::get_if<Step::Rewrite>(&step->rewrite))
      (*rewrite)(node, rewriter);
    else if (Error error =
                 std::get<Step::FallibleRewrite>(step->rewrite)(node, rewriter))
      return error;
  }
  return checkAttributes(node, *getSchema(node.domain, node.opType));
}

} // namespace lapidary::importer
