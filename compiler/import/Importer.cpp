#include "compiler/import/Importer.h"

#include "compiler/Diagnostics.h"
#include "compiler/import/InputShapes.h"
#include "compiler/import/ModelReader.h"
#include "compiler/import/NodeImporter.h"
#include "compiler/import/Rejection.h"
#include "compiler/import/Schemas.h"
#include "compiler/import/TensorData.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/OnnxOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

#include <variant>

using namespace mlir;
using lapidary::onnx::OnnxDialect;
using llvm::Error;
using llvm::Expected;
using llvm::formatv;
using ::onnx::TypeProto;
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
  using Initializer =
      std::variant<::onnx::TensorProto *, ::onnx::SparseTensorProto *>;

  SmallVector<ValueInfoProto *> findInputs();
  Expected<ElementsAttr> takeInitializer(StringRef name);
  Expected<Value> addArgument(const ValueInfoProto &input, Location loc);
  void addInputs(ArrayRef<ValueInfoProto *> inputs);
  void addInitializers();
  void addOutputs();
  void warnOfOverridableWeights();

  ::onnx::ModelProto &model;
  const ImportOptions &options;
  func::FuncOp function;
  Builder attributes;
  ConstantReader constants;
  NodeBuilder builder;
  Scope scope;
  /// Those not yet taken, by name. In a valid model, each name has one.
  llvm::MapVector<StringRef, SmallVector<Initializer, 1>> initializers;
  SmallVector<DictionaryAttr> argumentAttrs;
};

} // namespace

static SmallVector<StringRef> getOutputNames(const ::onnx::GraphProto &graph) {
  return llvm::map_to_vector(graph.output(), [](const ValueInfoProto &output) {
    return StringRef(output.name());
  });
}

static StringRef describeKind(const TypeProto &type) {
  switch (type.value_case()) {
  case TypeProto::kSequenceType:
    return "a sequence";
  case TypeProto::kOptionalType:
    return "an optional";
  case TypeProto::kMapType:
    return "a map";
  case TypeProto::kSparseTensorType:
    return "a sparse tensor";
  default:
    return "an opaque value";
  }
}

/// Returns the type of the argument for `input`, whose default may be null.
static Expected<RankedTensorType> getArgumentType(MLIRContext *context,
                                                  const ValueInfoProto &input,
                                                  ElementsAttr defaultValue) {
  if (input.type().value_case() == TypeProto::VALUE_NOT_SET)
    return reject("it has no type");
  if (!input.type().has_tensor_type())
    return reject("it is " + describeKind(input.type()) +
                      ", which is not supported yet",
                  "export the model with tensors in its place");
  const TypeProto::Tensor &declared = input.type().tensor_type();
  if (!declared.has_shape() && !defaultValue)
    return reject("it has no shape, so not even its rank is known",
                  "give it one, as in --shape " + input.name() +
                      "=1x3x224x224");

  SmallVector<int64_t> shape =
      declared.has_shape()
          ? getSizes(declared.shape())
          : SmallVector<int64_t>(defaultValue.getShapedType().getShape());
  SmallVector<int64_t> staticSizes = shape;
  llvm::erase(staticSizes, ShapedType::kDynamic);
  if (Error error =
          getTensorBytes(declared.elem_type(), staticSizes).takeError())
    return error;
  auto type = RankedTensorType::get(
      shape, onnx::getElementType(context, declared.elem_type()));
  if (!defaultValue)
    return type;

  ShapedType given = defaultValue.getShapedType();
  if (given.getElementType() != type.getElementType() ||
      failed(verifyCompatibleShape(given, type)))
    return reject(
        formatv("it is {0} {1}, but its initializer is {2} {3}",
                onnx::getTypeName(declared.elem_type()), formatShape(shape),
                onnx::getTypeName(onnx::getTypeCode(given.getElementType())),
                formatShape(given.getShape())));
  return type;
}

/// A declared shape is only a hint, but a caller relies on the declared type.
static Error checkOutputType(const TypeProto &declared, Value value) {
  if (!value)
    return reject("it has no name");
  if (NodeBuilder::isRejected(value) ||
      declared.value_case() == TypeProto::VALUE_NOT_SET)
    return Error::success();
  if (!declared.has_tensor_type())
    return reject("it is declared as " + describeKind(declared) +
                  ", but the graph computes a tensor");
  int32_t code = declared.tensor_type().elem_type();
  if (code == ::onnx::TensorProto::UNDEFINED || code == getTypeCode(value))
    return Error::success();
  return reject(formatv("it is declared as {0}, but the graph computes {1}",
                        onnx::getTypeName(code),
                        onnx::getTypeName(getTypeCode(value))),
                "correct the declaration, or end the graph with a Cast");
}

