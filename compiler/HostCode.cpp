#include "compiler/HostCode.h"

#include "codegen/Lowering.h"
#include "codegen/Objects.h"
#include "codegen/host/HostProgram.h"
#include "compiler/Steps.h"
#include "dialects/onnx/Locations.h"

namespace lapidary {

/// Gives each function that the program calls the symbol that it has in this
/// release's runtime.
static void bindHostFunctions(ModuleOp module) {
  exec::getProgram(module).walk([](exec::CallOp call) {
    call.setCallee(LAPIDARY_RUNTIME_PREFIX + call.getCallee().str());
  });
}

llvm::Error generateHost(const CodeJob &job, const WeightOffsets &weightOffsets,
                         ArrayRef<Index> parameters, CompiledModel &model) {
  model.programSymbol = model.name + "_lapidary_program";
  bindHostFunctions(job.module);
  auto getOffset = [&](ElementsAttr value) {
    return weightOffsets.lookup(value);
  };
  auto getParameters = [&](int64_t step) {
    return parameters[model.steps[step].kernel];
  };
  host::HostLinkage linkage{model.programSymbol, getOffset, describeNodes};
  if (!parameters.empty())
    linkage.getParameters = getParameters;
  host::emitProgram(exec::getProgram(job.module), linkage, job.host);
  job.dump.add("4-host.mlir", job.host);

  llvm::LLVMContext context;
  auto code = translateToLLVM(job.host, context);
  if (!code)
    return code.takeError();
  model.objects.insert(
      model.objects.begin(),
      emitBaselineObject(**code, model.signature.triple,
                         target::getMachine(job.module).getFeatures()));
  return llvm::Error::success();
}

} // namespace lapidary
