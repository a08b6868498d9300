#include "compiler/import/Routes.h"

#include "compiler/import/nodes/Schemas.h"
#include "compiler/import/upgrades/Upgrades.h"
#include "dialects/onnx/schemas/Schemas.h"

namespace lapidary::importer {

Route findRoute(const OpSchema &schema, HasLowering hasLowering) {
  const OpSchema &successor = getSuccessor(schema);
  if (hasLowering(getOpName(successor)))
    return Route::Lowering;
  // The body of an operator with subgraphs is for runtimes without regions.
  if (hasBody(successor) && schemas::getSubgraphs(schema).empty())
    return Route::Body;
  return isGradient(schema.domain(), schema.Name()) ? Route::Derivation
                                                    : Route::None;
}

static Limitation explain(llvm::StringRef opType) {
  if (opType == "ImageDecoder")
    return {"a compiled model carries no image codecs",
            "decode the image in the application and pass in its pixels"};
  return {"it has no lowering for these types and attributes",
          "express it through other operators"};
}

Limitation getLimitation(const OpSchema &schema) {
  Limitation limitation = explain(schema.Name());
  limitation.advice +=
      ", or " + adviseBinding(qualifyName(schema.domain(), schema.Name()));
  return limitation;
}

std::string adviseBinding(llvm::StringRef qualifiedName) {
  return "bind it to a C function with --extern-op " + qualifiedName.str() +
         "=SYMBOL";
}

} // namespace lapidary::importer
