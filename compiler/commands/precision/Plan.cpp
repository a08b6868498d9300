#include "compiler/commands/precision/Plan.h"

#include "dialects/onnx/Locations.h"

#include "llvm/ADT/StringExtras.h"

namespace lapidary::precision {

/// Names those of the model's constants that `tensor` is computed from.
static void nameConstants(Value tensor, llvm::raw_ostream &os) {
  llvm::SetVector<Operation *> makers;
  makers.insert(tensor.getDefiningOp());
  for (size_t next = 0; next < makers.size(); ++next) {
    // Printing gives a large constant's name, and a small one's elements.
    if (auto constant = dyn_cast<nn::ConstantOp>(makers[next]))
      os << constant.getValue();
    makers[next]->walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (isa<nn::TensorType>(operand.getType()) && operand.getDefiningOp())
          makers.insert(operand.getDefiningOp());
    });
  }
}

LayerName::LayerName(const Layer &layer)
    : nodes(llvm::join(getNodeNames(layer.dot.getLoc()), ", ")) {
  if (auto node = layer.dot.getLoc()->findInstanceOf<NameLoc>())
    if (auto detail = dyn_cast<NameLoc>(node.getChildLoc()))
      op = NodeDetail(detail.getName()).op;
  llvm::raw_string_ostream os(key);
  os << nodes << '\0' << static_cast<int>(layer.kind);
  if (layer.kind == Layer::Dense || layer.kind == Layer::Depthwise) {
    os << layer.weights.getSource().getType() << layer.countChannels();
    nameConstants(layer.weights.getSource(), os);
  }
}

void Plan::apply(Operation *function) const {
  for (const Layer &layer : findLayers(function)) {
    std::string key = LayerName(layer).key;
    if (auto found = precisions.find(key); found != precisions.end())
      setPrecision(layer.dot, found->second);
    if (auto found = calibrations.find(key); found != calibrations.end())
      setCalibration(layer.dot, found->second);
  }
}

} // namespace lapidary::precision
