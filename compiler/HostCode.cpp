#include "codegen/Lowering.h"
#include "codegen/cpu/ObjectEmitter.h"
#include "codegen/host/HostProgram.h"
#include "compiler/MachineCode.h"
#include "dialects/onnx/Locations.h"

namespace lapidary {

/// Gives each function that the program calls the symbol that it has in this
/// release's runtime.
static void bindHostFunctions(CodeJob job) {
  exec::getProgram(job.module).walk([](exec::CallOp call) {
    call.setCallee(LAPIDARY_RUNTIME_PREFIX + call.getCallee().str());
  });
}

llvm::Error generateHost(CodeJob job, ModuleOp host,
                         function_ref<Index(int64_t)> getParameters) {
  CompiledModel &model = job.model;
  model.programSymbol = model.name + "_lapidary_program";
  bindHostFunctions(job);
  auto getOffset = [&](ElementsAttr value) {
    return job.weightOffsets.lookup(value);
  };
  x86::emitProgram(
      exec::getProgram(job.module),
      {model.programSymbol, getOffset, describeNodes, getParameters}, host);
  job.dump.add("4-host.mlir", host);

  llvm::LLVMContext context;
  auto code = translateToLLVM(host, context);
  if (!code)
    return code.takeError();
  model.objects.push_back(x86::emitBaselineObject(**code, model.system));
  return llvm::Error::success();
}

} // namespace lapidary
