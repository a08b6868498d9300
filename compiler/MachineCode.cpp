#include "compiler/MachineCode.h"

#include "codegen_x86/HostProgram.h"
#include "codegen_x86/Kernels.h"
#include "codegen_x86/ObjectEmitter.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Parallel.h"

#include <mutex>

namespace lapidary {
namespace {

/// Some kernels at one level, which become one object. The units are the same
/// on every machine, and compile side by side.
struct Unit {
  const x86::Cpu *cpu;
  ArrayRef<exec::KernelOp> kernels;
  x86::Object object;
  std::string vectorCode, llvmCode;
  llvm::SmallString<0> assembly;
};

} // namespace

constexpr size_t kernelsPerUnit = 8;

/// The names of the nodes that a location stands for.
static std::string getNodeNames(Location location) {
  llvm::SetVector<StringRef> names;
  auto collect = [&](auto &self, Location part) -> void {
    if (auto fused = dyn_cast<FusedLoc>(part))
      for (Location nested : fused.getLocations())
        self(self, nested);
    else if (auto node = dyn_cast<NameLoc>(part))
      names.insert(node.getName());
  };
  collect(collect, location);
  return llvm::join(names, ", ");
}

static std::string describeNodes(Location location) {
  return "node '" + getNodeNames(location) + "'";
}

static std::string getKernelSymbol(StringRef model, const x86::Cpu &cpu,
                                   exec::KernelOp kernel) {
  return llvm::formatv("{0}_lapidary_v{1}_{2}", model, cpu.level,
                       kernel.getSymName());
}

static llvm::Error
generateHost(ModuleOp module, ArrayRef<exec::KernelOp> kernels,
             ArrayRef<x86::Cpu> cpus,
             function_ref<int64_t(ElementsAttr)> getWeightOffset,
             StageDump &dump, CompiledModel &model) {
  exec::ProgramOp program = exec::getProgram(module);
  llvm::StringMap<int64_t> numbers;
  for (exec::KernelOp kernel : kernels)
    numbers.try_emplace(kernel.getSymName(), numbers.size());
  for (auto launch : program.getOps<exec::LaunchOp>()) {
    LocationAttr checks = launch.getChecksAttr();
    model.steps.push_back(
        {numbers[launch.getKernel()], getNodeNames(launch.getLoc()),
         checks ? describeNodes(checks) + ": an index is out of range" : ""});
  }

  OwningOpRef<ModuleOp> host = ModuleOp::create(module.getLoc());
  model.programSymbol = model.name + "_lapidary_program";
  x86::emitProgram(
      program, {model.programSymbol, getWeightOffset, describeNodes}, *host);
  for (const x86::Cpu &cpu : cpus) {
    std::string table =
        llvm::formatv("{0}_lapidary_v{1}_kernels", model.name, cpu.level);
    model.variants.push_back({cpu.encoding, table});
    x86::emitKernelTable(table,
                         llvm::map_to_vector(kernels,
                                             [&](exec::KernelOp kernel) {
                                               return getKernelSymbol(
                                                   model.name, cpu, kernel);
                                             }),
                         *host);
  }
  dump.add("4-host.mlir", *host);

  llvm::LLVMContext context;
  auto code = x86::translateToLLVM(*host, context);
  if (!code)
    return code.takeError();
  return x86::emitBaselineObject(**code).moveInto(model.objects.emplace_back());
}

/// `turn` is held for all work on MLIR, whose context is not for threads.
static llvm::Error generateUnit(Unit &unit, StringRef model, bool dumps,
                                std::mutex &turn) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> code;
  {
    std::scoped_lock lock(turn);
    OwningOpRef<ModuleOp> module =
        ModuleOp::create(unit.kernels.front()->getLoc());
    for (exec::KernelOp kernel : unit.kernels)
      x86::emitKernel(kernel, *unit.cpu,
                      getKernelSymbol(model, *unit.cpu, kernel), *module);
    if (dumps)
      llvm::raw_string_ostream(unit.vectorCode) << *module << '\n';
    if (llvm::Error error =
            x86::translateToLLVM(*module, context).moveInto(code))
      return error;
  }
  llvm::raw_string_ostream listing(unit.llvmCode);
  llvm::raw_svector_ostream assembly(unit.assembly);
  return x86::emitObject(*code, *unit.cpu, dumps ? &listing : nullptr,
                         dumps ? &assembly : nullptr)
      .moveInto(unit.object);
}

llvm::Error
generateMachineCode(ModuleOp module, ArrayRef<x86::Cpu> cpus,
                    function_ref<int64_t(ElementsAttr)> getWeightOffset,
                    const CompileOptions &options, StageDump &dump,
                    CompiledModel &model) {
  auto kernels = llvm::to_vector(module.getOps<exec::KernelOp>());
  if (llvm::Error error =
          generateHost(module, kernels, cpus, getWeightOffset, dump, model))
    return error;

  std::vector<Unit> units;
  for (const x86::Cpu &cpu : cpus)
    for (size_t first = 0; first < kernels.size(); first += kernelsPerUnit)
      units.push_back({&cpu, ArrayRef(kernels).drop_front(first).take_front(
                                 kernelsPerUnit)});

  std::mutex turn;
  int64_t done = 0;
  auto report = [&] {
    if (options.progress)
      options.progress("generate code", done, std::ssize(units));
  };
  report();
  if (llvm::Error error = llvm::parallelForEachError(units, [&](Unit &unit) {
        llvm::Error result =
            generateUnit(unit, model.name, dump.isEnabled(), turn);
        std::scoped_lock lock(turn);
        ++done;
        report();
        return result;
      }))
    return error;

  for (Unit &unit : units) {
    std::string level = x86::Cpu::getLevelName(unit.cpu->level);
    dump.add("4-" + level + ".mlir", unit.vectorCode);
    dump.add("5-" + level + ".ll", unit.llvmCode);
    dump.add("6-" + level + ".s", unit.assembly);
    model.objects.push_back(std::move(unit.object));
  }
  return llvm::Error::success();
}

} // namespace lapidary
