set(generator ${CMAKE_CURRENT_SOURCE_DIR}/ops/quantization/gguf_codebooks.py)
set(codebooks ${LAPIDARY_ONNX_PACKAGES}/onnx/reference/ops/_gguf_codebooks.py)
set(table ${CMAKE_CURRENT_BINARY_DIR}/ops/quantization/GgufCodebooks.inc)
add_custom_command(OUTPUT ${table}
  COMMAND Python::Interpreter ${generator} ${codebooks} ${table}
  DEPENDS ${generator} ${codebooks})

# The passes that know ONNX's operators.
lapidary_library(LapidaryLegalize
  SOURCES
    AllLowerings.cpp
    ConvertOnnxToNN.cpp
    FoldBatchNormalization.cpp
    Ports.cpp
    core/BitPacking.cpp
    core/Caches.cpp
    core/Checks.cpp
    core/Datum.cpp
    core/Failure.cpp
    core/Graph.cpp
    core/Node.cpp
    core/Registry.cpp
    core/Scope.cpp
    core/Vectors.cpp
    core/Views.cpp
    flow/AnyRank.cpp
    flow/Appends.cpp
    flow/Blocks.cpp
    flow/Branch.cpp
    flow/Join.cpp
    flow/Loop.cpp
    flow/Packing.cpp
    flow/Versions.cpp
    ops/Axes.cpp
    ops/attention/Attention.cpp
    ops/attention/ContribAttention.cpp
    ops/attention/DotProductAttention.cpp
    ops/attention/GroupQueryAttention.cpp
    ops/attention/Heads.cpp
    ops/attention/Rotary.cpp
    ops/attention/StateSpaces.cpp
    ops/calls/Externs.cpp
    ops/calls/HostCalls.cpp
    ops/calls/Regex.cpp
    ops/calls/Strings.cpp
    ops/control/Containers.cpp
    ops/control/ControlFlow.cpp
    ops/control/SequenceCuts.cpp
    ops/control/Sequences.cpp
    ops/control/Unrolling.cpp
    ops/elementwise/Activations.cpp
    ops/elementwise/Arithmetic.cpp
    ops/elementwise/Bitwise.cpp
    ops/elementwise/Casts.cpp
    ops/elementwise/NamedActivation.cpp
    ops/elementwise/Trigonometry.cpp
    ops/fused/FusedNormalizations.cpp
    ops/fused/QuantizedContrib.cpp
    ops/fused/QuantizedLayers.cpp
    ops/fused/TransformerContrib.cpp
    ops/images/Pooling.cpp
    ops/images/RegionPooling.cpp
    ops/images/Resize.cpp
    ops/images/Sampler.cpp
    ops/images/Sampling.cpp
    ops/images/Window.cpp
    ops/ml/Encoders.cpp
    ops/ml/Forest.cpp
    ops/ml/LinearModels.cpp
    ops/ml/Lookup.cpp
    ops/ml/Ngrams.cpp
    ops/ml/Parameters.cpp
    ops/ml/Preprocessing.cpp
    ops/ml/Scores.cpp
    ops/ml/SupportVectors.cpp
    ops/ml/Trees.cpp
    ops/movement/Gathers.cpp
    ops/movement/Generators.cpp
    ops/movement/Reshapes.cpp
    ops/movement/Scatters.cpp
    ops/movement/Slices.cpp
    ops/products/BlockQuantized.cpp
    ops/products/Convolution.cpp
    ops/products/DeformableConvolution.cpp
    ops/products/Determinant.cpp
    ops/products/Einsum.cpp
    ops/products/ExactSums.cpp
    ops/products/MatrixProducts.cpp
    ops/products/QuantizedProducts.cpp
    ops/products/TransposedConvolution.cpp
    ops/quantization/GgufBlocks.cpp
    ops/quantization/PackedCodes.cpp
    ops/quantization/Quantization.cpp
    ops/random/Random.cpp
    ops/random/RandomStream.cpp
    ops/recurrent/Recurrence.cpp
    ops/recurrent/Recurrent.cpp
    ops/reductions/Normalizations.cpp
    ops/reductions/Reductions.cpp
    ops/reductions/Scans.cpp
    ops/signals/Fourier.cpp
    ops/signals/Signals.cpp
    ops/sorting/Heap.cpp
    ops/sorting/LeastKeys.cpp
    ops/sorting/MergeSort.cpp
    ops/sorting/NonMaxSuppression.cpp
    ops/sorting/Ordering.cpp
    ops/sorting/Selections.cpp
    ops/sorting/Sorting.cpp
    ops/training/Losses.cpp
    ops/training/Optimizers.cpp
    ${table}
  LINKS LapidaryExec LapidaryOnnx LapidaryShapes
  DEPENDS LapidaryPassesIncGen
  PRECOMPILE ${PROJECT_SOURCE_DIR}/dialects/onnx/OnnxOps.h)
