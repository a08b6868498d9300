#include "compiler/import/NodeImporter.h"

#include "compiler/import/NodeChecker.h"
#include "compiler/import/gradients/Gradient.h"
#include "compiler/import/model/Rejection.h"
#include "compiler/import/nodes/Inference.h"
#include "compiler/import/upgrades/Upgrades.h"
#include "dialects/onnx/Locations.h"
#include "dialects/onnx/OnnxDialect.h"
#include "dialects/onnx/schemas/Schemas.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;
using llvm::formatv;

namespace lapidary::importer {

/// How deeply a model's functions may nest. Exporters reach about ten.
static constexpr size_t maxCallDepth = 100;
/// Functions that each call the next twice make a short file of any size.
static constexpr int64_t maxInlinedNodes = 500'000;

/// Returns `opsets`, overridden by those that a model or a function imports.
template <typename Proto>
static std::map<std::string, int64_t>
addOpsets(std::map<std::string, int64_t> opsets, const Proto &proto) {
  for (const auto &opset : llvm::reverse(proto.opset_import()))
    opsets[getDomain(opset.domain()).str()] = opset.version();
  return opsets;
}

/// Tools may annotate a node with attributes whose names start like this.
static void dropAnnotations(NodeProto &proto) {
  auto &attributes = *proto.mutable_attribute();
  attributes.erase(llvm::remove_if(attributes,
                                   [](const AttributeProto &attribute) {
                                     return attribute.name().starts_with("__");
                                   }),
                   attributes.end());
}

/// Graphs are left out unless asked for, since they may hold weights.
static void copyAttributes(const NodeProto &proto, Node &node,
                           bool withGraphs) {
  for (const AttributeProto &attribute : proto.attribute())
    if (withGraphs || attribute.type() != AttributeProto::GRAPH)
      node.attributes[attribute.name()] = attribute;
}

/// Those of its subgraphs count too. A graph that it names by reference is
/// taken to have `passed` nodes.
template <typename Proto>
static int64_t countNodes(const Proto &body, int64_t passed = 0) {
  int64_t count = body.node_size();
  for (const NodeProto &node : body.node())
    for (const AttributeProto &attribute : node.attribute())
      if (attribute.has_ref_attr_name())
        count += passed;
      else if (attribute.has_g())
        count += countNodes(attribute.g(), passed);
  return count;
}

/// At least as many as a call of `function` expands to, before its own calls
/// do.
static int64_t countInlinedNodes(const Node &call,
                                 const FunctionProto &function) {
  int64_t passed = 0;
  for (const auto &[name, attribute] : call.attributes)
    passed = std::max(passed, countNodes(attribute.g()));
  for (const AttributeProto &fallback : function.attribute_proto())
    passed = std::max(passed, countNodes(fallback.g()));
  return 1 + countNodes(function, passed);
}

NodeImporter::NodeImporter(const ::onnx::ModelProto &model,
                           NodeBuilder &builder, const Externs &externs,
                           HasLowering hasLowering)
    : builder(builder), externs(externs), hasLowering(hasLowering),
      modelOpsets(addOpsets({}, model)) {
  // Opsets came with IR version 3.
  if (model.opset_import().empty() && model.ir_version() < 3)
    modelOpsets[""] = 1;
  for (const FunctionProto &function : model.functions())
    functions[{function.domain(), function.name(), function.overload()}] =
        &function;
}

void NodeImporter::importGraph(Scope &scope) {
  llvm::cantFail(importNodes(scope, {.opsets = modelOpsets}));
}

/// Fails only within an operator's body; elsewhere each fault is reported.
Error NodeImporter::importNodes(Scope &scope, const Frame &frame) {
  for (NodeProto *proto : scope.getSchedule()) {
    Node node{.loc = getLoc(*proto, frame),
              .domain = getDomain(proto->domain()).str(),
              .opType = proto->op_type()};
    for (auto [index, name] : llvm::enumerate(proto->output())) {
      if (name.empty())
        continue;
      node.usedOutputs.resize(index + 1);
      node.usedOutputs[index] = scope.isUsed(name);
    }

    Operation *mark = builder.mark();
    Expected<Values> outputs = importNode(node, {*proto, scope, frame});
    if (outputs) {
      scope.defineOutputs(*proto, *outputs);
      continue;
    }
    if (frame.expanding)
      return outputs.takeError();
    node.regions.clear();
    builder.eraseOpsSince(mark);
    report(node.loc, outputs.takeError());
    scope.defineOutputs(
        *proto, builder.createRejected(node.loc, {}, proto->output_size()));
  }
  return Error::success();
}

Location NodeImporter::getLoc(const NodeProto &proto,
                              const Frame &frame) const {
  if (frame.expanding)
    return *frame.expanding;
  StringRef name = proto.name();
  for (const std::string &output : proto.output())
    if (name.empty())
      name = output;

  std::string detail = getQualifiedName(proto);
  if (auto opset = frame.opsets.find("");
      opset != frame.opsets.end() && getDomain(proto.domain()).empty())
    detail += formatv(", opset {0}", opset->second);
  return getNodeLoc(builder.getContext(), frame.prefix + name, detail);
}

/// A function cannot take over the name of a standard operator.
const FunctionProto *NodeImporter::findFunction(const NodeProto &proto) const {
  auto found =
      functions.find({proto.domain(), proto.op_type(), proto.overload()});
  if (found == functions.end())
    return nullptr;
  auto opset = modelOpsets.find(getDomain(proto.domain()).str());
  bool isStandard =
      opset != modelOpsets.end() &&
      ::onnx::OpSchemaRegistry::Schema(
          proto.op_type(),
          static_cast<int>(std::clamp<int64_t>(opset->second, 0, INT_MAX)),
          opset->first);
  return isStandard ? nullptr : found->second;
}

Expected<Values> NodeImporter::importNode(Node &node, const Site &site) {
  for (const std::string &name : site.proto.input()) {
    Expected<Value> input = site.scope.lookUp(name);
    if (!input)
      return input.takeError();
    node.inputs.push_back(*input);
  }
  while (!node.inputs.empty() && !node.inputs.back())
    node.inputs.pop_back();
  dropAnnotations(site.proto);

  // The user's bindings and functions have no say in an operator's body.
  if (site.frame.expanding)
    return importOperator(node, site);
  if (StringRef symbol = externs.findSymbol(site.proto); !symbol.empty())
    return importExtern(node, site, symbol);
  if (const FunctionProto *function = findFunction(site.proto)) {
    copyAttributes(site.proto, node, /*withGraphs=*/true);
    return inlineCall(node, site, *function);
  }
  return importOperator(node, site);
}

Expected<Values> NodeImporter::importExtern(Node &node, const Site &site,
                                            StringRef symbol) {
  auto declared = getExternOutputs(site.proto, site.scope);
  if (!declared)
    return declared.takeError();
  if (llvm::any_of(node.inputs, NodeBuilder::isRejected))
    return builder.createRejected(node.loc, node.inputs, declared->size());
  copyAttributes(site.proto, node, /*withGraphs=*/true);
  return builder.createExtern(node, symbol, *declared);
}

Expected<Values> NodeImporter::importOperator(Node &node, const Site &site) {
  NodeProto &proto = site.proto;
  auto imported = site.frame.opsets.find(node.domain);
  bool isImported = imported != site.frame.opsets.end();
  if (!isImported && node.domain.empty())
    return reject("the model imports no opset of the default domain",
                  "add the opset that it was written for to opset_import");
  if (isImported &&
      imported->second > getNewestOpset(node.domain).value_or(imported->second))
    newerOpsets.insert(*imported);
  // Tools that add a node of another domain often forget to import it.
  Expected<NodeChecker> checker = NodeChecker::create(
      proto,
      isImported ? imported->second : getNewestOpset(node.domain).value_or(1));
  if (!checker)
    return checker.takeError();
  const OpSchema &schema = checker->getSchema();
  if (findRoute(schema, hasLowering) == Route::None) {
    Limitation limitation = getLimitation(schema);
    return reject(schema.Name() + " cannot be compiled: " + limitation.reason,
                  limitation.advice);
  }

  // A Loop's optional inputs count as required ones, and may be left empty.
  node.inputs.resize(std::max<size_t>(
      node.inputs.size(), std::min(proto.input_size(), schema.min_input())));
  if (Error error = checker->checkForm(node))
    return error;

  // Its type is not checked: before opset 9 only floats were allowed, while
  // Reshape already needed integers.
  if (node.opType == "Constant") {
    Expected<ElementsAttr> value = builder.getConstants().take(proto);
    if (!value)
      return value.takeError();
    return Values{builder.createConstant(node.loc, *value)};
  }

  if (llvm::none_of(node.inputs, NodeBuilder::isRejected))
    if (Error error = checker->checkInputTypes(node.inputs))
      return error;
  Expected<Values> outputs = createOrExpand(node, site, schema);
  if (!outputs)
    return outputs;
  for (const auto &epilogue : llvm::reverse(node.epilogues))
    epilogue(*outputs);
  if (Error error = checker->checkOutputTypes(*outputs))
    return error;

  if (auto opset = checker->getBfloat16Opset(); opset && !site.frame.expanding)
    emitWarning(node.loc) << "bfloat16 is accepted here, although "
                          << schema.Name() << " allows it only from opset "
                          << *opset << " on";
  return outputs;
}

Expected<Values> NodeImporter::createOrExpand(Node &node, const Site &site,
                                              const OpSchema &schema) {
  copyAttributes(site.proto, node, /*withGraphs=*/false);
  Expected<bool> isSound = importSubgraphs(node, site, schema);
  if (!isSound)
    return isSound.takeError();
  if (!*isSound)
    return builder.createRejected(node.loc, node.inputs,
                                  site.proto.output_size());

  if (findRoute(schema, hasLowering) == Route::Derivation)
    return expandGradient(node, site.scope, builder);
  if (findRoute(schema, hasLowering) == Route::Body && hasBody(schema))
    return expand(node, site, schema);
  if (Error error = upgrade(node, schema, builder))
    return error;
  const OpSchema &newest = *getSchema(node.domain, node.opType);
  if (findRoute(newest, hasLowering) == Route::Body)
    return expand(node, site, newest);
  return builder.create(node);
}

Expected<Values> NodeImporter::expand(const Node &node, const Site &site,
                                      const OpSchema &schema) {
  Expected<FunctionProto> function = buildBody(node, schema);
  if (!function)
    return function.takeError();
  Expected<BoundBody> body =
      bindCall(node, site.scope, std::move(*function), &schema);
  if (!body)
    return body.takeError();
  Frame frame{.opsets = addOpsets({{"", schemas::bodyOpset}}, body->function),
              .expanding = node.loc};
  Operation *mark = builder.mark();
  Expected<Values> outputs = importBody(node, *body, frame);
  if (!outputs)
    return reject(schema.Name() + " cannot be compiled in this form; within " +
                      "its definition, " + toString(outputs.takeError()),
                  getLimitation(schema).advice);

  // The body counts as one op, so only its outputs are rounded.
  auto isOutput = [&](Value result) {
    return llvm::is_contained(*outputs, result);
  };
  for (Operation &op : builder.getOpsSince(mark))
    if (op.getNumOperands() != 0 && op.getNumRegions() == 0 &&
        llvm::none_of(op.getResults(), isOutput))
      op.setAttr(onnx::OnnxDialect::unroundedAttrName,
                 UnitAttr::get(builder.getContext()));
  return outputs;
}

Expected<Values> NodeImporter::inlineCall(const Node &call, const Site &site,
                                          const FunctionProto &function) {
  if (llvm::is_contained(callStack, &function))
    return reject("the function '" + function.name() +
                  "' calls itself, which ONNX does not allow");
  if (callStack.size() == maxCallDepth)
    return reject(formatv("functions nest more than {0} deep", maxCallDepth));
  if (std::ssize(call.inputs) > function.input_size() ||
      std::ssize(call.usedOutputs) > function.output_size())
    return reject(
        formatv("it has {0} and {1}, but the function has {2} and {3}",
                countOf(std::ssize(call.inputs), "input"),
                countOf(std::ssize(call.usedOutputs), "output"),
                function.input_size(), function.output_size()));

  if (inlinedNodes > maxInlinedNodes)
    return builder.createRejected(call.loc, {}, call.usedOutputs.size());
  inlinedNodes += countInlinedNodes(call, function);
  if (inlinedNodes > maxInlinedNodes)
    return reject(formatv("the model's functions expand to more than {0} nodes",
                          maxInlinedNodes));

  callStack.push_back(&function);
  auto pop = llvm::make_scope_exit([&] { callStack.pop_back(); });
  Expected<BoundBody> body = bindCall(call, site.scope, function);
  if (!body)
    return body.takeError();
  return importBody(call, *body,
                    {.opsets = addOpsets(modelOpsets, function),
                     .prefix = cast<NameLoc>(call.loc).getName().str() + "/"});
}

Expected<Values> NodeImporter::importBody(const Node &call, BoundBody &body,
                                          const Frame &frame) {
  FunctionProto &function = body.function;
  SmallVector<StringRef> wanted;
  for (auto [name, isUsed] : llvm::zip(function.output(), call.usedOutputs))
    wanted.push_back(isUsed ? StringRef(name) : "");
  Scope scope(function, wanted);
  for (auto [index, name] : llvm::enumerate(function.input()))
    scope.defineInput(name, call.getInput(index));
  for (const auto &[name, value] : body.captures)
    scope.defineInput(name, value);
  if (Error error = importNodes(scope, frame))
    return error;

  Values outputs;
  for (auto [name, isUsed] : llvm::zip(wanted, call.usedOutputs)) {
    Expected<Value> output = scope.lookUp(name);
    if (!output)
      return output.takeError();
    if (isUsed && !*output)
      return reject("the function's output '" + name + "' has no value");
    outputs.push_back(*output);
  }
  return outputs;
}

} // namespace lapidary::importer
