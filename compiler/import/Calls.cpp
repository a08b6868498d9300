#include "compiler/import/Calls.h"

#include "onnx/shape_inference/attribute_binder.h"

namespace lapidary::importer {

/// A graph that is passed to a function reads its caller's names, which the
/// function's own must not hide. So all names in it are marked with this.
static constexpr char mark = '^';

namespace {

struct NameMarker final : ::onnx::internal::MutableVisitor {
  bool ProcessGraph(::onnx::GraphProto &graph) override {
    for (auto *values : {graph.mutable_input(), graph.mutable_output(),
                         graph.mutable_value_info()})
      for (::onnx::ValueInfoProto &value : *values)
        value.mutable_name()->push_back(mark);
    for (auto &tensor : *graph.mutable_initializer())
      tensor.mutable_name()->push_back(mark);
    for (auto &tensor : *graph.mutable_sparse_initializer())
      tensor.mutable_values()->mutable_name()->push_back(mark);
    return true;
  }

  bool ProcessNode(NodeProto &node) override {
    for (auto *names : {node.mutable_input(), node.mutable_output()})
      for (std::string &name : *names)
        if (!name.empty())
          name.push_back(mark);
    return true;
  }
};

} // namespace

llvm::Expected<BoundBody> bindCall(const Node &call, const Scope &caller,
                                   FunctionProto function,
                                   const OpSchema *schema) {
  BoundBody body{std::move(function)};
  ::onnx::internal::AttributeMap bindings;
  for (const AttributeProto &attribute : body.function.attribute_proto())
    bindings[attribute.name()] = &attribute;
  if (schema)
    for (const auto &[name, attribute] : schema->attributes())
      if (attribute.default_value.has_type())
        bindings[name] = &attribute.default_value;

  std::map<std::string, AttributeProto> attributes = call.attributes;
  for (auto &[name, attribute] : attributes) {
    bindings[name] = &attribute;
    if (!attribute.has_g())
      continue;
    for (const std::string &capture : getCaptures(*attribute.mutable_g())) {
      llvm::Expected<mlir::Value> value = caller.lookUp(capture);
      if (!value)
        return value.takeError();
      std::pair entry(capture + mark, *value);
      if (!llvm::is_contained(body.captures, entry))
        body.captures.push_back(entry);
    }
    NameMarker().VisitAttribute(attribute);
  }
  ::onnx::internal::AttributeBinder(bindings).VisitFunction(body.function);
  return body;
}

} // namespace lapidary::importer
