lapidary_tablegen(LapidaryPassesIncGen Passes.td
  Passes.h.inc "-gen-pass-decls -name=Lapidary")

lapidary_library(LapidaryShapes
  SOURCES shapes/Evaluator.cpp
  LINKS LapidaryNN)

add_subdirectory(legalize)

lapidary_library(LapidaryPasses
  SOURCES
    optimize/ApplyWinograd.cpp
    optimize/AttentionOperands.cpp
    optimize/AttentionParts.cpp
    optimize/BandLoop.cpp
    optimize/Chain.cpp
    optimize/Contiguous.cpp
    optimize/CutBands.cpp
    optimize/ExactHalves.cpp
    optimize/ExactWinograd.cpp
    optimize/FillVectors.cpp
    optimize/FuseAttention.cpp
    optimize/FuseMaps.cpp
    optimize/HoistInvariants.cpp
    optimize/KeepWeightsNarrow.cpp
    optimize/LayOutState.cpp
    optimize/MergeProducts.cpp
    optimize/MultiplyBlocks.cpp
    optimize/NarrowProducts.cpp
    optimize/PackOperands.cpp
    optimize/Padding.cpp
    optimize/PropagateLayouts.cpp
    optimize/Rereading.cpp
    optimize/SaveLaunches.cpp
    optimize/SplitReductions.cpp
    optimize/StateShape.cpp
    optimize/SubnormalWeights.cpp
    optimize/TiedWeights.cpp
    optimize/TransposeTables.cpp
    optimize/TrialRun.cpp
    optimize/Views.cpp
    optimize/Winograd.cpp
    optimize/WinogradCandidate.cpp
    optimize/WinogradCheck.cpp
    optimize/math/ExpandMath.cpp
    optimize/math/Exponentials.cpp
    optimize/math/Logarithms.cpp
    optimize/math/Power.cpp
    optimize/math/Rough.cpp
    optimize/math/Trigonometry.cpp
    plan/CoalesceLoops.cpp
    plan/ConvertNNToExec.cpp
    plan/ExamineWeights.cpp
    plan/FoldConstants.cpp
    plan/Footprint.cpp
    plan/Outliner.cpp
    plan/Packing.cpp
    plan/Placement.cpp
    plan/PlanArena.cpp
    plan/ShareConstants.cpp
    plan/Updates.cpp
    plan/Work.cpp
    precision/Activations.cpp
    precision/ApplyPrecision.cpp
    precision/BlockProducts.cpp
    precision/Costs.cpp
    precision/Epilogue.cpp
    precision/Grid.cpp
    precision/IntegerProducts.cpp
    precision/Layer.cpp
    precision/Precision.cpp
  LINKS LapidaryExec LapidaryShapes
  DEPENDS LapidaryPassesIncGen)
