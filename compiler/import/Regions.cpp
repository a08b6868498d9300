// The part of `NodeImporter` that turns a node's subgraphs into regions.

#include "compiler/import/Initializers.h"
#include "compiler/import/NodeImporter.h"
#include "compiler/import/model/Rejection.h"
#include "compiler/import/model/Types.h"
#include "compiler/import/nodes/Subgraphs.h"
#include "dialects/onnx/schemas/Schemas.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;
using llvm::formatv;
using ::onnx::ValueInfoProto;

namespace lapidary::importer {

static constexpr int maxSubgraphDepth = 64;

/// Returns the inputs that the node has to pass values for. Old models list the
/// initializers too, which are inputs only if there are values for all.
static SmallVector<const ValueInfoProto *>
findInputs(const ::onnx::GraphProto &graph, const Initializers &initializers,
           size_t passedCount) {
  SmallVector<const ValueInfoProto *> inputs;
  for (const ValueInfoProto &input : graph.input())
    inputs.push_back(&input);
  if (inputs.size() != passedCount)
    llvm::erase_if(inputs, [&](const ValueInfoProto *input) {
      return initializers.contains(input->name());
    });
  return inputs;
}

static Error addArguments(const Node &node, ArrayRef<Type> passedTypes,
                          ArrayRef<const ValueInfoProto *> inputs, Block &block,
                          Scope &scope) {
  if (inputs.size() != passedTypes.size())
    return reject(formatv("its subgraph has {0}, but is passed {1}",
                          countOf(std::ssize(inputs), "input"),
                          passedTypes.size()));
  for (auto [input, passed] : llvm::zip_equal(inputs, passedTypes)) {
    Expected<Type> type = getArgumentType(node, passed, *input);
    if (!type)
      return type.takeError();
    scope.defineInput(input->name(), block.addArgument(*type, node.loc));
  }
  return Error::success();
}

/// Fills in the last of the node's regions. Without `inputTypes`, the node has
/// been fed by a rejected one, and the subgraph is imported only to be judged.
Error NodeImporter::importSubgraph(const Node &node, const Site &site,
                                   AttributeProto &attribute,
                                   std::optional<ArrayRef<Type>> inputTypes) {
  if (subgraphDepth == maxSubgraphDepth)
    return reject(
        formatv("subgraphs nest more than {0} deep", maxSubgraphDepth));
  llvm::SaveAndRestore deeper(subgraphDepth, subgraphDepth + 1);
  ::onnx::GraphProto &graph = *attribute.mutable_g();
  Block &block = node.regions.back()->emplaceBlock();
  OpBuilder::InsertionGuard guard = builder.enter(block, block.end());
  Scope scope(graph, &site.scope);
  Initializers initializers(graph, builder);
  auto inputs =
      findInputs(graph, initializers, inputTypes ? inputTypes->size() : 0);
  if (!inputTypes)
    for (const ValueInfoProto *input : inputs)
      scope.defineInput(input->name(),
                        builder.createRejected(node.loc, {}, 1).front());
  else if (Error error = addArguments(node, *inputTypes, inputs, block, scope))
    return error;
  for (const ValueInfoProto *input : inputs)
    initializers.drop(input->name());
  initializers.define(scope);
  if (Error error = importNodes(scope, site.frame))
    return error;

  Values outputs;
  SmallVector<Type> declared;
  for (const ValueInfoProto &output : graph.output()) {
    Expected<Value> value = scope.lookUp(output.name());
    if (!value)
      return reject("in " + attribute.name() + ", " +
                    toString(value.takeError()));
    if (!*value)
      return reject("the output '" + output.name() + "' of " +
                    attribute.name() + " has no value");
    outputs.push_back(*value);
    declared.push_back(convertHint(builder.getContext(), output.type()));
  }
  builder.createYield(node.loc, outputs, declared);
  return Error::success();
}

/// Returns false if the node reads a rejected value, as an input or as what a
/// subgraph gives. That has been diagnosed.
Expected<bool> NodeImporter::importSubgraphs(Node &node, const Site &site,
                                             const OpSchema &schema) {
  bool isSound = llvm::none_of(node.inputs, NodeBuilder::isRejected);
  auto subgraphs = schemas::getSubgraphs(schema);
  if (subgraphs.empty())
    return isSound;
  std::optional<SmallVector<Type>> inputTypes;
  if (isSound)
    if (Error error = getSubgraphInputTypes(node, schema).moveInto(inputTypes))
      return error;

  for (const OpSchema::Attribute *subgraph : subgraphs) {
    node.regions.push_back(std::make_unique<Region>());
    for (AttributeProto &attribute : *site.proto.mutable_attribute()) {
      if (attribute.name() != subgraph->name)
        continue;
      if (Error error = importSubgraph(node, site, attribute, inputTypes))
        return error;
      isSound &=
          llvm::none_of(node.regions.back()->front().back().getOperands(),
                        NodeBuilder::isRejected);
    }
  }
  if (isSound && node.opType == "Loop")
    reconcileOptionals(node, builder);
  return isSound;
}

} // namespace lapidary::importer
