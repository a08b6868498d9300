// Operators that mean what they always did, but whose parameters have been
// renamed, have changed their kind, or have moved from attributes to inputs.

#include "compiler/import/model/Rejection.h"
#include "compiler/import/nodes/Schemas.h"
#include "compiler/import/upgrades/Step.h"

#include <numeric>

using namespace mlir;
using llvm::Error;
using ::onnx::TensorProto;

namespace lapidary::importer {

static void moveInts(Node &node, Rewriter r, const std::string &name,
                     size_t index) {
  if (std::optional<AttributeProto> attribute = node.takeAttribute(name))
    node.setInput(index, r.ints(llvm::to_vector(attribute->ints())));
}

static void moveFloat(Node &node, Rewriter r, const std::string &name,
                      size_t index) {
  if (std::optional<AttributeProto> attribute = node.takeAttribute(name))
    node.setInput(index, r.scalar(attribute->f(), node.inputs[0]));
}

static void renameValue(Node &node, const std::string &name, StringRef from,
                        std::string to) {
  if (node.getString(name) == from)
    node.setAttribute(name, std::move(to));
}

/// An empty list of axes meant all of them.
static void upgradeAxes(Node &node, Rewriter r) {
  const AttributeProto *axes = node.getAttribute("axes");
  if (axes && axes->ints().empty() && node.opType != "Unsqueeze")
    node.attributes.erase("axes");
  moveInts(node, r, "axes", 1);
}

static Error upgradeCast(Node &node, Rewriter) {
  StringRef name = node.getString("to");
  TensorProto::DataType type = TensorProto::UNDEFINED;
  if (!TensorProto::DataType_Parse(name.upper(), &type))
    return reject("attribute 'to' is '" + name + "', which names no type");
  node.setAttribute("to", int64_t{type});
  return Error::success();
}

static void upgradeClip(Node &node, Rewriter r) {
  moveFloat(node, r, "min", 1);
  moveFloat(node, r, "max", 2);
}

static void upgradeConcat(Node &node, Rewriter) {
  node.setAttribute("axis", node.getInt("axis", 1));
}

static void upgradeDFT(Node &node, Rewriter r) {
  node.setInput(2, r.scalar(node.takeAttribute("axis")->i()));
}

static void upgradeGridSample(Node &node, Rewriter) {
  renameValue(node, "mode", "bilinear", "linear");
  renameValue(node, "mode", "bicubic", "cubic");
}

/// The first LabelEncoder mapped between strings and their places in a list.
static void upgradeLabelEncoder(Node &node, Rewriter) {
  AttributeProto classes =
      node.takeAttribute("classes_strings").value_or(AttributeProto());
  std::vector strings(classes.strings().begin(), classes.strings().end());
  std::vector<int64_t> places(strings.size());
  std::iota(places.begin(), places.end(), 0);
  bool encodes = getTypeCode(node.inputs[0]) == TensorProto::STRING;
  node.setAttribute(encodes ? "keys_strings" : "values_strings", strings);
  node.setAttribute(encodes ? "values_int64s" : "keys_int64s", places);
  node.attributes.erase(encodes ? "default_string" : "default_int64");
}

static void upgradePad(Node &node, Rewriter r) {
  moveInts(node, r, node.version == 1 ? "paddings" : "pads", 1);
  moveFloat(node, r, "value", 2);
}

static void upgradeRecurrent(Node &node, Rewriter) {
  node.attributes.erase("output_sequence");
  // The first GRU's schema misspells its own default.
  renameValue(node, "direction", "foward", "forward");
}

static void upgradeReshape(Node &node, Rewriter r) {
  node.attributes.try_emplace("shape");
  moveInts(node, r, "shape", 1);
}

static void upgradeRoiAlign(Node &node, Rewriter) {
  node.setAttribute("coordinate_transformation_mode",
                    std::string("output_half_pixel"));
}

static void upgradeSlice(Node &node, Rewriter r) {
  moveInts(node, r, "starts", 1);
  moveInts(node, r, "ends", 2);
  moveInts(node, r, "axes", 3);
}

static void upgradeSplit(Node &node, Rewriter r) {
  if (Value sizes = node.getInput(1))
    node.inputs[1] = r.toInt64(sizes);
  moveInts(node, r, "split", 1);
}

/// The first Tile repeated along one axis, and took both numbers as tensors.
static void upgradeTile(Node &node, Rewriter r) {
  Value rank = r.op("Size", {r.op("Shape", {node.inputs[0]})});
  Value axes = r.op("Range", {r.scalar(0), rank, r.scalar(1)});
  Value isAxis = r.op("Equal", {axes, r.toInt64(node.inputs[2])});
  node.inputs = {
      node.inputs[0],
      r.op("Where", {isAxis, r.toInt64(node.inputs[1]), r.scalar(1)})};
}

static void upgradeTopK(Node &node, Rewriter r) {
  node.setInput(1, r.ints({node.takeAttribute("k")->i()}));
}

void addSpellingSteps(std::vector<Step> &steps) {
  for (StringRef opType :
       {"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax",
        "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSumSquare"})
    steps.push_back({opType, 18, upgradeAxes});
  for (StringRef opType : {"ReduceSum", "Squeeze", "Unsqueeze"})
    steps.push_back({opType, 13, upgradeAxes});
  for (StringRef opType : {"GRU", "LSTM", "RNN"})
    steps.push_back({opType, 7, upgradeRecurrent});
  steps.insert(steps.end(), {
                                {"Cast", 6, upgradeCast},
                                {"Clip", 11, upgradeClip},
                                {"Concat", 4, upgradeConcat},
                                {"DFT", 20, upgradeDFT},
                                {"GridSample", 20, upgradeGridSample},
                                {"LabelEncoder", 2, upgradeLabelEncoder},
                                {"Pad", 11, upgradePad},
                                {"Reshape", 5, upgradeReshape},
                                {"RoiAlign", 16, upgradeRoiAlign},
                                {"Scatter", always, keep, "ScatterElements"},
                                {"Slice", 10, upgradeSlice},
                                {"Split", 13, upgradeSplit},
                                {"Tile", 6, upgradeTile},
                                {"TopK", 10, upgradeTopK},
                            });
}

} // namespace lapidary::importer
