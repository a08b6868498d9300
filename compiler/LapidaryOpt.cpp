// lapidary-opt runs single passes and stages on MLIR, or on an imported model.

#include "compiler/BackendPasses.h"
#include "compiler/Backends.h"
#include "compiler/Diagnostics.h"
#include "compiler/Pipeline.h"
#include "compiler/import/Importer.h"
#include "passes/Passes.h"

#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/ToolOutputFile.h"

using namespace lapidary;

/// The model at `path` as MLIR text, or null after saying why not.
static std::unique_ptr<llvm::MemoryBuffer>
importAsText(const std::string &path, bool freeze,
             ArrayRef<std::string> pairs) {
  ImportOptions options{.path = path, .freezeInitializers = freeze};
  for (StringRef pair : pairs)
    options.states.emplace(pair.split('='));
  MLIRContext context(MLIRContext::Threading::DISABLED);
  loadDialects(context);
  DiagnosticReport report(context, path);
  auto module = importModel(context, options, hasLowering);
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
  Option<bool> wideRounding{*this, "wide-rounding"};
  Option<bool> plain{*this, "no-optimize"};
  Option<bool> noWinograd{*this, "no-winograd"};
  Option<bool> separateBuffers{*this, "separate-buffers"};
  Option<Precision> precision{
      *this, "precision", llvm::cl::init(Precision::Full),
      llvm::cl::values(clEnumValN(Precision::Bf16, "bf16", ""),
                       clEnumValN(Precision::Int8, "int8", ""),
                       clEnumValN(Precision::Int4, "int4", ""))};
};

/// The options of `lapidary` that describe a machine.
struct TargetFlags {
  using Text = llvm::cl::opt<std::string>;

  llvm::Expected<target::MachineAttr> describe(MLIRContext &context) const {
    const Backend *backend = findBackend(name);
    if (!backend)
      return llvm::createStringError("unknown target '" + name + "'");
    return backend->describe(context,
                             {.cpu = cpu, .library = cublas, .tf32 = tf32});
  }

  const TargetOptions usual;
  Text name{"target", llvm::cl::init(usual.name),
            llvm::cl::desc("The machine of a module that describes none")};
  Text cpu{"cpu", llvm::cl::init(usual.cpu), llvm::cl::desc("As for lapidary")};
  Text cublas{"cublas", llvm::cl::init(usual.library),
              llvm::cl::desc("As for lapidary")};
  llvm::cl::opt<bool> tf32{"tf32", llvm::cl::desc("As for lapidary")};
};

/// Gives a module that describes no machine `machine`, before a pass runs.
struct DefaultMachine : PassInstrumentation {
  explicit DefaultMachine(target::MachineAttr machine) : machine(machine) {}

  void runBeforePass(Pass *, Operation *op) override {
    if (isa<ModuleOp>(op) && !target::getMachine(op))
      op->setAttr(target::TargetDialect::machineAttrName, machine);
  }

  target::MachineAttr machine;
};

} // namespace

static void registerPassesAndStages() {
  registerLapidaryPasses();
  registerBackendPasses();
  // No pipeline has these. They test that the ops state their effects truly.
  registerCanonicalizerPass();
  registerCSEPass();
  registerLoopInvariantCodeMotionPass();
  for (const Stage &stage : getStages())
    PassPipelineRegistration<StageOptions>(
        ("lapidary-" + stage.name).str(), stage.description,
        [&stage](OpPassManager &passes, const StageOptions &options) {
          stage.build(passes, {options.wideRounding,
                               !options.plain,
                               !options.noWinograd,
                               options.separateBuffers,
                               {options.precision}});
        });
}

int main(int argc, char **argv) {
  llvm::InitLLVM llvm(argc, argv);
  llvm::cl::opt<bool> import(
      "import", llvm::cl::desc("Read an ONNX model instead of MLIR"));
  llvm::cl::opt<bool> freeze(
      "freeze-initializers",
      llvm::cl::desc("With --import, make all initializers constants"));
  llvm::cl::list<std::string> states(
      "state", llvm::cl::desc("With --import, as for lapidary"));
  TargetFlags targetFlags;
  registerPassesAndStages();

  DialectRegistry registry = getDialects(getBackends());
  auto [inputPath, outputPath] = registerAndParseCLIOptions(
      argc, argv, "Runs Lapidary's passes\n", registry);

  std::string error;
  std::unique_ptr<llvm::MemoryBuffer> input =
      import ? importAsText(inputPath, freeze, states)
             : openInputFile(inputPath, &error);
  std::unique_ptr<llvm::ToolOutputFile> output =
      input ? openOutputFile(outputPath, &error) : nullptr;
  if (!output) {
    llvm::errs() << error << '\n';
    return 1;
  }
  const MlirOptMainConfig given = MlirOptMainConfig::createFromCLOptions();
  MlirOptMainConfig config = given;
  config.setPassPipelineSetupFn([&](PassManager &passes) {
    passes.getContext()->loadAllAvailableDialects();
    auto machine = targetFlags.describe(*passes.getContext());
    if (!machine) {
      llvm::errs() << toString(machine.takeError()) << '\n';
      return failure();
    }
    passes.addInstrumentation(std::make_unique<DefaultMachine>(*machine));
    return given.setupPassPipeline(passes);
  });
  if (failed(MlirOptMain(output->os(), std::move(input), registry, config)))
    return 1;
  output->keep();
  return 0;
}
