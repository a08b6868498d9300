#include "passes/precision/Costs.h"

#include "dialects/nn/Storage.h"
#include "passes/optimize/WinogradCandidate.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

#include <cmath>

namespace lapidary {

using namespace nn;

namespace {

/// What a precision stores, and how near to its row's rate it comes.
struct Arithmetic {
  Precision precision;
  Type weight;
  double weightBytes, inputBytes, efficiency = 1;
};

} // namespace

/// In multiply-adds of `layer` in a cycle.
static double getRate(const Layer &layer, target::VariantAttr variant,
                      const Arithmetic &arithmetic) {
  auto plain = static_cast<double>(findFastestRow(variant).getRate());
  target::DotAttr row = findFastestRow(variant, arithmetic.weight);
  // A window loads an input for each few products, and a softmax takes about as
  // long as the narrow products round it.
  if (layer.kind == Layer::Depthwise)
    return plain / 2;
  if (!row || row.isPlain() ||
      (arithmetic.precision == Precision::Int4 && !layer.multipliesRows()))
    return plain;
  double rate = static_cast<double>(row.getRate()) * arithmetic.efficiency;
  if (layer.kind == Layer::Attention)
    return std::sqrt(rate * plain);
  // Zeros fill the last group.
  int64_t run = layer.dot.getExtents().back().getConstant().value_or(0);
  return run == 0 ? rate
                  : rate * static_cast<double>(run) /
                        static_cast<double>(llvm::alignTo(run, row.getGroup()));
}

/// What Winograd's algorithm leaves of the time of `layer`, or 1.
static double getWinogradShare(const Layer &layer,
                               WinogradCandidate::Form form) {
  if (layer.kind != Layer::Dense)
    return 1;
  auto found = WinogradCandidate::match(layer.map, {layer.weights.getSource()});
  if (!found)
    return 1;
  found->form = form;
  Sizes sizes(layer.map->getParentOfType<FunctionOpInterface>());
  std::optional<Winograd> best = found->choose(/*price=*/0, sizes);
  // The check also works in both transforms, and some tiles fail it.
  double ofCheck = form == WinogradCandidate::Checked ? 1.1 : 1;
  return best ? found->estimateTime(best, sizes) * ofCheck /
                    found->estimateTime(std::nullopt, sizes)
              : 1;
}

std::map<Precision, Cost> Cost::list(const Layer &layer,
                                     target::MachineAttr machine,
                                     bool allowsWinograd) {
  using enum Precision;
  Builder b(machine.getContext());
  // Only ratios count, and a GPU's are about those of a core.
  target::RatesAttr rates = machine.getRates();
  allowsWinograd &= static_cast<bool>(rates);
  if (!rates)
    rates = target::RatesAttr::get(b.getContext(), 60, 2, 8);
  ArrayRef<target::VariantAttr> variants = machine.getVariants();
  double cycles =
      static_cast<double>(rates.getMultiplyAdds()) /
      static_cast<double>(findFastestRow(variants.back()).getRate());
  double perByteRead = 0.25 / static_cast<double>(rates.getWeightsRead()),
         perByteMoved = 0.25 / static_cast<double>(rates.getValuesMoved());
  Type stored =
      getElementType(layer.input ? layer.input.getSource() : layer.map);
  auto own = static_cast<double>(getStorageSize(stored));

  std::map<Precision, Cost> costs;
  for (const Arithmetic &arithmetic :
       {Arithmetic{Full, isHalf(stored) ? stored : Type(), own, own},
        Arithmetic{Int16, b.getI16Type(), 2, 2},
        Arithmetic{Bf16, b.getBF16Type(), 2, 2},
        Arithmetic{Int8, b.getI8Type(), 1, 1},
        Arithmetic{Int4, b.getI8Type(), 0.5625, 1, /*efficiency=*/0.6}}) {
    Precision precision = arithmetic.precision;
    if (precision != Full &&
        (layer.fit(precision, /*hasSamples=*/true, machine) != precision ||
         llvm::none_of(variants, [&](target::VariantAttr variant) {
           return findFastestRow(variant, arithmetic.weight);
         })))
      continue;
    Cost &cost = costs[precision];
    for (target::VariantAttr variant : variants)
      cost.rates.push_back(cycles * getRate(layer, variant, arithmetic));
    cost.perWeight = perByteRead * arithmetic.weightBytes;
    cost.perInput = perByteMoved * arithmetic.inputBytes;
    cost.perResult = perByteMoved * own;
  }
  if (!allowsWinograd)
    return costs;
  costs[Full].share = getWinogradShare(layer, WinogradCandidate::Checked);
  if (costs.contains(Int8))
    costs[Int8].share = getWinogradShare(layer, WinogradCandidate::Exact);
  if (double share = getWinogradShare(layer, WinogradCandidate::Unchecked);
      share < costs[Full].share) {
    costs[Winograd] = costs[Full];
    costs[Winograd].share = share;
  }
  return costs;
}

double Cost::estimate(const Workload &work, double rate) const {
  // The weights come from memory while the core multiplies.
  return share *
             std::hypot(work.multiplyAdds / rate, work.weights * perWeight) +
         work.inputs * perInput + work.results * perResult;
}

double Cost::getMean(const Workload &work) const {
  double total = 0;
  for (double rate : rates)
    total += estimate(work, rate);
  return total / static_cast<double>(rates.size());
}

} // namespace lapidary
