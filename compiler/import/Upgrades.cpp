#include "compiler/import/Upgrades.h"

#include "compiler/import/Rejection.h"
#include "compiler/import/Schemas.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::Error;
using ::onnx::MakeAttribute;
using ::onnx::TensorProto;

namespace lapidary::importer {
namespace {

/// The steps that take one node from its own version of an operator to the
/// newest. Ranks are not known yet, so a step that depends on one computes
/// with `Shape`, and leaves it to legalization to fold.
class Upgrader {
public:
  Upgrader(Node &node, int version, NodeBuilder &builder)
      : node(node), version(version), builder(builder) {}

  Error run();

private:
  /// Whether the node is `opType` as it was before `opset` changed it.
  bool isBefore(int opset, StringRef opType) const {
    return version < opset && node.opType == opType;
  }

  Value op(StringRef opType, Values inputs,
           ArrayRef<AttributeProto> attributes = {}) {
    return builder.create(node.loc, opType, std::move(inputs), attributes);
  }
  template <typename T>
  Value constant(Type element, ArrayRef<int64_t> shape, T values) {
    auto type = RankedTensorType::get(shape, element);
    return builder.createConstant(node.loc,
                                  DenseElementsAttr::get(type, values));
  }
  Type getI64() const { return IntegerType::get(builder.getContext(), 64); }
  Value ints(ArrayRef<int64_t> values) {
    return constant(getI64(), {std::ssize(values)}, values);
  }
  Value floats(ArrayRef<float> values) {
    return constant(Float32Type::get(builder.getContext()),
                    {std::ssize(values)}, values);
  }
  Value toInt64(Value value) {
    return op("Cast", {value}, {MakeAttribute("to", TensorProto::INT64)});
  }

  void moveIntsToInput(const std::string &name, size_t index);
  void moveFloatToInput(const std::string &name, size_t index);
  void alignSecondInput(int64_t axis);
  void computeOnFlattened(int64_t axis);

  Error upgradeBatchNormalization();
  Error upgradeCast();
  Error upgradeResize();
  void upgradeAttributesToInputs();
  void upgradeBroadcast();
  void upgradeDropout();
  void upgradeNearestResize();
  void upgradeTile();
  void upgradeUpsample();

