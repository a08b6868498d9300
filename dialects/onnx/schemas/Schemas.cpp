#include "dialects/onnx/schemas/Schemas.h"

#include "onnx/defs/parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ErrorHandling.h"

using llvm::StringRef;
using ::onnx::AttributeProto;
using ::onnx::OpSchema;

namespace lapidary::schemas {

static std::string spellTensor(StringRef element) {
  return ("tensor(" + element.trim() + ")").str();
}

static OpSchema::FormalParameter parseFormal(StringRef text,
                                             const OpSchema &schema) {
  auto [name, type] = text.split(": ");
  bool isMixed = name.consume_back("*");
  OpSchema::FormalParameterOption option = OpSchema::Single;
  if (name.consume_back("?"))
    option = OpSchema::Optional;
  else if (isMixed)
    option = OpSchema::Variadic;
  bool isParameter = schema.typeConstraintMap().contains(type.str());
  return OpSchema::FormalParameter(name.str(), "",
                                   isParameter ? type.str() : spellTensor(type),
                                   option, !isMixed);
}

static OpSchema::Attribute parseAttribute(StringRef text) {
  auto [name, rest] = text.split(": ");
  bool isRequired = !name.consume_back("?");
  AttributeProto::AttributeType kind{};
  if (AttributeProto::AttributeType_Parse(rest.upper(), &kind))
    return {name.str(), "", kind, isRequired};

  AttributeProto value;
  if (!::onnx::OnnxParser::Parse(value, text.str().c_str()).IsOK())
    llvm::reportFatalInternalError("cannot read the attribute '" + text + "'");
  return {name.str(), "", value};
}

OpSchema buildSchema(const Declaration &declaration) {
  OpSchema schema;
  schema.SetName(std::string(declaration.name))
      .SetDomain(std::string(declaration.domain))
      .SinceVersion(1);
  for (StringRef text : declaration.types) {
    auto [parameter, elements] = text.split(": ");
    std::vector<std::string> allowed;
    for (StringRef element : llvm::split(elements, ','))
      allowed.push_back(spellTensor(element));
    schema.TypeConstraint(parameter.str(), std::move(allowed), "");
  }
  for (auto [index, text] : llvm::enumerate(declaration.inputs))
    schema.Input(static_cast<int>(index), parseFormal(text, schema));
  for (auto [index, text] : llvm::enumerate(declaration.outputs))
    schema.Output(static_cast<int>(index), parseFormal(text, schema));
  for (StringRef text : declaration.attributes)
    schema.Attr(parseAttribute(text));
  if (declaration.defaultsToFirstInput)
    schema.TypeAndShapeInferenceFunction([](::onnx::InferenceContext &node) {
      for (size_t index = 0; index < node.getNumOutputs(); ++index)
        ::onnx::propagateElemTypeFromInputToOutput(node, 0, index);
    });
  if (!declaration.body.empty())
    schema.FunctionBody(std::string(declaration.body).c_str(), bodyOpset);
  schema.Finalize();
  return schema;
}

llvm::ArrayRef<OpSchema> getContribSchemas() {
  static const std::vector<OpSchema> contribSchemas = [] {
    std::vector<OpSchema> all;
    for (auto declareFamily :
         {declareQuantizedOps, declareTextOps, declareTransformerOps})
      for (const Declaration &declaration : declareFamily())
        all.push_back(buildSchema(declaration));
    return all;
  }();
  return contribSchemas;
}

bool isContrib(const OpSchema &schema) {
  return llvm::is_contained(llvm::make_pointer_range(getContribSchemas()),
                            &schema);
}

std::string getMnemonic(const OpSchema &schema) {
  return (isContrib(schema) ? "ms." : "") + schema.Name();
}

std::vector<const OpSchema::Attribute *> getSubgraphs(const OpSchema &schema) {
  std::vector<const OpSchema::Attribute *> subgraphs;
  for (const auto &[name, attribute] : schema.attributes())
    if (attribute.type == AttributeProto::GRAPH)
      subgraphs.push_back(&attribute);
  // A schema keeps no order. This one puts then_branch before else_branch, and
  // score_mod before prob_mod.
  llvm::sort(subgraphs, [](const auto *lhs, const auto *rhs) {
    return lhs->name > rhs->name;
  });
  return subgraphs;
}

} // namespace lapidary::schemas
