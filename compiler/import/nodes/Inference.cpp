// Calls the functions that libonnx keeps in its schemas.

#include "compiler/import/nodes/Inference.h"

#include "compiler/import/model/Rejection.h"
#include "compiler/import/model/Types.h"
#include "compiler/import/nodes/Schemas.h"
#include "compiler/import/nodes/Subgraphs.h"
#include "dialects/onnx/ElementTypes.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using ::onnx::TensorProto;

namespace lapidary::importer {
namespace {

/// Shows a node to the functions that libonnx keeps in its schemas. They see
/// types only: shapes are for legalization to infer and to judge.
class NodeView final : public ::onnx::InferenceContext,
                       public ::onnx::FunctionBodyBuildContext {
public:
  NodeView(const Node &node, const OpSchema &schema)
      : node(node), inputTypes(node.inputs.size()),
        outputTypes(
            std::max(node.usedOutputs.size(), schema.outputs().size())) {
    for (auto [input, type] : llvm::zip_equal(node.inputs, inputTypes))
      if (input)
        type = toProto(input.getType());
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

  size_t getNumOutputs() const override { return node.usedOutputs.size(); }
  bool hasOutput(size_t index) override { return index < getNumOutputs(); }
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

/// Returns the first type that `schema` lists for `result`, if it is a tensor.
static Type getFirstListedType(MLIRContext *context, const OpSchema &schema,
                               const Formal &result) {
  StringRef spelling = result.GetTypeStr();
  for (const auto &parameter : schema.typeConstraintParams())
    if (parameter.type_param_str == result.GetTypeStr())
      spelling = parameter.allowed_type_strs.front();
  TensorProto::DataType code{};
  if (!spelling.consume_front("tensor(") ||
      !TensorProto::DataType_Parse(spelling.drop_back().upper(), &code))
    return {};
  return UnrankedTensorType::get(onnx::getElementType(context, code));
}

/// Returns the type that the constraints alone give `result`, or else null.
/// Many schemas have no inference function, or one that waits for shapes.
static Type getConstrainedType(const Node &node, const OpSchema &schema,
                               const Formal &result) {
  bool canInfer = schema.has_type_and_shape_inference_function();
  if (canInfer && !result.GetIsHomogeneous())
    return {};
  for (auto [index, input] : llvm::enumerate(node.inputs))
    if (input &&
        getFormal(schema.inputs(), index).GetTypeStr() == result.GetTypeStr())
      return eraseShape(input.getType());
  if (canInfer && result.GetTypes().size() != 1)
    return {};
  return getFirstListedType(node.loc.getContext(), schema, result);
}

llvm::Expected<SmallVector<Type>> inferResultTypes(const Node &node,
                                                   const OpSchema &schema) {
  if (!node.regions.empty())
    return inferTypesFromSubgraphs(node);

  MLIRContext *context = node.loc.getContext();
  SmallVector<Type> types(
      std::max(node.usedOutputs.size(), schema.outputs().size()));
  for (auto [index, type] : llvm::enumerate(types)) {
    const Formal &formal = getFormal(schema.outputs(), index);
    type = formal.GetOption() == OpSchema::Optional && !node.usesOutput(index)
               ? NoneType::get(context)
               : getConstrainedType(node, schema, formal);
  }
  // No constraint can say that a tensor must suit the sequence that it joins.
  if (!llvm::is_contained(types, Type()) && node.opType != "SequenceInsert")
    return types;

  NodeView view(node, schema);
  if (llvm::Error error =
          catchFaults([&] { schema.GetTypeAndShapeInferenceFunction()(view); }))
    return error;
  for (auto [index, type] : llvm::enumerate(types)) {
    if (type)
      continue;
    llvm::Expected<Type> inferred =
        convertType(context, *view.getOutputType(index));
    if (!inferred)
      return reject(llvm::formatv("output {0}: {1}", index,
                                  toString(inferred.takeError())));
    type = eraseShape(*inferred);
  }
  return types;
}

llvm::Expected<FunctionProto> buildBody(const Node &node,
                                        const OpSchema &schema) {
  if (schema.HasFunction())
    return *schema.GetFunction(schema.function_opset_versions().back());
  FunctionProto body;
  bool built = false;
  if (llvm::Error error = catchFaults([&] {
        built = schema.BuildContextDependentFunction(
            NodeView(node, schema), body,
            schema.context_dependent_function_opset_versions().back());
      }))
    return error;
  if (!built)
    return reject("ONNX gives " + schema.Name() +
                      " no definition for these attributes and types",
                  "check the attributes against the operator's specification");
  return body;
}

} // namespace lapidary::importer
