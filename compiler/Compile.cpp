#include "compiler/Compile.h"

#include "codegen_cuda/Kernels.h"
#include "codegen_cuda/Ptx.h"
#include "compiler/Description.h"
#include "compiler/MachineCode.h"
#include "compiler/Pipeline.h"
#include "dialects/nn/Constants.h"
#include "passes/Passes.h"

namespace lapidary {
namespace {

/// One model on its way through the stages.
class Compilation {
public:
  Compilation(MLIRContext &context, const CompileOptions &options)
      : context(context), options(options), dump(options.dumpDirectory) {}

  /// Runs the stages, and with `generatesCode` the back end.
  llvm::Expected<CompiledModel> run(bool generatesCode);

private:
  llvm::Error runStages();
  LogicalResult checkWeightsFit();

  MLIRContext &context;
  const CompileOptions &options;
  StageDump dump;
  OwningOpRef<ModuleOp> module;
  WeightOffsets weightOffsets;
  CompiledModel model;
};

} // namespace

/// A Windows image must stay below 2 GiB, with the program's own code. An ELF
/// one has no such limit, but an archive gives a member's size in ten digits.
LogicalResult Compilation::checkWeightsFit() {
  bool isLinux = options.system == System::Linux;
  int64_t bytes = model.signature.weightBytes;
  int64_t most = isLinux ? 9'900'000'000 : 1'900'000'000;
  if (options.externalWeights || bytes <= most)
    return success();
  InFlightDiagnostic error = emitError(UnknownLoc::get(&context));
  error << "the weights take " << bytes << " bytes, but a library for "
        << (isLinux ? "Linux" : "Windows") << " can link with at most " << most;
  error.attachNote()
      << "keep them in a file beside it, with --weights external";
  return error;
}

llvm::Error Compilation::runStages() {
  auto announce = [&](StringRef stage) {
    if (options.progress)
      options.progress(stage, 0, 0);
  };
  announce("import");
  loadDialects(context, options.cuda.has_value());
  if (llvm::Error error = importModel(context, options.model, hasLowering,
                                      &model.signature.metadata)
                              .moveInto(module))
    return error;
  if (options.edit)
    options.edit(*module);
  dump.add("0-import.mlir", *module);

  LocationAttr sizeSources;
  for (auto [i, stage] : llvm::enumerate(getStages())) {
    announce(stage.name);
    PassManager passes(&context);
    stage.build(passes, {options.wideRounding, options.optimize,
                         options.cuda.has_value(), options.winograd,
                         options.separateBuffers});
    if (failed(passes.run(*module)))
      return llvm::make_error<RejectedError>();
    dump.add(Twine(i + 1) + "-" + stage.name + ".mlir", *module);
    if (i == 0) {
      func::FuncOp main = getMain(*module);
      describeFunction(main, model);
      if (options.inspect)
        options.inspect(*module);
      sizeSources =
          main->getAttrOfType<LocationAttr>(nn::NNDialect::sizeNodesAttrName);
    }
  }
  weightOffsets = layOutMemory(*module, model);
  if (failed(checkWeightsFit()))
    return llvm::make_error<RejectedError>();
  if (options.cuda) {
    if (failed(cuda::checkKernels(*module)))
      return llvm::make_error<RejectedError>();
    describeHostNodes(*module, sizeSources, model.signature);
    model.signature.cublasSteps = countCublasSteps(*module, *options.cuda);
  }
  return llvm::Error::success();
}

llvm::Expected<CompiledModel> Compilation::run(bool generatesCode) {
  auto cpus = x86::selectCpus(options.cpu, options.emulateCpu);
  if (!cpus)
    return cpus.takeError();
  if (options.cuda)
    for (int gpu : options.cuda->gpus)
      if (llvm::Error error = cuda::checkAssembler(gpu, options.cuda->ptxas))
        return error;
  model.name = options.name;
  model.system = options.system;
  model.triple = getTriple(options.system);
  model.hasExternalWeights = options.externalWeights;
  model.signature.cpuLevel = cpus->front().encoding;
  for (const auto &[op, symbol] : options.model.externOps)
    model.externs.insert(symbol);
  llvm::Error error = runStages();
  if (!error && generatesCode) {
    CodeJob job{*module, weightOffsets, options, dump, model};
    error = options.cuda ? generateGpuCode(job) : generateCpuCode(job, *cpus);
    for (auto [value, offset] : weightOffsets)
      model.weights.push_back({offset, takeBytes(value)});
  }
  if (llvm::Error failure = llvm::joinErrors(std::move(error), dump.write()))
    return failure;
  return std::move(model);
}

llvm::Expected<Signature> checkModel(MLIRContext &context,
                                     const CompileOptions &options) {
  llvm::Expected<CompiledModel> model =
      Compilation(context, options).run(false);
  if (!model)
    return model.takeError();
  return std::move(model->signature);
}

llvm::Expected<CompiledModel> compileModel(MLIRContext &context,
                                           const CompileOptions &options) {
  return Compilation(context, options).run(true);
}

} // namespace lapidary
