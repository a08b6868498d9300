// Operators whose old forms compute something that the newest form alone
// cannot.

#include "compiler/import/model/Rejection.h"
#include "compiler/import/nodes/Schemas.h"
#include "compiler/import/upgrades/Step.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/OldForms.h"

#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace mlir;
using llvm::Error;
using ::onnx::TensorProto;

namespace lapidary::importer {

/// The number of axes from `start` on, as a tensor of one element.
static Value countAxes(Rewriter r, Value value, int64_t start = 0) {
  return r.op("Shape",
              {r.op("Shape", {value}, {MakeAttribute("start", start)})});
}

static Value ones(Rewriter r, Value count) {
  return r.op("Expand", {r.ints({1}), count});
}

/// Appends dimensions of 1 to the second input, until numpy's broadcasting
/// lines its first dimension up with `axis` of the first input.
static void alignSecondInput(Node &node, Rewriter r, int64_t axis) {
  Value rank = countAxes(r, node.inputs[0], axis);
  Value padded = r.concat({r.op("Shape", {node.inputs[1]}), ones(r, rank)});
  node.inputs[1] =
      r.reshape(node.inputs[1], r.op("Slice", {padded, r.ints({0}), rank}));
}

/// Has the node work on `view`, which is its first input in another shape.
static void computeOn(Value view, Node &node, Rewriter r) {
  Value shape = r.op("Shape", {node.inputs[0]});
  node.inputs[0] = view;
  node.epilogues.emplace_back([r, shape](Values &results) {
    results[0] = r.reshape(results[0], shape);
  });
}

/// The second input was broadcast only on request, and could be lined up with
/// any axis of the first.
static void upgradeBroadcast(Node &node, Rewriter r) {
  std::optional<AttributeProto> axis = node.takeAttribute("axis");
  if (node.takeAttribute("broadcast")->i() != 0 && axis)
    alignSecondInput(node, r, axis->i());
}

/// A slope with one axis went by channel.
static void upgradePRelu(Node &node, Rewriter r) {
  Value slope = node.inputs[1];
  Value isVector = r.op("Equal", {countAxes(r, slope), r.ints({1})});
  Value added =
      r.op("Where", {isVector, countAxes(r, node.inputs[0], 2), r.ints({0})});
  node.inputs[1] =
      r.reshape(slope, r.concat({r.op("Shape", {slope}), ones(r, added)}));
}

/// All axes from the given one onward counted as one.
static void upgradeSoftmax(Node &node, Rewriter r) {
  if (int64_t axis = node.takeAttribute("axis")->i(); axis != -1)
    computeOn(r.op("Flatten", {node.inputs[0]}, {MakeAttribute("axis", axis)}),
              node, r);
}

/// The axes that the statistics have count as one axis of channels. Those are
/// all but the batch, or only the channels as some exporters write them.
static void normalizeEachActivation(Node &node, Rewriter r) {
  Value x = node.inputs[0], sizes = r.op("Shape", {x});
  Value end = r.op("Add", {countAxes(r, node.inputs[1]), r.ints({1})});
  Value channels =
      r.op("ReduceProd", {r.op("Slice", {sizes, r.ints({1}), end})});
  Value rest = r.op("Slice", {sizes, end, r.ints({INT64_MAX})});
  computeOn(r.reshape(x, r.concat({r.size(x, 0), channels, rest})), node, r);
  Value shape = r.op("Shape", {node.inputs[1]});
  for (Value &parameter : llvm::drop_begin(node.inputs))
    parameter = r.op("Reshape", {parameter, r.ints({-1})});
  node.epilogues.emplace_back([r, shape](Values &results) {
    for (Value &statistic : llvm::drop_begin(results))
      if (statistic)
        statistic = r.reshape(statistic, shape);
  });
}

/// The batch's own mean and variance, which were two further outputs, are the
/// running ones at a momentum of 0.
static void appendBatchStatistics(Node &node, Rewriter r) {
  Node batch{.loc = node.loc,
             .opType = node.opType,
             .inputs = node.inputs,
             .usedOutputs = {true, true, true},
             .attributes = node.attributes};
  batch.setAttribute("momentum", 0.0F);
  Values statistics = llvm::cantFail(r.getBuilder().create(batch));
  node.epilogues.emplace_back(
      [statistics, count = node.usedOutputs.size()](Values &results) {
        llvm::append_range(results, llvm::drop_begin(statistics));
        results.truncate(count);
      });
}

/// A node asked for training by listing more outputs.
static Error upgradeBatchNormalization(Node &node, Rewriter r) {
  bool isTest = node.getInt("is_test", 0) != 0 || node.usedOutputs.size() == 1;
  if (node.version == 7 && node.getInt("spatial", 1) == 0)
    normalizeEachActivation(node, r);
  node.attributes.erase("is_test");
  node.attributes.erase("spatial");

  if (isTest) {
    if (llvm::is_contained(llvm::drop_begin(node.usedOutputs), true))
      return reject("its statistics are used, but 'is_test' leaves them "
                    "without a value",
                    "set 'is_test' to 0 to compute them");
    node.usedOutputs.resize(1);
    return Error::success();
  }
  node.setAttribute("training_mode", 1);
  if (node.usesOutput(3) || node.usesOutput(4))
    appendBatchStatistics(node, r);
  node.usedOutputs.assign(std::min<size_t>(node.usedOutputs.size(), 3), true);
  return Error::success();
}

/// Saturation turned an infinity into NaN, in the types without negative zero.
static void upgradeSaturation(Node &node, Rewriter r) {
  int64_t to = node.opType == "Cast" ? node.getInt("to", 0)
                                     : getTypeCode(node.inputs[1]);
  int32_t from = getTypeCode(node.inputs[0]);
  if (!llvm::is_contained(
          {TensorProto::FLOAT8E4M3FNUZ, TensorProto::FLOAT8E5M2FNUZ}, to) ||
      !llvm::is_contained({TensorProto::FLOAT8E5M2, TensorProto::FLOAT16,
                           TensorProto::BFLOAT16, TensorProto::FLOAT,
                           TensorProto::DOUBLE},
                          from))
    return;
  Value x = node.inputs[0];
  node.inputs[0] = r.op("Where", {r.op("IsInf", {x}), r.scalar(NAN, x), x});
}

/// Whether to train was up to the runtime, and here it is not to. Before opset
/// 10, the mask had the type of the data.
static void upgradeDropout(Node &node, Rewriter r) {
  node.attributes.clear();
  if (node.version >= 10 || !node.usesOutput(1))
    return;
  node.epilogues.emplace_back([r](Values &results) {
    results[1] = r.cast(results[1], getTypeCode(results[0]));
  });
}

/// The coefficients were 25/46 and 21/46, which a float attribute cannot hold.
/// So the node gives `1 + cos(x)` in double, and the window is made of that.
static Error upgradeHammingWindow(Node &node, Rewriter r) {
  int64_t type = node.getInt("output_datatype", TensorProto::FLOAT);
  if (!onnx::getElementType(node.loc.getContext(), type))
    return reject(llvm::formatv(
        "'output_datatype' is {0}, which is not one of ONNX's element types",
        type));
  node.setAttribute("output_datatype", int64_t{TensorProto::DOUBLE});
  node.setAttribute("alpha", 1.0F);
  node.setAttribute("beta", -1.0F);
  node.epilogues.emplace_back([r, type](Values &results) {
    Value fall = r.op("Mul", {results[0], r.scalar(21.0 / 46, results[0])});
    results[0] = r.cast(r.op("Sub", {r.scalar(1.0, fall), fall}), type);
  });
  return Error::success();
}

/// The exponent was a float.
static Error upgradeLpPool(Node &node, Rewriter r) {
  float p = node.getAttribute("p")->f();
  if (!(p > 0) || std::isinf(p))
    return reject(
        llvm::formatv("'p' is {0}, but must be a positive number", p));
  if (p == std::floor(p) && p <= INT16_MAX) {
    node.setAttribute("p", static_cast<int64_t>(p));
    return Error::success();
  }
  // In double, the powers neither overflow nor are rounded before the root.
  Value x = r.cast(node.inputs[0], TensorProto::DOUBLE);
  int32_t type = getTypeCode(node.inputs[0]);
  node.inputs[0] = r.op("Pow", {r.op("Abs", {x}), r.scalar(p, x)});
  node.setAttribute("p", 1);
  node.epilogues.emplace_back([r, p, type](Values &results) {
    Value sum = results[0];
    results[0] = r.cast(r.op("Pow", {sum, r.scalar(1.0 / p, sum)}), type);
  });
  return Error::success();
}

/// A negative index was out of range, and did not count from the end.
static void upgradeOneHot(Node &node, Rewriter r) {
  Value indices = r.toInt64(node.inputs[0]);
  Value isNegative = r.op("Less", {indices, r.scalar(0)});
  node.inputs[0] = r.op("Where", {isNegative, r.scalar(INT64_MAX), indices});
}

/// A window that is larger than the padded input counted in full.
static void upgradeAveragePool(Node &node, Rewriter) {
  auto isSet = [&](const std::string &name) {
    const AttributeProto *attribute = node.getAttribute(name);
    return attribute && attribute->i() != 0;
  };
  if (!isSet("count_include_pad") || isSet("ceil_mode"))
    return;
  node.epilogues.emplace_back([](Values &results) {
    Operation *op = results[0].getDefiningOp();
    op->setAttr(onnx::wholeWindowAttrName, UnitAttr::get(op->getContext()));
  });
}

void addMeaningSteps(std::vector<Step> &steps) {
  for (StringRef opType : {"Add", "And", "Div", "Equal", "Gemm", "Greater",
                           "Less", "Mul", "Or", "Pow", "Sub", "Xor"})
    steps.push_back({opType, 7, upgradeBroadcast});
  for (StringRef opType : {"Hardmax", "LogSoftmax", "Softmax"})
    steps.push_back({opType, 13, upgradeSoftmax});
  steps.insert(steps.end(),
               {
                   {"AveragePool", 19, upgradeAveragePool},
                   {"BatchNormalization", 14, upgradeBatchNormalization},
                   {"Cast", 24, upgradeSaturation},
                   {"CastLike", 24, upgradeSaturation},
                   {"Dropout", 12, upgradeDropout},
                   {"GlobalLpPool", 2, upgradeLpPool},
                   {"HammingWindow", 29, upgradeHammingWindow},
                   {"LpPool", 2, upgradeLpPool},
                   {"OneHot", 11, upgradeOneHot},
                   {"PRelu", 7, upgradePRelu},
               });
}

} // namespace lapidary::importer
