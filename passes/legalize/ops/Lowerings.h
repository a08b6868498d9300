// Each file of lowerings registers its ops in one function.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_LOWERINGS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_LOWERINGS_H

#include "passes/legalize/core/Registry.h"

namespace lapidary {

// attention/
void addAttention(Registry &ops);
void addContribAttention(Registry &ops);
void addGroupQueryAttention(Registry &ops);
void addRotary(Registry &ops);
void addStateSpaces(Registry &ops);

// calls/
void addExterns(Registry &ops);
void addStrings(Registry &ops);

// control/
void addContainers(Registry &ops);
void addControlFlow(Registry &ops);
void addSequences(Registry &ops);

// elementwise/
void addActivations(Registry &ops);
void addArithmetic(Registry &ops);
void addBitwise(Registry &ops);
void addCasts(Registry &ops);
void addTrigonometry(Registry &ops);

// fused/
void addFusedNormalizations(Registry &ops);
void addQuantizedContrib(Registry &ops);
void addQuantizedLayers(Registry &ops);
void addTransformerContrib(Registry &ops);

// images/
void addPooling(Registry &ops);
void addRegionPooling(Registry &ops);
void addResize(Registry &ops);
void addSampling(Registry &ops);

// ml/
void addEncoders(Registry &ops);
void addLinearModels(Registry &ops);
void addPreprocessing(Registry &ops);
void addSupportVectors(Registry &ops);
void addTrees(Registry &ops);

// movement/
void addGathers(Registry &ops);
void addGenerators(Registry &ops);
void addReshapes(Registry &ops);
void addScatters(Registry &ops);
void addSlices(Registry &ops);

// products/
void addBlockQuantized(Registry &ops);
void addConvolution(Registry &ops);
void addDeformableConvolution(Registry &ops);
void addDeterminant(Registry &ops);
void addEinsum(Registry &ops);
void addMatrixProducts(Registry &ops);
void addQuantizedProducts(Registry &ops);
void addTransposedConvolution(Registry &ops);

// quantization/
void addGgufBlocks(Registry &ops);
void addPackedCodes(Registry &ops);
void addQuantization(Registry &ops);

// random/
void addRandom(Registry &ops);

// recurrent/
void addRecurrent(Registry &ops);

// reductions/
void addNormalizations(Registry &ops);
void addReductions(Registry &ops);
void addScans(Registry &ops);

// signals/
void addSignals(Registry &ops);

// sorting/
void addNonMaxSuppression(Registry &ops);
void addSelections(Registry &ops);
void addSorting(Registry &ops);

// training/
void addLosses(Registry &ops);
void addOptimizers(Registry &ops);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_LOWERINGS_H
