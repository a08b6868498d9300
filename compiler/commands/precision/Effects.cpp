#include "compiler/commands/precision/Effects.h"

#include "compiler/commands/precision/Errors.h"
#include "compiler/commands/precision/Tap.h"
#include "dialects/nn/Sizes.h"

namespace lapidary::precision {

double getTime(const Survey::Entry &layer, Precision precision) {
  constexpr double shareOfOthers = 0.02;
  const Cost &cost = layer.costs.at(precision);
  return std::lerp(cost.getBest(layer.work), cost.getMean(layer.work),
                   shareOfOthers);
}

/// Whether `precision` is faster than each that is sure to be more accurate.
static bool mayPay(const Survey::Entry &layer, Precision precision) {
  using enum Precision;
  constexpr double leastGain = 0.98;
  return layer.costs.contains(precision) &&
         llvm::all_of(llvm::make_first_range(layer.costs),
                      [&](Precision other) {
                        bool isRival = other == Int16 && precision == Bf16;
                        return other >= precision || isRival ||
                               getTime(layer, precision) <
                                   leastGain * getTime(layer, other);
                      });
}

static bool maySaturate(const Survey &survey, const Survey::Entry &layer,
                        Precision precision) {
  auto found = survey.plan.calibrations.find(layer.key);
  return found != survey.plan.calibrations.end() &&
         found->second.givesGrid(precision);
}

/// Gives each of the `numbered` layers a branch with `precision`, which a run
/// takes if `tap` says that number. One build then serves for all of them.
static void addSwitches(Operation *function, Precision precision,
                        const llvm::StringMap<int64_t> &numbered, Tap &tap) {
  Block &body = function->getRegion(0).front();
  TensorBuilder b(&*llvm::find_if_not(body, llvm::IsaPred<nn::InputSizeOp>));
  SizeSymbol chosen{Atom::Value, nn::countSymbols(function),
                    getWidestRange(Atom::Value), /*typical=*/0};
  Value number =
      tap.call(b, {}, nn::TensorType::get({1}, b.getI64Type())).front();
  nn::ReadSizeOp::create(b, chosen, number, 0);
  for (const Layer &layer : findLayers(function)) {
    auto found = numbered.find(LayerName(layer).key);
    if (found == numbered.end())
      continue;
    nn::moveIntoBranch(layer.map,
                       isEqual(chosen.getExpr(), found->getValue()) - 1);
    setPrecision(layer.dot, precision);
  }
}

/// Fills in the harm of `some` options, which all have one precision.
static llvm::Error measure(const CompileOptions &options, const Survey &survey,
                           ArrayRef<Sample> samples,
                           MutableArrayRef<Option> some) {
  Precision precision = some.front().precision;
  std::string stage = "measure " + getName(precision).str();
  options.progress(stage, 0, 0);
  llvm::StringMap<int64_t> numbered;
  for (auto [number, option] : llvm::enumerate(some))
    numbered[survey.layers[option.layer].key] = static_cast<int64_t>(number);
  int64_t chosen = 0;
  Tap tap([&](const lapidary_operand *, const lapidary_operand *outputs) {
    *static_cast<int64_t *>(outputs->data) = chosen;
  });
  auto prepare = [&](Operation *function) {
    addSwitches(function, precision, numbered, tap);
    survey.plan.apply(function);
  };
  llvm::Expected<TrialBuild> build =
      TrialBuild::load(options, {.prepare = prepare});
  if (!build)
    return build.takeError();

  // All layers see the same samples, since the errors vary more from sample to
  // sample than from layer to layer.
  constexpr size_t mostRuns = 4;
  size_t runs = std::min(mostRuns, samples.size());
  for (Option &option : some) {
    for (size_t run : llvm::seq(runs)) {
      size_t sample = run * samples.size() / runs;
      llvm::Expected<Outputs> outputs = build->run(samples[sample]);
      if (!outputs)
        return outputs.takeError();
      for (auto [harm, error] : llvm::zip_equal(
               option.harm, compareOutputs(*outputs, survey.outputs[sample])))
        harm += error * error / static_cast<double>(runs);
    }
    options.progress(stage, ++chosen, std::ssize(some));
  }
  return llvm::Error::success();
}

llvm::Expected<std::vector<Option>>
measureOptions(const CompileOptions &options, const Survey &survey,
               ArrayRef<Sample> samples) {
  using enum Precision;
  std::vector<Option> all;
  for (Precision precision : {Winograd, Int16, Bf16, Int8, Int4}) {
    // Winograd's errors are a few roundings of float32, but for outliers, which
    // the check of the whole shows.
    constexpr double harmOfWinograd = 1e-12;
    size_t first = all.size();
    for (auto [place, layer] : llvm::enumerate(survey.layers))
      if (mayPay(layer, precision))
        all.push_back({place, precision, getTime(layer, precision),
                       std::vector(survey.outputNames.size(),
                                   precision == Winograd ? harmOfWinograd : 0),
                       maySaturate(survey, layer, precision)});
    if (precision == Winograd || all.size() == first)
      continue;
    if (llvm::Error error = measure(options, survey, samples,
                                    MutableArrayRef(all).drop_front(first)))
      return error;
  }
  return all;
}

} // namespace lapidary::precision
