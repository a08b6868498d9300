#include "compiler/Pipeline.h"

#include "codegen/Lowering.h"
#include "codegen_cuda/Kernels.h"
#include "codegen_x86/Jit.h"
#include "dialects/onnx/OnnxDialect.h"
#include "passes/Passes.h"
#include "passes/plan/FoldConstants.h"

namespace lapidary {

std::unique_ptr<Pass> createFoldConstantsOnHost() {
  return createFoldConstants({addCodeDialects, x86::compileInProcess});
}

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
    // Packing follows the loops of the fused kernel. Its copies may in turn
    // fuse with what they copy.
    passes.addPass(createPackOperands({.sharedTiles = options.gpu}));
    passes.addPass(createFuseMaps());
  }
  if (options.optimize && options.gpu) {
    passes.addPass(createFuseAttention());
    passes.addPass(createSplitReductions());
  }
  // This is last, so that fusion sees each function as one dear op.
  passes.addPass(createExpandMath());
}

static void buildPlan(OpPassManager &passes, const PipelineOptions &options) {
  passes.addPass(createConvertNNToExec());
  // A folded buffer needs no place in the arena.
  if (options.optimize)
    passes.addPass(createFoldConstantsOnHost());
  passes.addPass(createPlanArena());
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
