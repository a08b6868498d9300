#include "compiler/import/Schemas.h"

#include "compiler/import/Rejection.h"
#include "dialects/onnx/ElementTypes.h"

#include "mlir/IR/TypeUtilities.h"
#include "onnx/shape_inference/attribute_binder.h"

using namespace mlir;
using ::onnx::TensorProto;
using ::onnx::TypeProto;

namespace lapidary::importer {
namespace {

/// Shows a node to the functions that libonnx keeps in its schemas. They see
/// element types only: shapes are for legalization to infer and to judge.
class NodeView final : public ::onnx::InferenceContext,
                       public ::onnx::FunctionBodyBuildContext {
public:
  explicit NodeView(const Node &node)
      : node(node), inputTypes(node.inputs.size()),
        outputTypes(node.usedOutputs.size()) {
    for (auto [input, type] : llvm::zip_equal(node.inputs, inputTypes))
      if (input)
        type.mutable_tensor_type()->set_elem_type(getTypeCode(input));
  }

  const AttributeProto *getAttribute(const std::string &name) const override {
    return node.getAttribute(name);
  }

  size_t getNumInputs() const override { return inputTypes.size(); }
  bool hasInput(size_t index) const override {
    return node.getInput(index) != nullptr;
  }
  bool hasInput(int index) const override {
    return hasInput(static_cast<size_t>(index));
  }
  const TypeProto *getInputType(size_t index) const override {
    return hasInput(index) ? &inputTypes[index] : nullptr;
  }
  const TypeProto *getInputType(int index) const override {
    return getInputType(static_cast<size_t>(index));
  }

  size_t getNumOutputs() const override { return outputTypes.size(); }
  bool hasOutput(size_t index) override { return index < outputTypes.size(); }
  bool hasOutput(int index) const override { return node.usesOutput(index); }
  TypeProto *getOutputType(size_t index) override {
    return &outputTypes.at(index);
  }

  const TensorProto *getInputData(size_t) const override { return nullptr; }
  const ::onnx::SparseTensorProto *getInputSparseData(size_t) const override {
    return nullptr;
  }
  const ::onnx::TensorShapeProto *getSymbolicInput(size_t) const override {
    return nullptr;
  }
  ::onnx::GraphInferencer *
  getGraphAttributeInferencer(const std::string &) override {
    return nullptr;
  }

private:
  const Node &node;
  std::vector<TypeProto> inputTypes;
  std::vector<TypeProto> outputTypes;
};

} // namespace

/// Calls into libonnx, which reports a node's faults by throwing.
static llvm::Error catchFaults(llvm::function_ref<void()> call) {
  try {
    call();
    return llvm::Error::success();
  } catch (const std::exception &exception) {
    // Drop a tag such as "[TypeInferenceError] ".
    StringRef message = exception.what();
    if (message.starts_with("["))
      message = message.split("] ").second;
    return reject("the node is invalid: " + message.trim());
  }
}

int64_t getNewestOpset() {
  auto &ranges = ::onnx::OpSchemaRegistry::DomainToVersionRange::Instance();
  return ranges.Map().at(::onnx::ONNX_DOMAIN).second;
}

const OpSchema *getSchema(const std::string &opType, int64_t opset) {
  int64_t known = std::clamp<int64_t>(opset, 0, getNewestOpset());
  return ::onnx::OpSchemaRegistry::Schema(opType, static_cast<int>(known));
}

const Formal &getFormal(ArrayRef<Formal> formals, size_t index) {
  return formals[std::min(index, formals.size() - 1)];
}

int32_t getTypeCode(Value tensor) {
  return onnx::getTypeCode(getElementTypeOrSelf(tensor));
}

bool accepts(const Formal &formal, int32_t typeCode) {
  std::string spelling =
      "tensor(" + StringRef(TensorProto::DataType_Name(typeCode)).lower() + ")";
  return llvm::any_of(formal.GetTypes(),
                      [&](::onnx::DataType type) { return *type == spelling; });
}

/// Returns the type that the constraints alone give `result`, or else 0. Many
/// schemas have no inference function, or one that waits for shapes.
static int32_t getConstrainedType(const Node &node, const OpSchema &schema,
                                  const Formal &result) {
  for (auto [index, input] : llvm::enumerate(node.inputs))
    if (input &&
        getFormal(schema.inputs(), index).GetTypeStr() == result.GetTypeStr())
      return getTypeCode(input);
  if (result.GetTypes().size() == 1)
    for (int32_t code = 1; code <= TensorProto::DataType_MAX; ++code)
      if (accepts(result, code))
        return code;
  return 0;
}

llvm::Expected<SmallVector<int32_t>> inferResultTypes(const Node &node,
                                                      const OpSchema &schema) {
  SmallVector<int32_t> codes(
      std::max(node.usedOutputs.size(), schema.outputs().size()));
  for (auto [index, code] : llvm::enumerate(codes)) {
    const Formal &formal = getFormal(schema.outputs(), index);
    if (formal.GetOption() == OpSchema::Optional && !node.usesOutput(index))
      continue;
    code = getConstrainedType(node, schema, formal);
    if (code == 0) {
      NodeView view(node);
      if (llvm::Error error = catchFaults([&] {
            schema.GetTypeAndShapeInferenceFunction()(view);
            code = view.getOutputType(index)->tensor_type().elem_type();
          }))
        return error;
    }
    if (onnx::getElementBytes(code) == 0)
      return rejectType("the result", code);
  }
  return codes;
}

/// Replaces the references to attributes in `body` by the values that `call`
/// gives them, or else by those in `bindings`.
static void bindAttributes(FunctionProto &body, const Node &call,
                           ::onnx::internal::AttributeMap bindings) {
  for (const auto &[name, value] : call.attributes)
    bindings[name] = &value;
  ::onnx::internal::AttributeBinder(bindings).VisitFunction(&body);
}

bool hasBody(const OpSchema &schema) {
  return schema.HasFunction() || schema.HasContextDependentFunction();
}

llvm::Expected<FunctionProto> buildBody(const Node &node,
                                        const OpSchema &schema) {
  FunctionProto body;
  bool built = true;
  if (llvm::Error error = catchFaults([&] {
        if (schema.HasFunction())
          body = *schema.GetFunction(schema.function_opset_versions().back());
        else
          built = schema.BuildContextDependentFunction(
              NodeView(node), body,
              schema.context_dependent_function_opset_versions().back());
      }))
    return error;
  // A builder declines for an attribute that is invalid, but also for want of
  // the shapes, so this may be no fault of the node's.
  if (!built)
    return reject(schema.Name() + " is not supported yet in this form",
                  "express it through other operators, or compute it outside "
                  "the model");

  ::onnx::internal::AttributeMap defaults;
  for (const auto &[name, attribute] : schema.attributes())
    if (attribute.default_value.has_type())
      defaults[name] = &attribute.default_value;
  bindAttributes(body, node, std::move(defaults));
  return body;
}

FunctionProto bindFunction(const Node &call, const FunctionProto &function) {
  ::onnx::internal::AttributeMap defaults;
  for (const AttributeProto &attribute : function.attribute_proto())
    defaults[attribute.name()] = &attribute;
  FunctionProto body = function;
  bindAttributes(body, call, std::move(defaults));
  return body;
}

} // namespace lapidary::importer
