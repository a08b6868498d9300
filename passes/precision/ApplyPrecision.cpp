#include "passes/precision/ApplyPrecision.h"

#include "dialects/nn/Precision.h"
#include "passes/Passes.h"
#include "passes/optimize/ByteRow.h"
#include "passes/precision/Epilogue.h"
#include "passes/precision/Products.h"

namespace lapidary {

#define GEN_PASS_DEF_APPLYPRECISION
#include "passes/Passes.h.inc"

using namespace nn;

namespace {

class ApplyPrecision : public impl::ApplyPrecisionBase<ApplyPrecision> {
public:
  using Base::Base;
  explicit ApplyPrecision(PrecisionOptions given) : options(std::move(given)) {
    precision = lapidary::getName(options.usual).str();
  }
  void runOnOperation() override;

private:
  /// Returns whether the layer has changed.
  bool narrow(const Layer &layer, Activations &activations);

  PrecisionOptions options;
};

} // namespace

std::unique_ptr<Pass> createApplyPrecision(PrecisionOptions options) {
  return std::make_unique<ApplyPrecision>(std::move(options));
}

static void multiplyHalves(const Layer &layer, Activations &activations) {
  TensorBuilder b(layer.map);
  b.setLoc(layer.dot.getLoc());
  Type half = b.getBF16Type();
  Value input = activations.narrow(layer.input.getSource(), half).values;
  Value weights = layer.weights.getSource();
  // Few weights are not worth widening again at each use.
  if (layer.kind != Layer::Depthwise)
    weights = activations.narrow(weights, half).values;
  activations.noteAccuracy(layer.map, half);
  Layer swapped = layer;
  std::swap(swapped.input, swapped.weights);
  layer.replaceDot(b, [&](const Index &i) {
    auto read = [&](const Layer &side, Value source, const Index &k) {
      auto zero = [&] {
        return Scalar::constant(b, getElementType(source), 0);
      };
      return side.readInput(b, source, join({i, k}), zero).to(b.getF32Type());
    };
    return b.dot(
        layer.dot.getExtents(),
        [&](const Index &k) { return read(layer, input, k); },
        [&](const Index &k) { return read(swapped, weights, k); });
  });
}

bool ApplyPrecision::narrow(const Layer &layer, Activations &activations) {
  using enum Precision;
  std::optional<Calibration> samples;
  if (layer.kind != Layer::Attention)
    samples = getCalibration(layer.dot, layer.countChannels());
  Precision given =
      layer.fit(getPrecision(layer.dot).value_or(options.usual),
                samples.has_value(), target::getMachine(layer.map));
  forgetPrecision(layer.dot);
  bool scalesInRun = given == Int8 && (!samples || samples->scalesRows);
  Type element = given == Int16 ? IntegerType::get(&getContext(), 16)
                                : findByteRow(getOperation()).lhs;
  Narrowed input;
  if (samples && (given == Int16 || (given == Int8 && !scalesInRun))) {
    Grid grid = Grid::fit(*samples, given, layer.getDepth(), /*fineness=*/0);
    if (element.isSignlessInteger(8))
      grid.shift(INT8_MIN);
    input = activations.narrow(layer.input.getSource(), element, grid);
    activations.noteAccuracy(layer.map, element);
  }
  if (options.observe)
    options.observe(layer, given, input.grid);

  if (given == Full)
    return false;
  if (layer.kind == Layer::Attention || given == Winograd)
    layer.dot->setAttr(approximateAttrName, UnitAttr::get(&getContext()));
  else if (given == Bf16)
    multiplyHalves(layer, activations);
  else if (given == Int4)
    multiplyInBlocks(layer, samples);
  else if (scalesInRun)
    multiplyScaledInRun(layer, element,
                        layer.multipliesRows() ? samples : std::nullopt);
  else
    multiplyOnGrid(layer, input, *samples);
  return true;
}

void ApplyPrecision::runOnOperation() {
  std::optional<Precision> usual = findPrecision(precision);
  if (!usual) {
    getOperation().emitError("there is no precision '") << precision << "'";
    return signalPassFailure();
  }
  options.usual = *usual;
  for (auto function : getOperation().getOps<func::FuncOp>()) {
    if (options.prepare)
      options.prepare(function);
    Activations activations;
    bool hasChanged = false;
    for (const Layer &layer : findLayers(function))
      hasChanged |= narrow(layer, activations);
    if (!hasChanged)
      continue;
    activations.storeNarrow(function);
    DenseSet<Value> constants = findConstants(function);
    for (MapOp map : collect<MapOp>(function))
      if (ReduceOp dot = findDot(map); dot && dot->hasAttr(approximateAttrName))
        foldEpilogue(map, constants);
    tidyFunction(function);
  }
}

} // namespace lapidary
