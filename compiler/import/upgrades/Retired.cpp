// The steps of the operators that were experimental once, and have no body.

#include "compiler/import/model/Rejection.h"
#include "compiler/import/upgrades/Step.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::Error;
using llvm::formatv;
using ::onnx::TensorProto;

namespace lapidary::importer {

static SmallVector<int64_t> getInts(const Node &node, const std::string &name) {
  const AttributeProto *attribute = node.getAttribute(name);
  return attribute ? llvm::to_vector_of<int64_t>(attribute->ints())
                   : SmallVector<int64_t>();
}

/// A fill's shape is an attribute, or else it starts with its input's shape or
/// with its input's values.
static Value getFillShape(const Node &node, Rewriter r) {
  Value input = node.getInput(0);
  if (!input)
    return r.ints(getInts(node, "shape"));
  Value start = node.getInt("input_as_shape", 0) != 0 ? r.toInt64(input)
                                                      : r.op("Shape", {input});
  return r.concat({start, r.ints(getInts(node, "extra_shape"))});
}

static Error upgradeConstantFill(Node &node, Rewriter r) {
  int64_t type = node.getInt("dtype", 0);
  if (!llvm::is_contained({TensorProto::FLOAT, TensorProto::INT32,
                           TensorProto::INT64, TensorProto::BOOL},
                          type))
    return reject(formatv("'dtype' is {0}, but must be the code of float32, "
                          "int32, int64 or bool",
                          type));
  Value value = r.floatScalar(node.getAttribute("value")->f());
  node.inputs = {r.cast(value, type), getFillShape(node, r)};
  node.attributes.clear();
  return Error::success();
}

static void upgradeGivenTensorFill(Node &node, Rewriter r) {
  node.inputs = {
      r.floats(llvm::to_vector(node.getAttribute("values")->floats())),
      getFillShape(node, r)};
  node.attributes = {{"allowzero", MakeAttribute("allowzero", 1)}};
}

/// `border` is left, top, right and bottom; `scale`, a height and a width,
/// takes the place of the last two.
static Error upgradeCrop(Node &node, Rewriter r) {
  SmallVector<int64_t> border = getInts(node, "border");
  SmallVector<int64_t> scale = getInts(node, "scale");
  auto isSize = [](int64_t size) { return size >= 0 && size <= INT32_MAX; };
  if (border.size() != 4 || !llvm::all_of(border, isSize))
    return reject("'border' is " + formatShape(border) +
                  ", but must be four sizes");
  if (!scale.empty() && (scale.size() != 2 || !llvm::all_of(scale, isSize)))
    return reject("'scale' is " + formatShape(scale) +
                  ", but must be two sizes");

  Value image = node.inputs[0];
  Value ends =
      scale.empty()
          ? r.op("Sub", {r.concat({r.size(image, 2), r.size(image, 3)}),
                         r.ints({border[3], border[2]})})
          : r.ints({border[1] + scale[0], border[0] + scale[1]});
  node.inputs = {image, r.ints({border[1], border[0]}), ends, r.ints({2, 3})};
  node.attributes.clear();
  return Error::success();
}

static void upgradeMeanVarianceNormalization(Node &node, Rewriter r) {
  std::vector<int64_t> axes = {0, 1, 2, 3};
  if (node.getInt("across_channels", 0) == 0)
    std::erase(axes, 1);
  bool normalizesVariance = node.getInt("normalize_variance", 1) != 0;
  node.attributes.clear();
  if (normalizesVariance) {
    node.setAttribute("axes", axes);
    return;
  }
  node.opType = "Sub";
  node.inputs.push_back(r.op("ReduceMean", {node.inputs[0], r.ints(axes)}));
}

void addRetiredSteps(std::vector<Step> &steps) {
  steps.insert(
      steps.end(),
      {
          {"ConstantFill", always, upgradeConstantFill, "Expand"},
          {"Crop", always, upgradeCrop, "Slice"},
          {"DynamicSlice", always, keep, "Slice"},
          {"GivenTensorFill", always, upgradeGivenTensorFill, "Reshape"},
          {"MeanVarianceNormalization", 9, upgradeMeanVarianceNormalization},
      });
}

} // namespace lapidary::importer
