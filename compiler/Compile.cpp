#include "compiler/Compile.h"

#include "compiler/Backends.h"
#include "compiler/HostCode.h"
#include "compiler/PortParts.h"
#include "compiler/Steps.h"
#include "dialects/nn/Constants.h"
#include "passes/Passes.h"

namespace lapidary {
namespace {

/// One model on its way through the stages.
class Compilation {
public:
  Compilation(MLIRContext &context, const CompileOptions &options)
      : context(context), options(options),
        backend(*findBackend(options.target.name)),
        dump(options.dumpDirectory) {}

  /// Runs the stages, and with `generatesCode` the back end.
  llvm::Expected<CompiledModel> run(bool generatesCode);

private:
  llvm::Error runStages(target::MachineAttr machine);
  llvm::Error generateCode();
  LogicalResult checkWeightsFit();

  MLIRContext &context;
  const CompileOptions &options;
  const Backend &backend;
  StageDump dump;
  OwningOpRef<ModuleOp> module;
  WeightOffsets weightOffsets;
  CompiledModel model;
};

} // namespace

/// A Windows image must stay below 2 GiB, with the program's own code. An ELF
/// one has no such limit, but an archive gives a member's size in ten digits.
LogicalResult Compilation::checkWeightsFit() {
  bool isLinux = model.signature.triple.isOSLinux();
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

llvm::Error Compilation::runStages(target::MachineAttr machine) {
  auto announce = [&](StringRef stage) {
    if (options.progress)
      options.progress(stage, 0, 0);
  };
  announce("import");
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
    stage.build(passes, options.pipeline);
    if (failed(passes.run(*module)))
      return llvm::make_error<RejectedError>();
    dump.add(stage.dump, *module);
    if (i == 0) {
      func::FuncOp main = getMain(*module);
      describeFunction(main, model);
      if (options.inspect)
        options.inspect(*module);
      sizeSources =
          main->getAttrOfType<LocationAttr>(nn::NNDialect::sizeNodesAttrName);
      (*module)->setAttr(target::TargetDialect::machineAttrName, machine);
    } else if (i == 1) {
      describeStates(getMain(*module), model.signature);
    }
  }
  weightOffsets = layOutMemory(*module, model);
  removeStatePorts(model.signature);
  if (failed(checkWeightsFit()))
    return llvm::make_error<RejectedError>();
  model.signature.requirements = backend.getRequirements(*module);
  if (model.signature.requirements.device)
    describeHostNodes(*module, sizeSources, model.signature);
  return llvm::Error::success();
}

llvm::Error Compilation::generateCode() {
  auto report = [&](int64_t done, int64_t total) {
    if (options.progress)
      options.progress("generate code", done, total);
  };
  OwningOpRef<ModuleOp> host = ModuleOp::create(module->getLoc());
  CodeJob job{*module, model.name, options.target, dump, report, *host};
  llvm::Expected<KernelCode> code = backend.generate(job);
  if (!code)
    return code.takeError();
  static_cast<MachineCode &>(model) = std::move(code->machineCode);
  model.steps = describeSteps(*module);
  if (llvm::Error error =
          generateHost(job, weightOffsets, code->parameters, model))
    return error;
  for (auto [value, offset] : weightOffsets)
    model.weights.push_back({offset, takeBytes(value)});
  return llvm::Error::success();
}

llvm::Expected<CompiledModel> Compilation::run(bool generatesCode) {
  loadDialects(context, &backend);
  llvm::Expected<target::MachineAttr> machine =
      backend.describe(context, options.target);
  if (!machine)
    return machine.takeError();
  model.name = options.name;
  model.signature.triple = llvm::Triple(machine->getTriple());
  model.hasExternalWeights = options.externalWeights;
  for (const auto &[op, symbol] : options.model.externOps)
    model.externs.insert(symbol);
  llvm::Error error = runStages(*machine);
  if (!error && generatesCode)
    error = generateCode();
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
