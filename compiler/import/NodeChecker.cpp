#include "compiler/import/NodeChecker.h"

#include "compiler/import/Externs.h"
#include "compiler/import/Routes.h"
#include "compiler/import/model/Rejection.h"
#include "compiler/import/model/Types.h"
#include "dialects/onnx/Dtype.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/OnnxDialect.h"
#include "dialects/onnx/schemas/Declaration.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;

namespace lapidary::importer {

static std::string getDomain(const NodeProto &proto) {
  return getDomain(proto.domain()).str();
}

/// Returns the first opset after `opset` whose schema for the node is `wanted`.
static std::optional<int64_t>
findLaterOpset(const NodeProto &proto, int64_t opset,
               llvm::function_ref<bool(const OpSchema &)> wanted) {
  std::string domain = getDomain(proto);
  int64_t newest = getNewestOpset(domain).value_or(0);
  for (int64_t later = std::max<int64_t>(opset, 0); later < newest;)
    if (const OpSchema *schema = getSchema(domain, proto.op_type(), ++later))
      if (wanted(*schema))
        return later;
  return std::nullopt;
}

/// Rejects a node if its opset is from the future, where it may well be valid.
static llvm::Error rejectIfTooNew(const NodeProto &proto, int64_t opset,
                                  const Twine &unknown) {
  int64_t newest = getNewestOpset(getDomain(proto)).value_or(opset);
  if (opset <= newest)
    return llvm::Error::success();
  return reject(unknown + formatv(" is not in opset {0}, the newest that this "
                                  "release knows, and the model uses opset {1}",
                                  newest, opset),
                formatv("export the model with opset {0} or older", newest));
}

static llvm::Error rejectUnknown(const NodeProto &proto) {
  std::string domain = getDomain(proto);
  std::string binding = adviseBinding(getQualifiedName(proto));
  if (domain == schemas::microsoftDomain)
    return reject("it is not among ONNX Runtime's own operators that compile",
                  "use the model as it was before ONNX Runtime optimized it, "
                  "or " +
                      binding);
  if (domain == "com.microsoft.nchwc" || domain == "com.ms.internal.nhwc")
    return reject("ONNX Runtime wrote it for the memory layout of one machine",
                  "use the original model, or save it at the level "
                  "ORT_ENABLE_EXTENDED");
  return reject("no such operator in " +
                    (domain.empty() ? "ONNX" : "domain '" + domain + "'"),
                "export it as an ONNX function or as standard operators, or " +
                    binding);
}

static std::string getKindName(AttributeProto::AttributeType kind) {
  return StringRef(AttributeProto::AttributeType_Name(kind)).lower();
}

llvm::Expected<NodeChecker> NodeChecker::create(const NodeProto &proto,
                                                int64_t opset) {
  const std::string &opType = proto.op_type();
  if (const auto *schema = importer::getSchema(getDomain(proto), opType, opset))
    return NodeChecker(proto, *schema, opset);
  if (llvm::Error error = rejectIfTooNew(proto, opset, "the operator"))
    return error;

  std::optional<int64_t> first =
      findLaterOpset(proto, opset, [](const OpSchema &) { return true; });
  if (!first)
    return rejectUnknown(proto);
  return reject(formatv("{0} exists from opset {1} on", opType, *first),
                formatv("export the model with opset {0} or newer", *first));
}

llvm::Error NodeChecker::checkCount(StringRef noun, int64_t count, int min,
                                    int max) const {
  if (count >= min && count <= max)
    return llvm::Error::success();
  if (count > max)
    if (llvm::Error error = rejectIfTooNew(*proto, opset, "its last " + noun))
      return error;
  StringRef bound;
  if (min != max)
    bound = count < min ? "at least " : "at most ";
  return reject(formatv("it has {0}, but {1} has {2}{3}", countOf(count, noun),
                        schema->Name(), bound, count < min ? min : max));
}

llvm::Error NodeChecker::checkAttribute(const AttributeProto &attribute) const {
  const std::string &name = attribute.name();
  if (!attribute.ref_attr_name().empty())
    return reject(formatv("attribute '{0}' refers to a function's attribute "
                          "'{1}', but the node is in no function",
                          name, attribute.ref_attr_name()));

  auto declared = schema->attributes().find(name);
  if (declared != schema->attributes().end()) {
    if (attribute.type() == declared->second.type)
      return llvm::Error::success();
    return reject(formatv("attribute '{0}' has the type {1}, but must be {2}",
                          name, getKindName(attribute.type()),
                          getKindName(declared->second.type)));
  }

  if (llvm::Error error =
          rejectIfTooNew(*proto, opset, "attribute '" + name + "'"))
    return error;
  if (auto later = findLaterOpset(*proto, opset, [&](auto &candidate) {
        return candidate.attributes().contains(name);
      }))
    return reject(formatv("{0} has the attribute '{1}' from opset {2} on",
                          schema->Name(), name, *later),
                  formatv("export the model with opset {0} or newer", *later));
  auto known = llvm::to_vector_of<StringRef>(
      llvm::make_first_range(schema->attributes()));
  llvm::sort(known);
  return reject(
      formatv("{0} has no attribute '{1}'", schema->Name(), name),
      known.empty() ? "" : "in this opset it has " + llvm::join(known, ", "));
}

llvm::Error NodeChecker::checkForm(const Node &node) const {
  if (llvm::Error error = checkCount("input", std::ssize(node.inputs),
                                     schema->min_input(), schema->max_input()))
    return error;
  if (llvm::Error error =
          checkCount("output", std::ssize(node.usedOutputs),
                     schema->min_output(), schema->max_output()))
    return error;
  for (auto [index, input] : llvm::enumerate(node.inputs)) {
    const Formal &formal = getFormal(schema->inputs(), index);
    // Resize-11 asks for empty tensors instead, but exporters leave them out.
    if (!input && formal.GetOption() != OpSchema::Optional &&
        (schema->Name() != "Resize" || index == 0))
      return reject(
          formatv("the required input '{0}' is left out", formal.GetName()));
  }

  llvm::StringSet<> given;
  for (const AttributeProto &attribute : proto->attribute()) {
    if (!given.insert(attribute.name()).second)
      return reject("attribute '" + attribute.name() + "' is given twice");
    if (llvm::Error error = checkAttribute(attribute))
      return error;
  }
  SmallVector<StringRef> missing;
  for (const auto &[name, attribute] : schema->attributes())
    if (attribute.required && !given.contains(name))
      missing.push_back(name);
  if (!missing.empty())
    return reject("the required attribute '" + *llvm::min_element(missing) +
                  "' is missing");
  return llvm::Error::success();
}

/// Says what `formal` takes in place of `type`.
static std::string adviseOnType(const Formal &formal, Type type) {
  SmallVector<StringRef> allowed;
  for (const Dtype &dtype : allDtypes())
    if (Type element = onnx::getElementType(type.getContext(), dtype.code);
        accepts(formal, withElementType(type, element)))
      allowed.push_back(dtype.name);
  if (!allowed.empty()) {
    llvm::sort(allowed, [](StringRef lhs, StringRef rhs) {
      return lhs.compare_numeric(rhs) < 0;
    });
    return "use a Cast; ONNX allows " + llvm::join(allowed, ", ");
  }
  return "ONNX allows types such as " +
         *llvm::min_element(llvm::make_pointee_range(formal.GetTypes()));
}

llvm::Error NodeChecker::checkType(Side side, size_t index, Type type) {
  bool isInput = side == Side::Input;
  auto formalOf = [&](const OpSchema &candidate) -> const Formal & {
    return getFormal(isInput ? candidate.inputs() : candidate.outputs(), index);
  };
  if (accepts(formalOf(*schema), type))
    return llvm::Error::success();

  std::optional<int64_t> later =
      findLaterOpset(*proto, opset, [&](const OpSchema &candidate) {
        return accepts(formalOf(candidate), type);
      });
  if (later && getElementTypeOrSelf(onnx::getInnermostType(type)).isBF16()) {
    bfloat16Opset = later;
    return llvm::Error::success();
  }

  int position = static_cast<int>(index);
  std::string fault =
      formatv("{0} '{1}' is {2}, which {3} ", isInput ? "input" : "output",
              isInput ? proto->input(position) : proto->output(position),
              onnx::describeType(type), schema->Name());
  if (later)
    return reject(fault + formatv("{0} from opset {1} on",
                                  isInput ? "accepts" : "gives", *later));
  return reject(fault + (isInput ? "does not accept" : "cannot give"),
                adviseOnType(formalOf(*schema), type));
}

llvm::Error NodeChecker::checkInputTypes(const Values &inputs) {
  llvm::StringMap<int> firstOfConstraint;
  for (auto [index, input] : llvm::enumerate(inputs)) {
    if (!input)
      continue;
    Type type = eraseShape(input.getType());
    if (llvm::Error error = checkType(Side::Input, index, type))
      return error;

    const Formal &formal = getFormal(schema->inputs(), index);
    if (!formal.GetIsHomogeneous())
      continue;
    int position = static_cast<int>(index);
    int first = firstOfConstraint.try_emplace(formal.GetTypeStr(), position)
                    .first->second;
    Type firstType = eraseShape(inputs[first].getType());
    if (type != firstType)
      return reject(formatv("input '{0}' is {1} and input '{2}' is {3}, but "
                            "they must have the same type",
                            proto->input(first), onnx::describeType(firstType),
                            proto->input(position), onnx::describeType(type)),
                    "insert a Cast before one of them");
  }
  return llvm::Error::success();
}

llvm::Error NodeChecker::checkOutputTypes(const Values &outputs) {
  for (auto [index, output] : llvm::enumerate(outputs))
    if (output && !NodeBuilder::isRejected(output))
      if (llvm::Error error = checkType(Side::Output, index, output.getType()))
        return error;
  return llvm::Error::success();
}

} // namespace lapidary::importer
