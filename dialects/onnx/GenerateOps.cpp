// A build tool that writes the ODS of the `onnx` dialect from libonnx's
// schemas, so that the dialect cannot drift from the operators' definitions.

#include "onnx/defs/schema.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

using llvm::formatv;
using onnx::AttributeProto;
using onnx::OpSchema;

/// Returns the ODS constraint for an attribute, or "" for a kind, such as a
/// subgraph, that the dialect does not hold as one.
static llvm::StringRef getConstraint(AttributeProto::AttributeType type) {
  switch (type) {
  case AttributeProto::INT:
    return "Onnx_IntAttr";
  case AttributeProto::FLOAT:
    return "F32Attr";
  case AttributeProto::STRING:
    return "StrAttr";
  case AttributeProto::INTS:
    return "DenseI64ArrayAttr";
  case AttributeProto::FLOATS:
    return "DenseF32ArrayAttr";
  case AttributeProto::STRINGS:
    return "StrArrayAttr";
  case AttributeProto::TENSOR:
    return "ElementsAttr";
  default:
    return "";
  }
}

// Each of these spells a value in C++, for use inside a TableGen string.
static std::string spell(int64_t value) { return std::to_string(value); }
static std::string spell(float value) { return formatv("{0:e9}F", value); }
static std::string spell(const std::string &value) {
  return R"(\")" + value + R"(\")";
}

template <typename Range> static std::string spellList(const Range &values) {
  auto spelled =
      llvm::map_range(values, [](const auto &value) { return spell(value); });
  return "{" + llvm::join(llvm::to_vector(spelled), ", ") + "}";
}

static std::string spellDefault(const AttributeProto &value) {
  switch (value.type()) {
  case AttributeProto::INT:
    return spell(value.i());
  case AttributeProto::FLOAT:
    return spell(value.f());
  case AttributeProto::STRING:
    return spell(value.s());
  case AttributeProto::INTS:
    return spellList(value.ints());
  case AttributeProto::FLOATS:
    return spellList(value.floats());
  case AttributeProto::STRINGS:
    return spellList(value.strings());
  default:
    llvm::reportFatalInternalError("a schema has a new kind of default value");
  }
}

static std::string declareAttribute(const OpSchema::Attribute &attribute) {
  llvm::StringRef constraint = getConstraint(attribute.type);
  if (attribute.default_value.has_type())
    return formatv(R"(DefaultValuedOptionalAttr<{0}, "{1}">:${2})", constraint,
                   spellDefault(attribute.default_value), attribute.name);
  if (attribute.required)
    return formatv("{0}:${1}", constraint, attribute.name);
  return formatv("OptionalAttr<{0}>:${1}", constraint, attribute.name);
}

static std::string declareFormal(const OpSchema::FormalParameter &formal) {
  switch (formal.GetOption()) {
  case OpSchema::Single:
    return "Onnx_Tensor:$" + formal.GetName();
  case OpSchema::Optional:
    return "Onnx_OptionalTensor:$" + formal.GetName();
  case OpSchema::Variadic:
    return "Variadic<Onnx_Tensor>:$" + formal.GetName();
  }
  llvm_unreachable("unknown kind of formal parameter");
}

static void emitOp(const OpSchema &schema, llvm::raw_ostream &os) {
  auto arguments = llvm::map_to_vector(schema.inputs(), declareFormal);
  auto results = llvm::map_to_vector(schema.outputs(), declareFormal);

  std::map<std::string, std::string> sortedAttributes;
  for (const auto &[name, attribute] : schema.attributes())
    if (!getConstraint(attribute.type).empty())
      sortedAttributes[name] = declareAttribute(attribute);
  llvm::append_range(arguments, llvm::make_second_range(sortedAttributes));

  os << formatv(R"(
def Onnx_{0}Op : Onnx_Op<"{0}"> {{
  let summary = "ONNX's {0}, as of opset {1}";
  let arguments = (ins {2});
  let results = (outs {3});
}
)",
                schema.Name(), schema.SinceVersion(),
                llvm::join(arguments, ", "), llvm::join(results, ", "));
}

int main(int argc, char **argv) {
  if (argc != 2) {
    llvm::errs() << "usage: " << argv[0] << " OUTPUT.td\n";
    return 2;
  }

  // The importer rewrites deprecated operators to their successors, and gives
  // Constant the one form that is declared by hand.
  std::vector<OpSchema> schemas = onnx::OpSchemaRegistry::get_all_schemas();
  std::map<std::string, const OpSchema *> sortedSchemas;
  for (const OpSchema &schema : schemas)
    if (schema.domain() == onnx::ONNX_DOMAIN && !schema.Deprecated() &&
        schema.Name() != "Constant")
      sortedSchemas[schema.Name()] = &schema;

  llvm::ExitOnError exitOnError;
  exitOnError(llvm::writeToOutput(argv[1], [&](llvm::raw_ostream &os) {
    os << "// Generated from libonnx's schemas.\n\n"
       << "include \"dialects/onnx/OnnxBase.td\"\n";
    for (const OpSchema *schema : llvm::make_second_range(sortedSchemas))
      emitOp(*schema, os);
    return llvm::Error::success();
  }));
}
