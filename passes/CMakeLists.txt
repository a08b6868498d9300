lapidary_tablegen(LapidaryPassesIncGen Passes.td
  Passes.h.inc "-gen-pass-decls -name=Lapidary")

# The passes that know ONNX's operators.
lapidary_library(LapidaryLegalize
  SOURCES
    legalize/Activations.cpp
    legalize/Arithmetic.cpp
    legalize/ConvertOnnxToNN.cpp
    legalize/Convolution.cpp
    legalize/Gathers.cpp
    legalize/Generators.cpp
    legalize/MatrixProducts.cpp
    legalize/Node.cpp
    legalize/Normalizations.cpp
    legalize/Pooling.cpp
    legalize/Reductions.cpp
    legalize/Registry.cpp
    legalize/Reshapes.cpp
    legalize/Resize.cpp
    legalize/Slices.cpp
    legalize/Window.cpp
    optimize/FoldBatchNormalization.cpp
    shapes/Evaluator.cpp
  LINKS LapidaryExec LapidaryOnnx
  DEPENDS LapidaryPassesIncGen
  PRECOMPILE ${PROJECT_SOURCE_DIR}/dialects/onnx/OnnxOps.h)

lapidary_library(LapidaryPasses
  SOURCES
    optimize/ExpandMath.cpp
    optimize/FuseAttention.cpp
    optimize/FuseMaps.cpp
    optimize/PackOperands.cpp
    optimize/PropagateLayouts.cpp
    optimize/SplitReductions.cpp
    plan/CoalesceLoops.cpp
    plan/ConvertNNToExec.cpp
    plan/FoldConstants.cpp
    plan/Placement.cpp
    plan/PlanArena.cpp
  LINKS LapidaryExec
  DEPENDS LapidaryPassesIncGen)
