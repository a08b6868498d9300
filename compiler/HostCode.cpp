#include "codegen/Lowering.h"
#include "codegen_x86/HostProgram.h"
#include "codegen_x86/ObjectEmitter.h"
#include "compiler/MachineCode.h"

#include "llvm/ADT/StringExtras.h"

namespace lapidary {

llvm::SetVector<StringRef> getNodeNames(Location location) {
  llvm::SetVector<StringRef> names;
  auto collect = [&](auto &self, Location part) -> void {
    if (auto fused = dyn_cast<FusedLoc>(part))
      for (Location nested : fused.getLocations())
        self(self, nested);
    else if (auto node = dyn_cast<NameLoc>(part))
      names.insert(node.getName());
  };
  collect(collect, location);
  return names;
}

static std::string listNodes(Location location) {
  return llvm::join(getNodeNames(location), ", ");
}

static std::string describeNodes(Location location) {
  return "node '" + listNodes(location) + "'";
}

void describeSteps(CodeJob job) {
  llvm::StringMap<int64_t> numbers;
  for (auto kernel : job.module.getOps<exec::KernelOp>())
    numbers.try_emplace(kernel.getSymName(), numbers.size());
  for (auto launch : exec::getProgram(job.module).getOps<exec::LaunchOp>()) {
    LocationAttr checks = launch.getChecksAttr();
    job.model.steps.push_back(
        {numbers[launch.getKernel()], listNodes(launch.getLoc()),
         checks ? describeNodes(checks) + ": an index is out of range" : ""});
  }
}

llvm::Error generateHost(CodeJob job, ModuleOp host,
                         function_ref<Index(int64_t)> getParameters) {
  CompiledModel &model = job.model;
  model.programSymbol = model.name + "_lapidary_program";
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
  return x86::emitBaselineObject(**code).moveInto(model.objects.emplace_back());
}

} // namespace lapidary