  Node &node;
  int version;
  NodeBuilder &builder;
};

} // namespace

static std::optional<int64_t> getRank(Value value) {
  if (auto type = dyn_cast<RankedTensorType>(value.getType()))
    return type.getRank();
  return std::nullopt;
}

static std::optional<int64_t> getElementCount(Value value) {
  if (auto type = cast<TensorType>(value.getType()); type.hasStaticShape())
    return type.getNumElements();
  return std::nullopt;
}

static std::string getString(const Node &node, const std::string &name,
                             StringRef otherwise) {
  const AttributeProto *attribute = node.getAttribute(name);
  return attribute ? attribute->s() : otherwise.str();
}

void Upgrader::moveIntsToInput(const std::string &name, size_t index) {
  if (std::optional<AttributeProto> attribute = node.takeAttribute(name))
    node.setInput(index, ints(llvm::to_vector(attribute->ints())));
}

void Upgrader::moveFloatToInput(const std::string &name, size_t index) {
  Type element = getElementTypeOrSelf(node.inputs[0]);
  if (std::optional<AttributeProto> attribute = node.takeAttribute(name)) {
    Attribute value = FloatAttr::get(element, attribute->f());
    node.setInput(index, constant(element, {}, ArrayRef(value)));
  }
}

/// Appends dimensions of 1 to the second input, until numpy's broadcasting
/// lines its first dimension up with `axis` of the first input.
void Upgrader::alignSecondInput(int64_t axis) {
  Value tail = op("Shape", {node.inputs[0]}, {MakeAttribute("start", axis)});
  Value rank = op("Shape", {tail});
  Value ones = op("Expand", {ints({1}), rank});
  Value padded = op("Concat", {op("Shape", {node.inputs[1]}), ones},
                    {MakeAttribute("axis", 0)});
  node.inputs[1] =
      op("Reshape", {node.inputs[1], op("Slice", {padded, ints({0}), rank})},
         {MakeAttribute("allowzero", 1)});
}

/// Has the node see its first input as a matrix, split at `axis`.
void Upgrader::computeOnFlattened(int64_t axis) {
  Value shape = op("Shape", {node.inputs[0]});
  node.inputs[0] =
      op("Flatten", {node.inputs[0]}, {MakeAttribute("axis", axis)});
  node.epilogue = [&builder = builder, loc = node.loc, shape](Values &results) {
    results[0] = builder.create(loc, "Reshape", {results[0], shape},
                                {MakeAttribute("allowzero", 1)});
  };
}

void Upgrader::upgradeAttributesToInputs() {
  if (isBefore(11, "Clip")) {
    moveFloatToInput("min", 1);
    moveFloatToInput("max", 2);
  } else if (isBefore(11, "Pad")) {
    moveIntsToInput(version == 1 ? "paddings" : "pads", 1);
    moveFloatToInput("value", 2);
  } else if (isBefore(5, "Reshape")) {
    node.attributes.try_emplace("shape");
    moveIntsToInput("shape", 1);
  } else if (isBefore(10, "Slice")) {
    moveIntsToInput("starts", 1);
    moveIntsToInput("ends", 2);
    moveIntsToInput("axes", 3);
  } else if (isBefore(13, "Split")) {
    if (Value sizes = node.getInput(1))
      node.inputs[1] = toInt64(sizes);
    moveIntsToInput("split", 1);
  } else if (isBefore(13, "Squeeze") || isBefore(13, "Unsqueeze") ||
             node.opType.starts_with("Reduce")) {
    const AttributeProto *axes = node.getAttribute("axes");
    if (axes && axes->ints().empty() && node.opType != "Unsqueeze")
      node.attributes.erase("axes");
    moveIntsToInput("axes", 1);
  }
}

/// Before opset 7, the second input was broadcast only on request, and could be
/// lined up with any axis of the first. PRelu's slope went by channel.
void Upgrader::upgradeBroadcast() {
  if (std::optional<AttributeProto> broadcast =
          node.takeAttribute("broadcast")) {
    std::optional<AttributeProto> axis = node.takeAttribute("axis");
    if (broadcast->i() != 0 && axis)
      alignSecondInput(axis->i());
  }
  if (isBefore(7, "PRelu") && getRank(node.inputs[1]) == 1 &&
      getElementCount(node.inputs[1]) != 1 && getRank(node.inputs[0]) != 1)
    alignSecondInput(1);
}

/// Before opset 14, a node asked for training by listing more outputs.
Error Upgrader::upgradeBatchNormalization() {
  std::optional<AttributeProto> isTest = node.takeAttribute("is_test");
  std::optional<AttributeProto> spatial = node.takeAttribute("spatial");
  if (llvm::is_contained(llvm::drop_begin(node.usedOutputs), true) ||
      (node.usedOutputs.size() > 1 && (!isTest || isTest->i() == 0)))
    return reject("its training mode is not supported before opset 14",
                  "export the model for inference");
  node.usedOutputs.resize(1);

  // Statistics for each activation are those of the flattened input's channels.
  // Some exporters write spatial=0 and still give one for each channel.
  if (version == 7 && spatial && spatial->i() == 0 &&
      getRank(node.inputs[1]) != 1) {
    computeOnFlattened(1);
    for (Value &parameter : llvm::drop_begin(node.inputs))
      parameter = op("Reshape", {parameter, ints({-1})});
  }
  return Error::success();
}

Error Upgrader::upgradeCast() {
  std::string name = getString(node, "to", "");
  TensorProto::DataType type = TensorProto::UNDEFINED;
  if (!TensorProto::DataType_Parse(StringRef(name).upper(), &type))
    return reject("attribute 'to' is '" + name + "', which names no type");
  node.setAttribute("to", int64_t{type});
  return Error::success();
}

/// Before opset 12, whether to train was up to the runtime, and here it is not
/// to. Before opset 10, the mask had the type of the data.
void Upgrader::upgradeDropout() {
  node.attributes.clear();
  if (version >= 10 || !node.usesOutput(1))
    return;
  node.epilogue = [&builder = builder, loc = node.loc](Values &results) {
    results[1] = builder.create(loc, "Cast", {results[1]},
                                {MakeAttribute("to", getTypeCode(results[0]))});
  };
}

/// The first Tile repeated along one axis, and took both numbers as tensors.
void Upgrader::upgradeTile() {
  auto scalar = [&](int64_t value) { return constant(getI64(), {}, value); };
  Value rank = op("Size", {op("Shape", {node.inputs[0]})});
  Value axes = op("Range", {scalar(0), rank, scalar(1)});
  Value isAxis = op("Equal", {axes, toInt64(node.inputs[2])});
  node.inputs = {node.inputs[0],
                 op("Where", {isAxis, toInt64(node.inputs[1]), scalar(1)})};
}

/// Rewrites Upsample to the first Resize, which only added downsampling.
void Upgrader::upgradeUpsample() {
  if (std::optional<AttributeProto> scales = node.takeAttribute("scales"))
    node.setInput(1, floats(llvm::to_vector(scales->floats())));
  std::optional<AttributeProto> height = node.takeAttribute("height_scale");
  std::optional<AttributeProto> width = node.takeAttribute("width_scale");
  if (height && width)
    node.setInput(1, floats({1, 1, height->f(), width->f()}));
  if (getString(node, "mode", "") == "bilinear")
    node.setAttribute("mode", std::string("linear"));
  node.opType = "Resize";
  version = 10;
}

/// The first Resize does not say which neighbour is nearest. ONNX's tests of
/// the time take the one before along an axis that grows, and the one after
/// along an axis that shrinks.
void Upgrader::upgradeNearestResize() {
  node.setAttribute("nearest_mode", std::string("floor"));
  Operation *producer = node.inputs[2].getDefiningOp();
  if (!producer || producer->getName().stripDialect() != "Constant")
    return;
  auto scales = producer->getAttrOfType<DenseFPElementsAttr>("value");
  if (!scales)
    return;
  auto values = llvm::to_vector(scales.getValues<float>());
  if (llvm::none_of(values, [](float scale) { return scale < 1; }))
    return;

  if (llvm::any_of(values, [](float scale) { return scale > 1; })) {
    Value growth = floats(llvm::map_to_vector(
        values, [](float scale) { return std::max(scale, 1.0F); }));
    node.inputs[0] = op("Resize", {node.inputs[0], Value(), growth},
                        llvm::to_vector_of<AttributeProto, 4>(
                            llvm::make_second_range(node.attributes)));
    node.inputs[2] = floats(llvm::map_to_vector(
        values, [](float scale) { return std::min(scale, 1.0F); }));
  }
  node.setAttribute("nearest_mode", std::string("ceil"));
}

Error Upgrader::upgradeResize() {
  const std::string transformation = "coordinate_transformation_mode";
  bool isNearest = getString(node, "mode", "nearest") == "nearest";
  if (version == 10) {
    if (!node.getInput(1))
      return reject("the required input 'scales' is left out");
    node.inputs.insert(node.inputs.begin() + 1, Value());
    node.setAttribute(transformation, std::string("asymmetric"));
    if (isNearest)
      upgradeNearestResize();
  }

  // Opset 11 had no other way to leave an input out, and the habit has stayed.
  for (Value &input : llvm::drop_begin(node.inputs))
    if (input && getElementCount(input) == 0)
      input = Value();

  // This mode is half_pixel moved by half a pixel, which the rounding can make
  // up for in the one combination that TensorFlow's converter writes.
  if (getString(node, transformation, "") == "tf_half_pixel_for_nn") {
    if (!isNearest || getString(node, "nearest_mode", "") != "floor")
      return reject("tf_half_pixel_for_nn is supported only with the mode "
                    "'nearest' and the nearest_mode 'floor'",
                    "export the model with opset 13 or newer");
    node.setAttribute(transformation, std::string("half_pixel"));
    node.setAttribute("nearest_mode", std::string("round_prefer_ceil"));
  }
  return Error::success();
}

Error Upgrader::run() {
  node.attributes.erase("consumed_inputs");
  upgradeAttributesToInputs();
  upgradeBroadcast();

  if (isBefore(4, "Concat") && !node.getAttribute("axis"))
    node.setAttribute("axis", 1);
  if (isBefore(13, "Softmax") || isBefore(13, "LogSoftmax") ||
      isBefore(13, "Hardmax")) {
    if (int64_t axis = node.attributes["axis"].i(); axis != -1)
      computeOnFlattened(axis);
    node.attributes.erase("axis");
  }
  if (isBefore(12, "Dropout"))
    upgradeDropout();
  if (isBefore(6, "Tile"))
    upgradeTile();
  if (node.opType == "Upsample")
    upgradeUpsample();
  node.opType = getSuccessor(node.opType);

  if (isBefore(14, "BatchNormalization"))
    return upgradeBatchNormalization();
  if (isBefore(6, "Cast"))
    return upgradeCast();
  if (node.opType == "Resize")
    return upgradeResize();
  return Error::success();
}

std::string getSuccessor(const std::string &opType) {
  if (opType == "Upsample")
    return "Resize";
  if (opType == "Scatter")
    return "ScatterElements";
  return opType;
}

/// Spells out each default of `schema` that `newest` does not share.
static void pinChangedDefaults(Node &node, const OpSchema &schema,
                               const OpSchema &newest) {
  for (const auto &[name, attribute] : schema.attributes()) {
    if (!attribute.default_value.has_type())
      continue;
    auto current = newest.attributes().find(name);
    if (current == newest.attributes().end() ||
        current->second.default_value.SerializeAsString() !=
            attribute.default_value.SerializeAsString())
      node.attributes.try_emplace(name, attribute.default_value);
  }
}

Error upgrade(Node &node, const OpSchema &schema, NodeBuilder &builder) {
  const OpSchema &newest = *getSchema(getSuccessor(node.opType));
  if (&schema != &newest)
    pinChangedDefaults(node, schema, newest);
  if (Error error = Upgrader(node, schema.SinceVersion(), builder).run())
    return error;

  // An attribute that is left over belongs to a change that has no step here.
  for (const std::string &name : llvm::make_first_range(node.attributes))
    if (!newest.attributes().contains(name))
      return reject("the form with the attribute '" + name +
                        "' is not supported yet",
                    llvm::formatv("export the model with opset {0} or newer",
                                  newest.SinceVersion()));
  return Error::success();
}

} // namespace lapidary::importer
