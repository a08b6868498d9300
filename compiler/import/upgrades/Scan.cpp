// The first Scan ran over a batch of sequences, each of a length of its own. It
// becomes a Loop over the batch, around the Scan of today.

#include "compiler/import/upgrades/Step.h"

using namespace mlir;
using llvm::Error;

namespace lapidary::importer {

/// Fills `stacked` up to `length` steps. ONNX leaves the filling's value open.
static Value padSteps(Rewriter r, Value stacked, Value length) {
  Value missing = r.op("Sub", {length, r.size(stacked, 0)});
  return r.op(
      "Pad", {stacked, r.concat({r.ints({0}), missing}), Value(), r.ints({0})});
}

/// Makes the Scan of `item` of the batch, and returns its outputs.
static llvm::Expected<Values> scanItem(Node &node, Rewriter r, Value item) {
  Value lengths = node.inputs.front();
  Node scan{.loc = node.loc,
            .opType = "Scan",
            .attributes = std::exchange(node.attributes, {}),
            .regions = std::exchange(node.regions, {})};
  scan.usedOutputs.assign(node.usedOutputs.size(), true);
  if (std::optional<AttributeProto> directions =
          scan.takeAttribute("directions"))
    scan.attributes["scan_input_directions"] = *directions;
  for (Value input : llvm::drop_begin(node.inputs))
    scan.inputs.push_back(r.op("Gather", {input, item}));
  if (!lengths)
    return r.getBuilder().create(scan);

  size_t stateCount = scan.inputs.size() - scan.getInt("num_scan_inputs", 0);
  Value length = r.reshape(r.op("Gather", {lengths, item}), r.ints({1}));
  for (Value &input : llvm::drop_begin(scan.inputs, stateCount))
    input = r.op("Slice", {input, r.ints({0}), length});
  llvm::Expected<Values> outputs = r.getBuilder().create(scan);
  if (outputs)
    for (auto [index, output] : llvm::enumerate(*outputs))
      if (index >= stateCount)
        output = padSteps(r, output, r.size(node.inputs.back(), 1));
  return outputs;
}

static Error upgradeBatchedScan(Node &node, Rewriter r) {
  NodeBuilder &builder = r.getBuilder();
  Value batchSize = r.op("Squeeze", {r.size(node.inputs.back(), 0)});
  auto body = std::make_unique<Region>();
  Block &block = body->emplaceBlock();
  auto addScalar = [&](unsigned bits) {
    Type element = IntegerType::get(builder.getContext(), bits);
    return block.addArgument(RankedTensorType::get({}, element), node.loc);
  };
  Value item = addScalar(64);
  Value goesOn = addScalar(1);

  OpBuilder::InsertionGuard guard = builder.enter(block, block.end());
  llvm::Expected<Values> outputs = scanItem(node, r, item);
  if (!outputs)
    return outputs.takeError();
  outputs->insert(outputs->begin(), goesOn);
  builder.createYield(node.loc, *outputs);
  node.opType = "Loop";
  node.inputs = {batchSize, Value()};
  node.regions.push_back(std::move(body));
  return Error::success();
}

void addScanSteps(std::vector<Step> &steps) {
  steps.push_back({"Scan", 9, upgradeBatchedScan});
}

} // namespace lapidary::importer
