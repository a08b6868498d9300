#include "compiler/Pipeline.h"

#include "codegen/Lowering.h"
#include "codegen/cpu/Jit.h"
#include "compiler/BackendPasses.h"
#include "compiler/Backends.h"
#include "dialects/onnx/OnnxDialect.h"
#include "passes/Passes.h"

namespace lapidary {

static void buildLegalize(OpPassManager &passes,
                          const PipelineOptions &options) {
  if (options.optimize)
    passes.addPass(createFoldBatchNormalization());
  passes.addPass(createConvertOnnxToNN({options.wideRounding}));
}

/// The same passes run for every target. One that needs what the machine lacks
/// does nothing.
static void buildOptimize(OpPassManager &passes,
                          const PipelineOptions &options) {
  // The other passes fold the views that this leaves.
  passes.addPass(createLayOutState());
  if (options.optimize) {
    // These know the operands as legalization leaves them.
    passes.addPass(createMergeProducts());
    passes.addPass(createNarrowProducts());
    // Fusion compares indices, so the views must be gone from them first.
    passes.addPass(createPropagateLayouts());
    passes.addPass(createFuseMaps());
    // Keys and values that it takes are never packed.
    passes.addPass(createFuseAttention());
    // The tensors that are left are those that a run stores.
    passes.addPass(createApplyPrecision(options.precision));
    // By now a weight's Cast, scale and Transpose are one map.
    passes.addPass(createKeepWeightsNarrow());
    passes.addPass(createMultiplyBlocks());
    passes.addPass(createSaveLaunches());
    passes.addPass(createLiftTinyWeights());
    // This takes over the epilogues that fusion has found.
    if (options.winograd)
      passes.addPass(createApplyWinograd());
    passes.addPass(createFillVectors());
    passes.addPass(createTransposeTables());
    // Packing follows the loops of the fused kernel. Its copies may in turn
    // fuse with what they copy.
    passes.addPass(createPackOperands());
    passes.addPass(createFuseMaps());
    passes.addPass(createSplitReductions());
    passes.addPass(createHoistInvariants());
    passes.addPass(createCutBands());
    // No chain would go through its branches.
    passes.addPass(createDropSubnormals());
  }
  // This is last, so that fusion sees each function as one expensive op.
  passes.addPass(createExpandMath());
}

static void buildPlan(OpPassManager &passes, const PipelineOptions &options) {
  passes.addPass(createConvertNNToExec());
  if (options.optimize) {
    // A folded buffer needs no place in the arena.
    passes.addPass(createFoldConstants());
    // Only now are the weights numbers.
    passes.addPass(createExamineWeights());
  }
  passes.addPass(createPlanArena({options.separateBuffers}));
}

static void buildSchedule(OpPassManager &passes, const PipelineOptions &) {
  passes.addPass(createScheduleKernels());
}

ArrayRef<Stage> getStages() {
  static constexpr std::array stages = {
      Stage{"legalize", "From onnx to nn", "1-legalize.mlir", buildLegalize},
      Stage{"optimize", "Layouts, fusion and packing, within nn",
            "2-optimize.mlir", buildOptimize},
      Stage{"plan", "From nn to exec, with constants folded and buffers placed",
            "3-plan.mlir", buildPlan},
      Stage{"schedule", "Loops, tiles and instructions for each kernel",
            "3-schedule.mlir", buildSchedule}};
  return stages;
}

DialectRegistry getDialects(ArrayRef<const Backend *> backends) {
  DialectRegistry registry;
  registry.insert<exec::ExecDialect, func::FuncDialect, nn::NNDialect,
                  onnx::OnnxDialect, target::TargetDialect>();
  registry.addExtension(+[](MLIRContext *, exec::ExecDialect *dialect) {
    dialect->addInterface<cpu::Jit>(getHostBackend());
  });
  addCodeDialects(registry);
  for (const Backend *backend : backends)
    backend->addDialects(registry);
  return registry;
}

void loadDialects(MLIRContext &context, ArrayRef<const Backend *> backends) {
  context.appendDialectRegistry(getDialects(backends));
  context.loadAllAvailableDialects();
}

} // namespace lapidary
