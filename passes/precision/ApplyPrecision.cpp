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

/// What is to become of a layer.
struct Decision {
  Layer layer;
  Precision precision;
  std::optional<Calibration> samples;
  /// That of its input's codes.
  Type element;
  /// Unless it has this, any codes are scaled in each run.
  std::optional<Demand> demand;
};

class ApplyPrecision : public impl::ApplyPrecisionBase<ApplyPrecision> {
public:
  using Base::Base;
  explicit ApplyPrecision(PrecisionOptions given) : options(std::move(given)) {
    precision = lapidary::getName(options.usual).str();
  }
  void runOnOperation() override;

private:
  Decision decide(const Layer &layer);
  void narrow(const Decision &decision, Activations &activations);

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

Decision ApplyPrecision::decide(const Layer &layer) {
  using enum Precision;
  std::optional<Calibration> samples;
  if (layer.kind != Layer::Attention)
    samples = getCalibration(layer.dot, layer.countChannels());
  if (samples && !layer.multipliesRows())
    samples->scalesRows = false;
  Precision given =
      layer.fit(getPrecision(layer.dot).value_or(options.usual),
                samples.has_value(), target::getMachine(layer.map));
  forgetPrecision(layer.dot);
  Decision decision{layer, given, samples,
                    given == Int16 ? IntegerType::get(&getContext(), 16)
                                   : findByteRow(getOperation()).lhs};
  // No sum of a depthwise layer mixes its channels, so its weights say little
  // of how much each counts.
  if (samples && samples->givesGrid(given))
    decision.demand = Demand::of(*samples, given, layer.getDepth(),
                                 layer.kind == Layer::Depthwise ? 0.5 : 0);
  if (decision.demand)
    layer.isolateInput(/*hasChannels=*/true);
  return decision;
}

void ApplyPrecision::narrow(const Decision &decision,
                            Activations &activations) {
  using enum Precision;
  const auto &[layer, given, samples, element, demand] = decision;
  Narrowed input;
  if (demand) {
    input = activations.narrow(layer.input.getSource(), element, *demand);
    activations.noteAccuracy(layer.map, element);
  }
  if (options.observe)
    options.observe(layer, given, input.grid);

  if (given == Full)
    return;
  if (layer.kind == Layer::Attention || given == Winograd)
    layer.dot->setAttr(approximateAttrName, UnitAttr::get(&getContext()));
  else if (given == Bf16)
    multiplyHalves(layer, activations);
  else if (given == Int4)
    multiplyInBlocks(layer, samples);
  else if (demand)
    multiplyOnGrid(layer, input, *samples);
  else
    multiplyScaledInRun(layer, element, samples);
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
    std::vector<Decision> decisions;
    bool hasChanged = false;
    for (const Layer &layer : findLayers(function)) {
      decisions.push_back(decide(layer));
      hasChanged |= decisions.back().precision != Precision::Full;
    }
    for (const Decision &decision : decisions)
      if (decision.demand)
        activations.announce(decision.layer.input.getSource(), decision.element,
                             *decision.demand);
    for (const Decision &decision : decisions)
      narrow(decision, activations);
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
