#include "compiler/import/Importer.h"

#include "compiler/import/Initializers.h"
#include "compiler/import/InputShapes.h"
#include "compiler/import/NodeImporter.h"
#include "compiler/import/States.h"
#include "compiler/import/model/ModelReader.h"
#include "compiler/import/model/Rejection.h"
#include "compiler/import/model/Types.h"
#include "compiler/import/nodes/Schemas.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/Locations.h"
#include "dialects/onnx/OnnxOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using lapidary::onnx::OnnxDialect;
using llvm::Error;
using llvm::Expected;
using llvm::formatv;
using ::onnx::ValueInfoProto;

namespace lapidary {

using namespace importer;

namespace {

/// Makes a function of a model's graph. It handles the graph's edges, which are
/// its inputs, initializers and outputs, and has a `NodeImporter` fill it in.
class GraphImporter {
public:
  GraphImporter(::onnx::ModelProto &model, const ImportOptions &options,
                func::FuncOp function);

  /// Fails only for a wrong option.
  Error run(function_ref<bool(StringRef)> hasLowering);

private:
  SmallVector<ValueInfoProto *> findInputs();
  Expected<Value> addArgument(const ValueInfoProto &input, Location loc);
  void addInputs(ArrayRef<ValueInfoProto *> inputs);
  void judgeNewerOpset(const std::string &domain, int64_t opset);
  void addOutputs();
  void warnOfOverridableWeights();

