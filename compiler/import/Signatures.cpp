#include "compiler/import/Signatures.h"

namespace json = llvm::json;
using ::onnx::AttributeProto;
using ::onnx::OpSchema;

namespace lapidary {

static json::Array
describeFormals(llvm::ArrayRef<OpSchema::FormalParameter> formals) {
  json::Array entries;
  for (const OpSchema::FormalParameter &formal : formals)
    entries.push_back(
        json::Object{{"name", formal.GetName()},
                     {"required", formal.GetOption() != OpSchema::Optional},
                     {"variadic", formal.GetOption() == OpSchema::Variadic}});
  return entries;
}

static json::Value describeDefault(const AttributeProto &value) {
  switch (value.type()) {
  case AttributeProto::INT:
    return value.i();
  case AttributeProto::FLOAT:
    return value.f();
  case AttributeProto::STRING:
    return value.s();
  case AttributeProto::INTS:
    return json::Array(value.ints());
  case AttributeProto::FLOATS:
    return json::Array(value.floats());
  case AttributeProto::STRINGS:
    return json::Array(value.strings());
  default:
    return nullptr;
  }
}

json::Object describeSignature(const OpSchema &schema) {
  json::Object attributes;
  for (const auto &[name, attribute] : schema.attributes())
    attributes[name] = json::Object{
        {"type",
         llvm::StringRef(AttributeProto::AttributeType_Name(attribute.type))
             .lower()},
        {"required", attribute.required},
        {"default", describeDefault(attribute.default_value)}};
  return json::Object{{"inputs", describeFormals(schema.inputs())},
                      {"outputs", describeFormals(schema.outputs())},
                      {"attributes", std::move(attributes)}};
}

} // namespace lapidary
