#include "passes/legalize/core/Registry.h"

#include "passes/Passes.h"

namespace lapidary {

// clang-format off
static constexpr std::array families = {
    addActivations,
    addArithmetic,
    addAttention,
    addBitPacking,
    addBitwise,
    addBlockQuantized,
    addCasts,
    addContainers,
    addContribAttention,
    addControlFlow,
    addConvolution,
    addDeformableConvolution,
    addDeterminant,
    addEinsum,
    addEncoders,
    addExterns,
    addFusedNormalizations,
    addGathers,
    addGenerators,
    addGgufBlocks,
    addGroupQueryAttention,
    addLinearModels,
    addLosses,
    addMatrixProducts,
    addNonMaxSuppression,
    addNormalizations,
    addOptimizers,
    addPooling,
    addPreprocessing,
    addQuantization,
    addQuantizedContrib,
    addQuantizedLayers,
    addQuantizedProducts,
    addRandom,
    addRecurrent,
    addReductions,
    addRegionPooling,
    addReshapes,
    addResize,
    addRotary,
    addSampling,
    addScans,
    addScatters,
    addSelections,
    addSequences,
    addSignals,
    addSlices,
    addSorting,
    addStateSpaces,
    addStrings,
    addSupportVectors,
    addTransformerContrib,
    addTransposedConvolution,
    addTrees,
    addTrigonometry,
};
// clang-format on

const Registry &Registry::get() {
  static const Registry registry = [] {
    Registry ops;
    for (auto addFamily : families)
      addFamily(ops);
    return ops;
  }();
  return registry;
}

Registry::Entry &Registry::Entry::condition(StringRef text) {
  conditions.push_back(text.str());
  return *this;
}

const Registry::Entry *Registry::find(StringRef opName) const {
  auto found = entries.find(opName);
  return found == entries.end() ? nullptr : &found->second;
}

Registry::Entry &Registry::add(StringRef opName, Lowering lower) {
  assert(!find(opName) && "an op has two lowerings");
  return entries[opName] = {std::move(lower), {}};
}

bool hasLowering(StringRef opName) {
  return Registry::get().find(opName) != nullptr;
}

} // namespace lapidary