  ::onnx::ModelProto &model;
  const ImportOptions &options;
  func::FuncOp function;
  Builder attributes;
  ConstantReader constants;
  NodeBuilder builder;
  Scope scope;
  Initializers initializers;
  SmallVector<DictionaryAttr> argumentAttrs;
};

} // namespace

/// Returns the type of the argument for `input`, whose default may be null.
static Expected<Type> getArgumentType(MLIRContext *context,
                                      const ValueInfoProto &input,
                                      ElementsAttr defaultValue) {
  Expected<Type> type = convertType(context, input.type());
  if (!type)
    return type;
  if (!defaultValue)
    return type;

  ShapedType given = defaultValue.getShapedType();
  auto ranked = dyn_cast<RankedTensorType>(*type);
  if (eraseShape(given) != eraseShape(*type) ||
      failed(verifyCompatibleShape(given, *type)))
    return reject(formatv("it is {0}{1}, but its initializer is {2} {3}",
                          onnx::describeType(*type),
                          ranked ? " " + formatShape(ranked.getShape()) : "",
                          onnx::describeType(given),
                          formatShape(given.getShape())));
  return ranked ? *type : Type(given);
}

/// A declared shape is only a hint, but a caller relies on the declared type.
static Error checkOutputType(Type declared, Value value) {
  if (!value)
    return reject("it has no name");
  if (NodeBuilder::isRejected(value) || !declared ||
      eraseShape(declared) == eraseShape(value.getType()))
    return Error::success();
  return reject(formatv("it is declared as {0}, but the graph computes {1}",
                        onnx::describeType(declared),
                        onnx::describeType(value.getType())),
                "correct the declaration, or end the graph with a Cast");
}

GraphImporter::GraphImporter(::onnx::ModelProto &model,
                             const ImportOptions &options,
                             func::FuncOp function)
    : model(model), options(options), function(function),
      attributes(function.getContext()),
      constants(function.getContext(), {options.path, options.noteDataFile}),
      builder(*function.addEntryBlock(), function.getContext(), constants),
      scope(*model.mutable_graph()),
      initializers(*model.mutable_graph(), builder) {}

/// Returns the inputs that a caller can set, the required ones first.
SmallVector<ValueInfoProto *> GraphImporter::findInputs() {
  // Before IR version 4, every initializer had to be listed as an input.
  bool canOverride = model.ir_version() >= 4 && !options.freezeInitializers;
  SmallVector<ValueInfoProto *> required;
  SmallVector<ValueInfoProto *> overridable;
  for (ValueInfoProto &input : *model.mutable_graph()->mutable_input()) {
    if (!initializers.contains(input.name()))
      required.push_back(&input);
    else if (canOverride)
      overridable.push_back(&input);
  }
  required.append(overridable);
  return required;
}

Expected<Value> GraphImporter::addArgument(const ValueInfoProto &input,
                                           Location loc) {
  Expected<ElementsAttr> defaultValue = initializers.take(input.name());
  if (!defaultValue)
    return defaultValue.takeError();
  Expected<Type> type =
      getArgumentType(function.getContext(), input, *defaultValue);
  if (!type)
    return type.takeError();

  SmallVector<StringRef> symbols = getSymbols(input.type());
  if (*defaultValue)
    symbols.resize(defaultValue->getShapedType().getRank());
  NamedAttrList attrs;
  attrs.set(OnnxDialect::nameAttrName, attributes.getStringAttr(input.name()));
  attrs.set(OnnxDialect::dimsAttrName, attributes.getStrArrayAttr(symbols));
  addSizeHints(attributes, symbols, options, attrs);
  if (*defaultValue)
    attrs.set(OnnxDialect::defaultAttrName, *defaultValue);
  argumentAttrs.push_back(attrs.getDictionary(function.getContext()));
  return function.front().addArgument(*type, loc);
}

void GraphImporter::addInputs(ArrayRef<ValueInfoProto *> inputs) {
  llvm::StringSet<> names;
  for (const ValueInfoProto *input : inputs) {
    StringRef name = input->name();
    Location loc = getValueLoc(function.getContext(), ValueRole::Input, name);
    if (!names.insert(name).second) {
      builder.createRejected(loc, reject("more than one input has this name"));
      continue;
    }
    Expected<Value> argument = addArgument(*input, loc);
    scope.defineInput(
        name, argument ? *argument
                       : builder.createRejected(loc, argument.takeError()));
  }
}

void GraphImporter::judgeNewerOpset(const std::string &domain, int64_t opset) {
  int64_t newest = getNewestOpset(domain).value_or(opset);
  std::string fact = formatv(
      "the model uses opset {0}{1}, but the newest that this release knows is "
      "{2}",
      opset, domain.empty() ? "" : " of " + domain, newest);
  if (options.allowNewerOpset)
    emitWarning(function.getLoc(),
                fact + "; its operators are taken to mean what they do there");
  else
    builder.createRejected(
        function.getLoc(),
        reject(fact + ", and a new opset can change what an operator computes",
               formatv("export the model with opset {0} or older, or pass "
                       "--allow-newer-opset to read it as opset {0}",
                       newest)));
}

void GraphImporter::addOutputs() {
  Values results;
  SmallVector<DictionaryAttr> resultAttrs;
  for (const ValueInfoProto &output : model.graph().output()) {
    Location loc =
        getValueLoc(function.getContext(), ValueRole::Output, output.name());
    Type declared = convertHint(function.getContext(), output.type());
    Expected<Value> value = scope.lookUp(output.name());
    Error error = value ? checkOutputType(declared, *value) : value.takeError();
    results.push_back(error ? builder.createRejected(loc, std::move(error))
                            : *value);
    NamedAttrList attrs;
    attrs.set(OnnxDialect::nameAttrName,
              attributes.getStringAttr(output.name()));
    if (SmallVector<StringRef> symbols = getSymbols(output.type());
        llvm::any_of(symbols, [](StringRef name) { return !name.empty(); }))
      attrs.set(OnnxDialect::dimsAttrName, attributes.getStrArrayAttr(symbols));
    if (declared && !isa<TensorType>(declared))
      attrs.set(OnnxDialect::declaredAttrName, TypeAttr::get(declared));
    resultAttrs.push_back(attrs.getDictionary(function.getContext()));
  }

  Block &body = function.front();
  auto end = OpBuilder::atBlockEnd(&body);
  func::ReturnOp::create(end, function.getLoc(), results);
  function.setFunctionType(attributes.getFunctionType(
      body.getArgumentTypes(), ValueRange(results).getTypes()));
  function.setAllArgAttrs(argumentAttrs);
  function.setAllResultAttrs(resultAttrs);
}

void GraphImporter::warnOfOverridableWeights() {
  auto isWeight = [](OpOperand &use) {
    return isa<onnx::ConvOp, onnx::GemmOp, onnx::MatMulOp>(use.getOwner()) &&
           use.getOperandNumber() < 2;
  };
  SmallVector<BlockArgument> weights;
  for (auto [argument, attrs] :
       llvm::zip_equal(function.getArguments(), argumentAttrs))
    if (attrs.contains(OnnxDialect::defaultAttrName) &&
        llvm::any_of(argument.getUses(), isWeight))
      weights.push_back(argument);
  if (weights.empty())
    return;

  InFlightDiagnostic warning =
      emitWarning(weights.front().getLoc(),
                  "it is a weight that a caller may override, so it cannot be "
                  "packed at compile time");
  Diagnostic &note = warning.attachNote();
  if (weights.size() > 1)
    note << "the same holds for "
         << countOf(std::ssize(weights) - 1, "more weight") << "; ";
  note << "--freeze-initializers makes constants of such inputs";
}

Error GraphImporter::run(function_ref<bool(StringRef)> hasLowering) {
  SmallVector<ValueInfoProto *> inputs = findInputs();
  if (Error error = fixInputShapes(inputs, options))
    return error;
  Expected<Externs> externs = Externs::create(model, options.externOps);
  if (!externs)
    return externs.takeError();
  addInputs(inputs);
  initializers.define(scope);
  NodeImporter nodes(model, builder, *externs, hasLowering);
  nodes.importGraph(scope);
  for (const auto &[domain, opset] : nodes.getNewerOpsets())
    judgeNewerOpset(domain, opset);
  addOutputs();
  warnOfOverridableWeights();
  return pairStates(function, options.states);
}

static ModelMetadata readMetadata(const ::onnx::ModelProto &model) {
  ModelMetadata metadata{.producerName = model.producer_name(),
                         .producerVersion = model.producer_version(),
                         .graphName = model.graph().name(),
                         .domain = model.domain(),
                         .description = model.doc_string(),
                         .graphDescription = model.graph().doc_string()};
  if (model.has_model_version())
    metadata.version = model.model_version();
  llvm::MapVector<StringRef, StringRef> properties;
  for (const auto &property : model.metadata_props())
    properties[property.key()] = property.value();
  for (auto [key, value] : properties)
    metadata.properties.emplace_back(key, value);
  return metadata;
}

Expected<OwningOpRef<ModuleOp>>
importModel(MLIRContext &context, const ImportOptions &options,
            function_ref<bool(StringRef)> hasLowering,
            ModelMetadata *metadata) {
  context.loadDialect<func::FuncDialect, OnnxDialect>();
  Expected<::onnx::ModelProto> model = readModel(context, options.path);
  if (!model)
    return model.takeError();
  Location loc = UnknownLoc::get(&context);
  if (model->graph().output().empty()) {
    emitError(loc, "the graph has no outputs");
    return llvm::make_error<RejectedError>();
  }
  if (metadata)
    *metadata = readMetadata(*model);

  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  auto function =
      func::FuncOp::create(loc, "main", FunctionType::get(&context, {}, {}));
  module->push_back(function);
  if (Error error = GraphImporter(*model, options, function).run(hasLowering))
    return error;
  return module;
}

} // namespace lapidary
