lapidary_tablegen(LapidaryPassesIncGen Passes.td
  Passes.h.inc "-gen-pass-decls -name=Lapidary")

set(codebooks ${LAPIDARY_ONNX_PACKAGES}/onnx/reference/ops/_gguf_codebooks.py)
add_custom_command(OUTPUT GgufCodebooks.inc
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/legalize/gguf_codebooks.py
          ${codebooks} GgufCodebooks.inc
  DEPENDS legalize/gguf_codebooks.py ${codebooks})

# The passes that know ONNX's operators.
lapidary_library(LapidaryLegalize
  SOURCES
    legalize/Activations.cpp
    legalize/Arithmetic.cpp
    legalize/Attention.cpp
    legalize/Axes.cpp
    legalize/BitPacking.cpp
    legalize/Bitwise.cpp
    legalize/BlockQuantized.cpp
    legalize/Blocks.cpp
    legalize/Casts.cpp
    legalize/Checks.cpp
    legalize/Containers.cpp
    legalize/ContribAttention.cpp
    legalize/ControlFlow.cpp
    legalize/ConvertOnnxToNN.cpp
    legalize/Convolution.cpp
    legalize/DeformableConvolution.cpp
    legalize/Determinant.cpp
    legalize/DotProductAttention.cpp
    legalize/Einsum.cpp
    legalize/ExactSums.cpp
    legalize/Externs.cpp
    legalize/Fourier.cpp
    legalize/FusedNormalizations.cpp
    legalize/Gathers.cpp
    legalize/Generators.cpp
    legalize/GgufBlocks.cpp
    legalize/Graph.cpp
    legalize/GroupQueryAttention.cpp
    legalize/Heads.cpp
    legalize/Heap.cpp
    legalize/HostCalls.cpp
    legalize/Losses.cpp
    legalize/MatrixProducts.cpp
    legalize/NamedActivation.cpp
    legalize/Node.cpp
    legalize/NonMaxSuppression.cpp
    legalize/Normalizations.cpp
    legalize/Optimizers.cpp
    legalize/Ordering.cpp
    legalize/Pooling.cpp
    legalize/Ports.cpp
    legalize/Quantization.cpp
    legalize/QuantizedContrib.cpp
    legalize/QuantizedLayers.cpp
    legalize/QuantizedProducts.cpp
    legalize/Random.cpp
    legalize/RandomStream.cpp
    legalize/Recurrence.cpp
    legalize/Recurrent.cpp
    legalize/Reductions.cpp
    legalize/Regex.cpp
    legalize/Registry.cpp
    legalize/RegionPooling.cpp
    legalize/Reshapes.cpp
    legalize/Resize.cpp
    legalize/Rotary.cpp
    legalize/Sampler.cpp
    legalize/Sampling.cpp
    legalize/Scans.cpp
    legalize/Scatters.cpp
    legalize/Selections.cpp
    legalize/SequenceCuts.cpp
    legalize/Sequences.cpp
    legalize/Signals.cpp
    legalize/Slices.cpp
    legalize/Sorting.cpp
    legalize/StateSpaces.cpp
    legalize/Strings.cpp
    legalize/TransformerContrib.cpp
    legalize/TransposedConvolution.cpp
    legalize/Trigonometry.cpp
    legalize/Views.cpp
    legalize/Window.cpp
    legalize/flow/AnyRank.cpp
    legalize/flow/Appends.cpp
    legalize/flow/Branch.cpp
    legalize/flow/Datum.cpp
    legalize/flow/Join.cpp
    legalize/flow/Loop.cpp
    legalize/flow/Packing.cpp
    legalize/flow/Scope.cpp
    legalize/flow/Unrolling.cpp
    legalize/flow/Versions.cpp
    legalize/ml/Encoders.cpp
    legalize/ml/Forest.cpp
    legalize/ml/LinearModels.cpp
    legalize/ml/Lookup.cpp
    legalize/ml/Ngrams.cpp
    legalize/ml/Preprocessing.cpp
    legalize/ml/Scores.cpp
    legalize/ml/SupportVectors.cpp
    legalize/ml/Tables.cpp
    legalize/ml/Trees.cpp
    optimize/FoldBatchNormalization.cpp
    shapes/Evaluator.cpp
    GgufCodebooks.inc
  LINKS LapidaryExec LapidaryOnnx
  DEPENDS LapidaryPassesIncGen
  PRECOMPILE ${PROJECT_SOURCE_DIR}/dialects/onnx/OnnxOps.h)

lapidary_library(LapidaryPasses
  SOURCES
    ../compiler/BackendPasses.cpp
    optimize/ApplyWinograd.cpp
    optimize/Chain.cpp
    optimize/Contiguous.cpp
    optimize/CutBands.cpp
    optimize/ExpandMath.cpp
    optimize/FuseAttention.cpp
    optimize/FuseMaps.cpp
    optimize/HoistInvariants.cpp
    optimize/PackOperands.cpp
    optimize/PropagateLayouts.cpp
    optimize/SplitReductions.cpp
    optimize/Winograd.cpp
    optimize/WinogradCandidate.cpp
    optimize/WinogradCheck.cpp
    plan/CoalesceLoops.cpp
    plan/ConvertNNToExec.cpp
    plan/FoldConstants.cpp
    plan/Footprint.cpp
    plan/Outliner.cpp
    plan/Placement.cpp
    plan/PlanArena.cpp
    plan/ShareConstants.cpp
    plan/SkipPadding.cpp
    plan/Work.cpp
  LINKS LapidaryCuda LapidaryExec LapidaryX86
  DEPENDS LapidaryPassesIncGen)
