#include "compiler/Compile.h"

#include "codegen_cuda/Kernels.h"
#include "compiler/MachineCode.h"
#include "compiler/Pipeline.h"
#include "dialects/nn/Constants.h"
#include "dialects/nn/Storage.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/OnnxDialect.h"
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
  void describePorts();
  void layOutMemory();
  void describeDeviceWork();

  MLIRContext &context;
  const CompileOptions &options;
  StageDump dump;
  OwningOpRef<ModuleOp> module;
  llvm::MapVector<ElementsAttr, int64_t> weightOffsets;
  /// The nodes whose results were wanted as sizes that are not constant.
  llvm::SetVector<StringRef> sizeNodes;
  CompiledModel model;
};

} // namespace

static Port describePort(Type type, DictionaryAttr attrs, ArrayAttr symbols) {
  auto tensor = cast<nn::TensorType>(type);
  Port port{attrs.getAs<StringAttr>(onnx::OnnxDialect::nameAttrName).str(),
            onnx::getTypeCode(tensor.getElementType())};
  for (const Expr &size : tensor.getShape()) {
    Dimension &dimension =
        port.shape.emplace_back(size.getConstant().value_or(-1));
    if (size.getConstant())
      continue;
    if (const Atom *atom = size.getAtom(); atom && atom->isSymbol())
      dimension.slot = atom->id;
    llvm::raw_string_ostream os(dimension.name);
    size.print(os, [&](const Atom &atom) {
      return cast<StringAttr>(symbols[atom.id]).str();
    });
  }
  return port;
}

void Compilation::describePorts() {
  auto main = *module->getOps<func::FuncOp>().begin();
  auto symbols = main->getAttrOfType<ArrayAttr>(nn::NNDialect::symbolsAttrName);
  model.sizeCount = std::ssize(symbols);
  if (auto nodes =
          main->getAttrOfType<LocationAttr>(nn::NNDialect::sizeNodesAttrName))
    sizeNodes = getNodeNames(nodes);
  for (auto [i, type] : llvm::enumerate(main.getArgumentTypes()))
    model.signature.inputs.push_back(
        describePort(type, main.getArgAttrDict(i), symbols));
  for (auto [i, type] : llvm::enumerate(main.getResultTypes()))
    model.signature.outputs.push_back(
        describePort(type, main.getResultAttrDict(i), symbols));
}

/// The weights lie in the order of their first use, in which a run streams
/// them.
void Compilation::layOutMemory() {
  Signature &signature = model.signature;
  auto place = [&](ElementsAttr value) {
    constexpr int64_t cacheLine = 64;
    auto [entry, isNew] = weightOffsets.try_emplace(
        value, llvm::alignTo(signature.weightBytes, cacheLine));
    if (isNew)
      signature.weightBytes =
          entry->second +
          value.getNumElements() * getStorageSize(value.getElementType());
    return entry->second;
  };
  Expr arenaBytes;
  for (Operation &op : *exec::getProgram(*module).getBody()) {
    if (auto constant = dyn_cast<exec::ConstantOp>(op)) {
      place(constant.getValue());
    } else if (auto input = dyn_cast<exec::InputOp>(op);
               input && input.getFallback()) {
      Port &port = signature.inputs[input.getIndex()];
      port.defaultOffset = place(input.getFallbackAttr());
      port.defaultShape = input.getFallbackAttr().getShapedType().getShape();
    } else if (auto arena = dyn_cast<exec::ArenaOp>(op)) {
      ++model.arenaCount;
      arenaBytes += arena.getBytes();
    }
  }
  signature.arenaBytes = arenaBytes.getConstant();
}

void Compilation::describeDeviceWork() {
  exec::ProgramOp program = exec::getProgram(*module);
  for (auto launch : program.getOps<exec::LaunchOp>())
    sizeNodes.set_subtract(getNodeNames(launch.getLoc()));
  llvm::SetVector<StringRef> waiting;
  for (auto read : program.getOps<nn::ReadSizeOp>()) {
    sizeNodes.set_union(getNodeNames(read.getLoc()));
    if (!isa<exec::InputOp, exec::ConstantOp>(
            exec::getRoot(read.getSource()).getDefiningOp()))
      waiting.set_union(getNodeNames(read.getLoc()));
  }
  for (StringRef name : sizeNodes)
    model.signature.hostNodes.push_back({name.str(), waiting.contains(name)});
  model.signature.cublasSteps = countCublasSteps(*module, *options.cuda);
}

llvm::Error Compilation::runStages() {
  auto announce = [&](StringRef stage) {
    if (options.progress)
      options.progress(stage, 0, 0);
  };
  announce("import");
  loadDialects(context, options.cuda.has_value());
  if (llvm::Error error =
          importModel(context, options.model, hasLowering).moveInto(module))
    return error;
  dump.add("0-import.mlir", *module);

  for (auto [i, stage] : llvm::enumerate(getStages())) {
    announce(stage.name);
    PassManager passes(&context);
    stage.build(passes, {options.wideRounding, options.optimize,
                         options.cuda.has_value()});
    if (failed(passes.run(*module)))
      return llvm::make_error<RejectedError>();
    dump.add(Twine(i + 1) + "-" + stage.name + ".mlir", *module);
    if (i == 0)
      describePorts();
  }
  layOutMemory();
  if (options.cuda) {
    if (failed(cuda::checkKernels(*module)))
      return llvm::make_error<RejectedError>();
    describeDeviceWork();
  }
  return llvm::Error::success();
}

llvm::Expected<CompiledModel> Compilation::run(bool generatesCode) {
  auto cpus = x86::selectCpus(options.cpu, options.emulateCpu);
  if (!cpus)
    return cpus.takeError();
  model.name = options.name;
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
