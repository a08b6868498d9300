#include "compiler/Pipeline.h"

#include "codegen/Lowering.h"
#include "codegen_cuda/Kernels.h"
#include "dialects/onnx/OnnxDialect.h"
#include "passes/Passes.h"

namespace lapidary {

static void buildLegalize(OpPassManager &passes,
                          const PipelineOptions &options) {
  if (options.optimize)
    passes.addPass(createFoldBatchNormalization());
  passes.addPass(createConvertOnnxToNN({options.wideRounding}));
}

static void buildOptimize(OpPassManager &passes,
                          const PipelineOptions &options) {
  if (options.optimize) {
    // Fusion compares indices, so the views must be gone from them first.
    passes.addPass(createPropagateLayouts());
    passes.addPass(createFuseMaps());
    // This takes over the epilogues that fusion has found.
    if (options.winograd && !options.gpu)
      passes.addPass(createApplyWinograd());
    // Packing follows the loops of the fused kernel. Its copies may in turn
    // fuse with what they copy.
    passes.addPass(createPackOperands({.sharedTiles = options.gpu}));
    passes.addPass(createFuseMaps());
  }
  if (options.optimize && options.gpu) {
    passes.addPass(createFuseAttention());
    passes.addPass(createSplitReductions());
  }
  if (options.optimize)
    passes.addPass(createHoistInvariants());
  if (options.optimize && !options.gpu)
    passes.addPass(createCutBands());
  // This is last, so that fusion sees each function as one dear op.
  passes.addPass(createExpandMath());
}

static void buildPlan(OpPassManager &passes, const PipelineOptions &options) {
  passes.addPass(createConvertNNToExec());
  // A folded buffer needs no place in the arena.
  if (options.optimize)
    passes.addPass(createFoldConstants());
  // Only now are the weights numbers.
  if (options.optimize && !options.gpu)
    passes.addPass(createSkipPadding());
  passes.addPass(createPlanArena({options.separateBuffers}));
}

ArrayRef<Stage> getStages() {
  static constexpr std::array stages = {
      Stage{"legalize", "From onnx to nn", buildLegalize},
      Stage{"optimize", "Layouts, fusion and packing, within nn",
            buildOptimize},
      Stage{"plan", "From nn to exec, with constants folded and buffers placed",
            buildPlan}};
  return stages;
}

DialectRegistry getDialects(bool gpu) {
  DialectRegistry registry;
  registry.insert<exec::ExecDialect, func::FuncDialect, nn::NNDialect,
                  onnx::OnnxDialect>();
  addCodeDialects(registry);
  if (gpu)
    cuda::addDeviceDialects(registry);
  return registry;
}

void loadDialects(MLIRContext &context, bool gpu) {
  context.appendDialectRegistry(getDialects(gpu));
  context.loadAllAvailableDialects();
}

} // namespace lapidary
