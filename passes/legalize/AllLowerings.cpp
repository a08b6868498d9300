#include "passes/legalize/AllLowerings.h"

#include "passes/Passes.h"
#include "passes/legalize/ops/Lowerings.h"

namespace lapidary {

// clang-format off
static constexpr std::array files = {
    addActivations,
    addArithmetic,
    addAttention,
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
    addPackedCodes,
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

const Registry &getAllLowerings() {
  static const Registry registry = [] {
    Registry ops;
    for (auto addFile : files)
      addFile(ops);
    return ops;
  }();
  return registry;
}

bool hasLowering(StringRef opName) {
  return getAllLowerings().find(opName) != nullptr;
}

} // namespace lapidary
