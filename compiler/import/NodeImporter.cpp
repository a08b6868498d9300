#include "compiler/import/NodeImporter.h"

#include "compiler/Diagnostics.h"
#include "compiler/import/NodeChecker.h"
#include "compiler/import/Rejection.h"
#include "compiler/import/Upgrades.h"
#include "dialects/onnx/OnnxDialect.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;
using llvm::formatv;

namespace lapidary::importer {

/// How deeply a model's functions may nest. Exporters reach about ten.
static constexpr size_t maxCallDepth = 100;

static bool isDefaultDomain(StringRef domain) {
  return domain.empty() || domain == "ai.onnx";
}

template <typename Proto>
static std::optional<int64_t> getDefaultOpset(const Proto &proto) {
  for (const ::onnx::OperatorSetIdProto &opset : proto.opset_import())
    if (isDefaultDomain(opset.domain()))
      return opset.version();
  return std::nullopt;
}

static Error rejectForeign(const NodeProto &proto) {
  const std::string &domain = proto.domain();
  if (domain == "com.microsoft")
    return reject("ONNX Runtime's own operators are not supported yet",
                  "use the model as it was before ONNX Runtime optimized it");
  if (::onnx::OpSchemaRegistry::Schema(proto.op_type(), domain))
    return reject("the operators of domain '" + domain +
                      "' are not supported yet",
                  "export it as an ONNX function, or as standard operators");
  return reject("no such operator in domain '" + domain + "'",
                "export it as an ONNX function, or as standard operators");
}

static bool hasSubgraph(const OpSchema &schema) {
  return llvm::any_of(schema.attributes(), [](const auto &attribute) {
    return attribute.second.type == AttributeProto::GRAPH;
  });
}

/// Whether some input or output can only be a sequence or an optional.
static bool needsContainer(const OpSchema &schema) {
  auto isContainer = [](const Formal &formal) {
    return llvm::none_of(formal.GetTypes(), [](::onnx::DataType type) {
      return type->starts_with("tensor");
    });
  };
  return llvm::any_of(schema.inputs(), isContainer) ||
         llvm::any_of(schema.outputs(), isContainer);
}

static Error rejectUnsupported(const OpSchema &schema) {
  if (hasSubgraph(schema))
    return reject("operators with subgraphs are not supported yet",
                  "export the model with its control flow traced or unrolled");
  if (needsContainer(schema))
    return reject("sequences and optionals are not supported yet",
                  "export the model with tensors in their place");
  return reject(schema.Name() + " is not supported yet",
                "express it through other operators, or compute it outside "
                "the model");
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

static void copyAttributes(const NodeProto &proto, Node &node) {
  for (const AttributeProto &attribute : proto.attribute())
    node.attributes[attribute.name()] = attribute;
}

NodeImporter::NodeImporter(const ::onnx::ModelProto &model,
                           NodeBuilder &builder,
                           function_ref<bool(StringRef)> hasLowering)
    : builder(builder), hasLowering(hasLowering),
      modelOpset(getDefaultOpset(model)) {
  // Opsets came with IR version 3.
  if (model.opset_import().empty() && model.ir_version() < 3)
    modelOpset = 1;
  for (const FunctionProto &function : model.functions())
    functions[{function.domain(), function.name(), function.overload()}] =
        &function;
}

void NodeImporter::importGraph(Scope &scope) {
  if (modelOpset > getNewestOpset())
    emitWarning(UnknownLoc::get(builder.getContext()))
        << "the model uses opset " << *modelOpset
        << "; its operators are taken to mean what they do in opset "
        << getNewestOpset() << ", the newest that this release knows";
  llvm::cantFail(importNodes(scope, {.opset = modelOpset}));
}

/// Fails only within an operator's body; elsewhere each fault is reported.
Error NodeImporter::importNodes(Scope &scope, const Frame &frame) {
  for (NodeProto *proto : scope.getSchedule()) {
    Node node{.loc = getLoc(*proto, frame), .opType = proto->op_type()};
    for (auto [index, name] : llvm::enumerate(proto->output())) {
      if (name.empty())
        continue;
      node.usedOutputs.resize(index + 1);
      node.usedOutputs[index] = scope.isUsed(name);
    }

    Operation *mark = builder.mark();
    Expected<Values> outputs = importNode(*proto, node, scope, frame);
    if (outputs) {
      scope.defineOutputs(*proto, *outputs);
      continue;
    }
    if (frame.expanding)
      return outputs.takeError();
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

  std::string detail = proto.op_type();
  if (!isDefaultDomain(proto.domain()))
    detail = proto.domain() + "." + detail;
  else if (frame.opset)
    detail += formatv(", opset {0}", *frame.opset);
  return getNodeLoc(builder.getContext(), frame.prefix + name, detail);
}

/// A function cannot take over the name of a standard operator.
const FunctionProto *NodeImporter::findFunction(const NodeProto &proto) const {
  auto found =
      functions.find({proto.domain(), proto.op_type(), proto.overload()});
  if (found == functions.end() ||
      (isDefaultDomain(proto.domain()) &&
       getSchema(proto.op_type(), modelOpset.value_or(0))))
    return nullptr;
  return found->second;
}

bool NodeImporter::isLowered(const std::string &opType) const {
  return opType == "Constant" || hasLowering("onnx." + getSuccessor(opType));
}

Expected<Values> NodeImporter::importNode(NodeProto &proto, Node &node,
                                          const Scope &scope,
                                          const Frame &frame) {
  for (const std::string &name : proto.input()) {
    Expected<Value> input = scope.lookUp(name);
    if (!input)
      return input.takeError();
    node.inputs.push_back(*input);
  }
  while (!node.inputs.empty() && !node.inputs.back())
    node.inputs.pop_back();
  dropAnnotations(proto);

  if (const FunctionProto *function =
          frame.expanding ? nullptr : findFunction(proto)) {
    copyAttributes(proto, node);
    return inlineCall(node, *function);
  }
  if (!isDefaultDomain(proto.domain()))
    return rejectForeign(proto);
  return importOperator(proto, node, frame);
}

Expected<Values> NodeImporter::importOperator(NodeProto &proto, Node &node,
                                              const Frame &frame) {
  if (!frame.opset)
    return reject("the model imports no opset of the default domain",
                  "add the opset that it was written for to opset_import");
  Expected<NodeChecker> checker = NodeChecker::create(proto, *frame.opset);
  if (!checker)
    return checker.takeError();
  const OpSchema &schema = checker->getSchema();
  if (hasSubgraph(schema) || needsContainer(schema) ||
      !(isLowered(node.opType) || hasBody(*getSchema(node.opType))))
    return rejectUnsupported(schema);
  if (Error error = checker->checkForm(node))
    return error;
  if (llvm::any_of(node.inputs, NodeBuilder::isRejected))
    return builder.createRejected(node.loc, node.inputs, proto.output_size());

  // Its type is not checked: before opset 9 only floats were allowed, while
  // Reshape already needed integers.
  if (node.opType == "Constant") {
    Expected<ElementsAttr> value = builder.getConstants().take(proto);
    if (!value)
      return value.takeError();
    return Values{builder.createConstant(node.loc, *value)};
  }

  if (Error error = checker->checkInputTypes(node.inputs))
    return error;
  copyAttributes(proto, node);
  Expected<Values> outputs = createOrExpand(node, schema);
  if (!outputs)
    return outputs;
  if (node.epilogue)
    node.epilogue(*outputs);
  if (Error error = checker->checkOutputTypes(*outputs))
    return error;

  if (auto opset = checker->getBfloat16Opset(); opset && !frame.expanding)
    emitWarning(node.loc) << "bfloat16 is accepted here, although "
                          << schema.Name() << " allows it only from opset "
                          << *opset << " on";
  return outputs;
}

Expected<Values> NodeImporter::createOrExpand(Node &node,
                                              const OpSchema &schema) {
  bool lowered = isLowered(node.opType);
  if (!lowered && hasBody(schema))
    return expand(node, schema);
  if (Error error = upgrade(node, schema, builder))
    return error;
  return lowered ? builder.create(node) : expand(node, *getSchema(node.opType));
}

Expected<Values> NodeImporter::expand(const Node &node,
                                      const OpSchema &schema) {
  Expected<FunctionProto> body = buildBody(node, schema);
  if (!body)
    return body.takeError();
  Frame frame{.opset = getDefaultOpset(*body).value_or(schema.SinceVersion()),
              .expanding = node.loc};
  Operation *mark = builder.mark();
  Expected<Values> outputs = importBody(node, *body, frame);
  if (!outputs) {
    llvm::consumeError(outputs.takeError());
    return rejectUnsupported(schema);
  }

  // The body counts as one op, so only its outputs are rounded.
  auto isOutput = [&](Value result) {
    return llvm::is_contained(*outputs, result);
  };
  for (Operation &op : builder.getOpsSince(mark))
    if (op.getNumOperands() != 0 && llvm::none_of(op.getResults(), isOutput))
      op.setAttr(onnx::OnnxDialect::unroundedAttrName,
                 UnitAttr::get(builder.getContext()));
  return outputs;
}

Expected<Values> NodeImporter::inlineCall(const Node &call,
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

  callStack.push_back(&function);
  auto pop = llvm::make_scope_exit([&] { callStack.pop_back(); });
  FunctionProto body = bindFunction(call, function);
  std::optional<int64_t> opset = getDefaultOpset(function);
  return importBody(call, body,
                    {.opset = opset ? opset : modelOpset,
                     .prefix = cast<NameLoc>(call.loc).getName().str() + "/"});
}

Expected<Values> NodeImporter::importBody(const Node &call, FunctionProto &body,
                                          const Frame &frame) {
  SmallVector<StringRef> wanted;
  for (auto [name, isUsed] : llvm::zip(body.output(), call.usedOutputs))
    wanted.push_back(isUsed ? StringRef(name) : "");
  Scope scope(*body.mutable_node(), wanted);
  for (auto [index, name] : llvm::enumerate(body.input()))
    scope.defineInput(name, call.getInput(index));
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
