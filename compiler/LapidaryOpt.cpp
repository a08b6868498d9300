// lapidary-opt runs single passes and stages on MLIR, or on an imported model.

#include "compiler/Diagnostics.h"
#include "compiler/Pipeline.h"
#include "compiler/import/Importer.h"
#include "passes/Passes.h"

#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/ToolOutputFile.h"

using namespace lapidary;

/// The model at `path` as MLIR text, or null after saying why not.
static std::unique_ptr<llvm::MemoryBuffer> importAsText(const std::string &path,
                                                        bool freeze) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  loadDialects(context);
  DiagnosticReport report(context, path);
  auto module = importModel(
      context, {.path = path, .freezeInitializers = freeze}, hasLowering);
  report.print(llvm::errs());
  if (!module) {
    llvm::errs() << toString(module.takeError()) << '\n';
    return nullptr;
  }
  std::string text;
  llvm::raw_string_ostream os(text);
  (*module)->print(os, OpPrintingFlags().enableDebugInfo());
  return llvm::MemoryBuffer::getMemBufferCopy(text, path);
}

namespace {

struct StageOptions : PassPipelineOptions<StageOptions> {
  Option<bool> gpu{*this, "gpu", llvm::cl::desc("Plan for a GPU")};
};

} // namespace

static void registerPassesAndStages() {
  registerLapidaryPasses();
  // No pipeline has these. They test that the ops state their effects truly.
  registerCanonicalizerPass();
  registerCSEPass();
  registerLoopInvariantCodeMotionPass();
  for (const Stage &stage : getStages())
    PassPipelineRegistration<StageOptions>(
        ("lapidary-" + stage.name).str(), stage.description,
        [&stage](OpPassManager &passes, const StageOptions &options) {
          stage.build(passes, {.gpu = options.gpu});
        });
}

int main(int argc, char **argv) {
  llvm::InitLLVM llvm(argc, argv);
  llvm::cl::opt<bool> import(
      "import", llvm::cl::desc("Read an ONNX model instead of MLIR"));
  llvm::cl::opt<bool> freeze(
      "freeze-initializers",
      llvm::cl::desc("With --import, make all initializers constants"));
  registerPassesAndStages();

  DialectRegistry registry = getDialects(/*gpu=*/true);
  auto [inputPath, outputPath] = registerAndParseCLIOptions(
      argc, argv, "Runs Lapidary's passes\n", registry);

  std::string error;
  std::unique_ptr<llvm::MemoryBuffer> input =
      import ? importAsText(inputPath, freeze)
             : openInputFile(inputPath, &error);
  std::unique_ptr<llvm::ToolOutputFile> output =
      input ? openOutputFile(outputPath, &error) : nullptr;
  if (!output) {
    llvm::errs() << error << '\n';
    return 1;
  }
  if (failed(MlirOptMain(output->os(), std::move(input), registry,
                         MlirOptMainConfig::createFromCLOptions())))
    return 1;
  output->keep();
  return 0;
}
