#include "compiler/MachineCode.h"

#include "codegen/Lowering.h"
#include "codegen/cpu/Kernels.h"
#include "codegen/cpu/ObjectEmitter.h"
#include "codegen/cpu/Quads.h"
#include "codegen/host/HostProgram.h"

#include "llvm/Support/Parallel.h"

#include <mutex>

namespace lapidary {
namespace {

/// Some kernels at one level, which become one object. The units are the same
/// on every machine, and compile side by side.
struct Unit {
  const x86::Cpu *cpu;
  SmallVector<exec::KernelOp> kernels;
  x86::Object object;
  std::string vectorCode, llvmCode;
  llvm::SmallString<0> assembly;
};

} // namespace

constexpr size_t kernelsPerUnit = 8;

static std::string getPrefix(StringRef model, int level, bool hasVnni) {
  return llvm::formatv("{0}_lapidary_v{1}{2}_", model, level,
                       hasVnni ? "_vnni" : "");
}

/// A variant with VNNI shares its other kernels with the one without.
static bool hasOwnCode(const x86::Cpu &cpu, exec::KernelOp kernel) {
  return !cpu.hasVnni || x86::findQuads(kernel, cpu);
}

static std::string getKernelSymbol(StringRef model, const x86::Cpu &cpu,
                                   exec::KernelOp kernel) {
  return getPrefix(model, cpu.level, cpu.hasVnni && hasOwnCode(cpu, kernel)) +
         kernel.getSymName().str();
}

static void addVariant(ArrayRef<exec::KernelOp> kernels, const x86::Cpu &cpu,
                       CompiledModel &model, ModuleOp host) {
  std::string table = getPrefix(model.name, cpu.level, cpu.hasVnni) + "kernels";
  model.variants.push_back({cpu.encoding, cpu.hasVnni, table});
  auto symbols = llvm::map_to_vector(kernels, [&](exec::KernelOp kernel) {
    return getKernelSymbol(model.name, cpu, kernel);
  });
  x86::emitKernelTable(table, symbols, host);
}

/// `turn` is held for all work on MLIR, whose context is not for threads.
static llvm::Error generateUnit(Unit &unit, const CompiledModel &model,
                                bool dumps, std::mutex &turn) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> code;
  {
    std::scoped_lock lock(turn);
    OwningOpRef<ModuleOp> module =
        ModuleOp::create(unit.kernels.front()->getLoc());
    for (exec::KernelOp kernel : unit.kernels)
      x86::emitKernel(kernel, *unit.cpu,
                      getKernelSymbol(model.name, *unit.cpu, kernel), *module);
    if (dumps)
      llvm::raw_string_ostream(unit.vectorCode) << *module << '\n';
    if (llvm::Error error = translateToLLVM(*module, context).moveInto(code))
      return error;
  }
  llvm::raw_string_ostream listing(unit.llvmCode);
  llvm::raw_svector_ostream assembly(unit.assembly);
  return x86::emitObject(*code, *unit.cpu, model.system,
                         dumps ? &listing : nullptr,
                         dumps ? &assembly : nullptr)
      .moveInto(unit.object);
}

llvm::Error generateCpuCode(CodeJob job, ArrayRef<x86::Cpu> cpus) {
  CompiledModel &model = job.model;
  StageDump &dump = job.dump;
  auto kernels = llvm::to_vector(job.module.getOps<exec::KernelOp>());
  OwningOpRef<ModuleOp> host = ModuleOp::create(job.module.getLoc());
  describeSteps(job);
  std::vector<Unit> units;
  for (const x86::Cpu &cpu : cpus) {
    auto own = llvm::filter_to_vector(kernels, [&](exec::KernelOp kernel) {
      return hasOwnCode(cpu, kernel);
    });
    if (cpu.hasVnni && own.empty())
      continue;
    addVariant(kernels, cpu, model, *host);
    for (size_t first = 0; first < own.size(); first += kernelsPerUnit)
      units.push_back(
          {&cpu, llvm::to_vector(ArrayRef(own).drop_front(first).take_front(
                     kernelsPerUnit))});
  }
  if (llvm::Error error = generateHost(job, *host))
    return error;

  std::mutex turn;
  int64_t done = 0;
  job.report(done, std::ssize(units));
  if (llvm::Error error = llvm::parallelForEachError(units, [&](Unit &unit) {
        llvm::Error result = generateUnit(unit, model, dump.isEnabled(), turn);
        std::scoped_lock lock(turn);
        job.report(++done, std::ssize(units));
        return result;
      }))
    return error;

  for (Unit &unit : units) {
    std::string level = x86::Cpu::getLevelName(unit.cpu->level) +
                        (unit.cpu->hasVnni ? "-vnni" : "");
    dump.add("4-" + level + ".mlir", unit.vectorCode);
    dump.add("5-" + level + ".ll", unit.llvmCode);
    dump.add("6-" + level + ".s", unit.assembly);
    model.objects.push_back(std::move(unit.object));
  }
  return llvm::Error::success();
}

} // namespace lapidary
