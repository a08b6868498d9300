// Upsample, and the Resize of old opsets.

#include "compiler/import/model/Rejection.h"
#include "compiler/import/upgrades/Step.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;
using llvm::Error;

namespace lapidary::importer {

static constexpr size_t scalesIndex = 2;

static std::optional<SmallVector<float>> getConstantScales(const Node &node) {
  Operation *producer = node.inputs[scalesIndex].getDefiningOp();
  if (producer && producer->getName().stripDialect() == "Constant")
    if (auto scales = producer->getAttrOfType<DenseFPElementsAttr>("value"))
      return llvm::to_vector(scales.getValues<float>());
  return std::nullopt;
}

/// The first Resize does not say which neighbour is nearest. ONNX's tests of
/// the time take the one before along an axis that grows, and the one after
/// along an axis that shrinks. So a node that may do both becomes two.
static void roundUpWhereShrinking(Node &node, Rewriter r) {
  std::optional<SmallVector<float>> known = getConstantScales(node);
  if (known && llvm::none_of(*known, [](float scale) { return scale < 1; }))
    return;
  if (!known || llvm::any_of(*known, [](float scale) { return scale > 1; })) {
    Value scales = node.inputs[scalesIndex];
    Value one = r.floatScalar(1);
    node.inputs[0] =
        r.op("Resize", {node.inputs[0], Value(), r.op("Max", {scales, one})},
             llvm::to_vector_of<AttributeProto, 4>(
                 llvm::make_second_range(node.attributes)));
    node.inputs[scalesIndex] = r.op("Min", {scales, one});
  }
  node.setAttribute("nearest_mode", std::string("ceil"));
}

/// Spells out what Upsample and the first Resize took for granted.
static void measureFromCorner(Node &node) {
  node.inputs.insert(node.inputs.begin() + 1, Value());
  node.setAttribute("coordinate_transformation_mode",
                    std::string("asymmetric"));
  if (node.getString("mode", "nearest") == "nearest")
    node.setAttribute("nearest_mode", std::string("floor"));
}

static Error upgradeFirstResize(Node &node, Rewriter r) {
  if (!node.getInput(1))
    return reject("the required input 'scales' is left out");
  measureFromCorner(node);
  if (node.getAttribute("nearest_mode"))
    roundUpWhereShrinking(node, r);
  return Error::success();
}

static void upgradeUpsample(Node &node, Rewriter r) {
  if (std::optional<AttributeProto> scales = node.takeAttribute("scales"))
    node.setInput(1, r.floats(llvm::to_vector(scales->floats())));
  std::optional<AttributeProto> height = node.takeAttribute("height_scale");
  std::optional<AttributeProto> width = node.takeAttribute("width_scale");
  if (height && width)
    node.setInput(1, r.floats({1, 1, height->f(), width->f()}));
  if (node.getString("mode") == "bilinear")
    node.setAttribute("mode", std::string("linear"));
  measureFromCorner(node);
  // Upsample is not meant to shrink, but some models have it do so.
  if (node.getAttribute("nearest_mode"))
    roundUpWhereShrinking(node, r);
}

/// Opset 11 had no other way to leave an input out, and the habit has stayed.
static void dropEmptyInputs(Node &node, Rewriter) {
  for (Value &input : llvm::drop_begin(node.inputs))
    if (auto type = dyn_cast_if_present<RankedTensorType>(
            input ? input.getType() : Type());
        type && llvm::is_contained(type.getShape(), 0))
      input = Value();
}

void addResizeSteps(std::vector<Step> &steps) {
  steps.insert(steps.end(), {
                                {"Resize", 11, upgradeFirstResize},
                                {"Resize", always, dropEmptyInputs},
                                {"Upsample", always, upgradeUpsample, "Resize"},
                            });
}

} // namespace lapidary::importer