GraphImporter::GraphImporter(::onnx::ModelProto &model,
                             const ImportOptions &options,
                             func::FuncOp function)
    : model(model), options(options), function(function),
      attributes(function.getContext()),
      constants(function.getContext(),
                llvm::sys::path::parent_path(options.path)),
      builder(*function.addEntryBlock(), function.getContext(), constants),
      scope(*model.mutable_graph()->mutable_node(),
            getOutputNames(model.graph())) {
  for (auto &tensor : *model.mutable_graph()->mutable_initializer())
    initializers[tensor.name()].emplace_back(&tensor);
  for (auto &tensor : *model.mutable_graph()->mutable_sparse_initializer())
    initializers[tensor.values().name()].emplace_back(&tensor);
}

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

/// Gives null if `name` has no initializer, or has given it up already.
Expected<ElementsAttr> GraphImporter::takeInitializer(StringRef name) {
  auto *found = initializers.find(name);
  if (found == initializers.end() || found->second.empty())
    return ElementsAttr();
  auto tensors = std::exchange(found->second, {});
  if (tensors.size() > 1)
    return reject("more than one initializer has this name");
  return std::visit([&](auto *tensor) { return constants.take(*tensor); },
                    tensors.front());
}

Expected<Value> GraphImporter::addArgument(const ValueInfoProto &input,
                                           Location loc) {
  Expected<ElementsAttr> defaultValue = takeInitializer(input.name());
  if (!defaultValue)
    return defaultValue.takeError();
  Expected<RankedTensorType> type =
      getArgumentType(function.getContext(), input, *defaultValue);
  if (!type)
    return type.takeError();

  SmallVector<StringRef> symbols =
      llvm::map_to_vector(input.type().tensor_type().shape().dim(), getSymbol);
  symbols.resize(type->getRank());
  NamedAttrList attrs;
  attrs.set(OnnxDialect::nameAttrName, attributes.getStringAttr(input.name()));
  attrs.set(OnnxDialect::dimsAttrName, attributes.getStrArrayAttr(symbols));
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

void GraphImporter::addInitializers() {
  for (const auto &[name, tensors] : initializers) {
    if (tensors.empty() || !scope.isUsed(name))
      continue;
    Location loc =
        getValueLoc(function.getContext(), ValueRole::Initializer, name);
    Expected<ElementsAttr> value = takeInitializer(name);
    scope.defineInput(name,
                      value ? builder.createConstant(loc, *value)
                            : builder.createRejected(loc, value.takeError()));
  }
}

void GraphImporter::addOutputs() {
  Values results;
  SmallVector<DictionaryAttr> resultAttrs;
  for (const ValueInfoProto &output : model.graph().output()) {
    Location loc =
        getValueLoc(function.getContext(), ValueRole::Output, output.name());
    Expected<Value> value = scope.lookUp(output.name());
    Error error =
        value ? checkOutputType(output.type(), *value) : value.takeError();
    results.push_back(error ? builder.createRejected(loc, std::move(error))
                            : *value);
    resultAttrs.push_back(attributes.getDictionaryAttr(attributes.getNamedAttr(
        OnnxDialect::nameAttrName, attributes.getStringAttr(output.name()))));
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
  addInputs(inputs);
  addInitializers();
  NodeImporter(model, builder, hasLowering).importGraph(scope);
  addOutputs();
  warnOfOverridableWeights();
  return Error::success();
}

Expected<OwningOpRef<ModuleOp>>
importModel(MLIRContext &context, const ImportOptions &options,
            function_ref<bool(StringRef)> hasLowering) {
  context.loadDialect<func::FuncDialect, OnnxDialect>();
  Expected<::onnx::ModelProto> model = readModel(context, options.path);
  if (!model)
    return model.takeError();
  Location loc = UnknownLoc::get(&context);
  if (model->graph().output().empty()) {
    emitError(loc, "the graph has no outputs");
    return llvm::make_error<RejectedError>();
  }

  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  auto function =
      func::FuncOp::create(loc, "main", FunctionType::get(&context, {}, {}));
  module->push_back(function);
  if (Error error = GraphImporter(*model, options, function).run(hasLowering))
    return error;
  return module;
}

} // namespace lapidary
