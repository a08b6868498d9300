#include "compiler/import/Externs.h"

#include "compiler/import/model/Rejection.h"
#include "compiler/import/nodes/Schemas.h"

#include "onnx/common/visitor.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::Expected;
using llvm::SmallVector;
using llvm::StringRef;

namespace lapidary::importer {
namespace {

struct OperatorCollector final : ::onnx::internal::Visitor {
  bool ProcessNode(const NodeProto &node) override {
    names.insert(getQualifiedName(node));
    return true;
  }

  llvm::StringSet<> names;
};

} // namespace

std::string getQualifiedName(const NodeProto &proto) {
  return qualifyName(getDomain(proto.domain()), proto.op_type());
}

Expected<Externs>
Externs::create(const ::onnx::ModelProto &model,
                const std::map<std::string, std::string> &bindings) {
  Externs externs;
  if (bindings.empty())
    return externs;
  OperatorCollector operators;
  operators.VisitGraph(model.graph());
  for (const FunctionProto &function : model.functions())
    operators.VisitFunction(function);

  for (const auto &[given, symbol] : bindings) {
    auto [domain, opType] = StringRef(given).rsplit('.');
    std::string name =
        opType.empty() ? given : qualifyName(getDomain(domain), opType);
    if (!operators.names.contains(name))
      return llvm::createStringError(llvm::formatv(
          "--extern-op: the model has no node of the operator '{0}'", given));
    externs.symbols[name] = symbol;
  }
  return externs;
}

StringRef Externs::findSymbol(const NodeProto &proto) const {
  auto found = symbols.find(getQualifiedName(proto));
  return found == symbols.end() ? StringRef() : found->second;
}

Expected<SmallVector<const TypeProto *>>
getExternOutputs(const NodeProto &proto, const Scope &scope) {
  SmallVector<const TypeProto *> types;
  for (const std::string &name : proto.output()) {
    const TypeProto *type = scope.getDeclaredType(name);
    bool isRanked = type && type->tensor_type().has_shape();
    if (!isRanked && scope.isUsed(name))
      return reject("its output '" + name +
                        "' is not declared as a tensor with a shape, and that "
                        "of a C function's result cannot be inferred",
                    "add it to the graph's value_info; the sizes may be "
                    "symbolic");
    types.push_back(isRanked ? type : nullptr);
  }
  return types;
}

} // namespace lapidary::importer
