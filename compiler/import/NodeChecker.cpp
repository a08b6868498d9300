#include "compiler/import/NodeChecker.h"

#include "compiler/import/Rejection.h"
#include "dialects/onnx/ElementTypes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;
using ::onnx::TensorProto;

namespace lapidary::importer {

/// Returns the first opset after `opset` whose schema for `opType` is `wanted`.
static std::optional<int64_t>
findLaterOpset(const std::string &opType, int64_t opset,
               llvm::function_ref<bool(const OpSchema &)> wanted) {
  for (int64_t later = std::max<int64_t>(opset, 0); later < getNewestOpset();)
    if (const OpSchema *schema = getSchema(opType, ++later))
      if (wanted(*schema))
        return later;
  return std::nullopt;
}

/// Rejects a node of an opset from the future, where it may well be valid.
static llvm::Error rejectAsTooNew(const Twine &unknown, int64_t opset) {
  return reject(
      unknown + formatv(" is not in opset {0}, the newest that this "
                        "release knows, and the model uses opset {1}",
                        getNewestOpset(), opset),
      formatv("export the model with opset {0} or older", getNewestOpset()));
}

static std::string getKindName(AttributeProto::AttributeType kind) {
  return StringRef(AttributeProto::AttributeType_Name(kind)).lower();
}

llvm::Expected<NodeChecker> NodeChecker::create(const NodeProto &proto,
                                                int64_t opset) {
  const std::string &opType = proto.op_type();
  if (const OpSchema *schema = importer::getSchema(opType, opset))
    return NodeChecker(proto, *schema, opset);
  if (opset > getNewestOpset())
    return rejectAsTooNew("the operator", opset);

  std::optional<int64_t> first =
      findLaterOpset(opType, opset, [](const OpSchema &) { return true; });
  if (!first)
    return reject("no such operator in ONNX",
                  "export it as an ONNX function, or as standard operators");
  // It was experimental until then, with the same meaning; libonnx has dropped
  // the experimental schemas.
  if (opType == "ThresholdedRelu")
    return NodeChecker(proto, *importer::getSchema(opType, *first), opset);
  return reject(formatv("{0} exists from opset {1} on", opType, *first),
                formatv("export the model with opset {0} or newer", *first));
}

llvm::Error NodeChecker::checkCount(StringRef noun, int64_t count, int min,
                                    int max) const {
  if (count >= min && count <= max)
    return llvm::Error::success();
  if (count > max && opset > getNewestOpset())
    return rejectAsTooNew("its last " + noun, opset);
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

  if (opset > getNewestOpset())
    return rejectAsTooNew("attribute '" + name + "'", opset);
  if (auto later = findLaterOpset(schema->Name(), opset, [&](auto &candidate) {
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

llvm::Error NodeChecker::checkType(Side side, size_t index, int32_t typeCode) {
  bool isInput = side == Side::Input;
  auto allows = [&](const OpSchema &candidate, int32_t code) {
    return accepts(
        getFormal(isInput ? candidate.inputs() : candidate.outputs(), index),
        code);
  };
  if (allows(*schema, typeCode))
    return llvm::Error::success();

  std::optional<int64_t> later =
      findLaterOpset(schema->Name(), opset, [&](const OpSchema &candidate) {
        return allows(candidate, typeCode);
      });
  if (later && typeCode == TensorProto::BFLOAT16) {
    bfloat16Opset = later;
    return llvm::Error::success();
  }

  int position = static_cast<int>(index);
  std::string fault =
      formatv("{0} '{1}' is {2}, which {3} ", isInput ? "input" : "output",
              isInput ? proto->input(position) : proto->output(position),
              onnx::getTypeName(typeCode), schema->Name());
  if (later)
    return reject(fault + formatv("{0} from opset {1} on",
                                  isInput ? "accepts" : "gives", *later));

  SmallVector<StringRef> allowed;
  for (int32_t code = 1; code <= TensorProto::DataType_MAX; ++code)
    if (onnx::getElementBytes(code) != 0 && allows(*schema, code))
      allowed.push_back(onnx::getTypeName(code));
  llvm::sort(allowed, [](StringRef lhs, StringRef rhs) {
    return lhs.compare_numeric(rhs) < 0;
  });
  return reject(fault + (isInput ? "does not accept" : "cannot give"),
                allowed.empty()
                    ? ""
                    : "use a Cast; ONNX allows " + llvm::join(allowed, ", "));
}

llvm::Error NodeChecker::checkInputTypes(const Values &inputs) {
  llvm::StringMap<int> firstOfConstraint;
  for (auto [index, input] : llvm::enumerate(inputs)) {
    if (!input)
      continue;
    int32_t code = getTypeCode(input);
    if (llvm::Error error = checkType(Side::Input, index, code))
      return error;

    const Formal &formal = getFormal(schema->inputs(), index);
    int position = static_cast<int>(index);
    int first = firstOfConstraint.try_emplace(formal.GetTypeStr(), position)
                    .first->second;
    int32_t firstCode = getTypeCode(inputs[first]);
    if (formal.GetIsHomogeneous() && code != firstCode)
      return reject(formatv("input '{0}' is {1} and input '{2}' is {3}, but "
                            "they must have the same type",
                            proto->input(first), onnx::getTypeName(firstCode),
                            proto->input(position), onnx::getTypeName(code)),
                    "insert a Cast before one of them");
  }
  return llvm::Error::success();
}

llvm::Error NodeChecker::checkOutputTypes(const Values &outputs) {
  for (auto [index, output] : llvm::enumerate(outputs))
    if (output)
      if (llvm::Error error =
              checkType(Side::Output, index, getTypeCode(output)))
        return error;
  return llvm::Error::success();
}

} // namespace lapidary::importer
