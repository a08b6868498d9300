#include "codegen/cpu/CpuBackend.h"

#include "codegen/Lowering.h"
#include "codegen/Objects.h"
#include "codegen/cpu/Loops.h"
#include "codegen/cpu/Schedules.h"
#include "codegen/cpu/Sharing.h"
#include "codegen/host/HostProgram.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Precision.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Parallel.h"

#include <mutex>

namespace lapidary::cpu {
namespace {

struct ScheduledKernel {
  exec::KernelOp kernel;
  SmallVector<exec::ScheduleOp, 1> schedules;
};

/// Some kernels of one variant, which become one object. The units are the same
/// on every machine, and compile side by side.
struct Unit {
  Cpu cpu;
  std::string prefix;
  SmallVector<ScheduledKernel, 0> kernels;
  Object object;
  std::string vectorCode, llvmCode;
  llvm::SmallString<0> assembly;
};

} // namespace

constexpr size_t kernelsPerUnit = 8;

Scalar callIntrinsic(const Twine &name, Type result,
                     ArrayRef<Scalar> operands) {
  ImplicitLocOpBuilder &b = operands.front().getBuilder();
  return {b, LLVM::CallIntrinsicOp::create(b, result, b.getStringAttr(name),
                                           SmallVector<Value>(operands))
                 .getResult(0)};
}

Scalar reinterpret(Scalar vector, Type lane) {
  auto from = cast<VectorType>(vector.getValue().getType());
  auto to = VectorType::get(from.getNumElements() * vector.getWidth() /
                                lane.getIntOrFloatBitWidth(),
                            lane);
  ImplicitLocOpBuilder &b = vector.getBuilder();
  return {b, LLVM::BitcastOp::create(b, to, vector.getValue())};
}

bool Cpu::roundsBrainFloats(exec::KernelOp kernel) const {
  auto isApproximate = [](nn::ReduceOp reduce) {
    return reduce->hasAttr(nn::approximateAttrName);
  };
  auto isBrainRow = [](target::DotAttr row) {
    return !row.isPlain() && row.getLhs().isBF16();
  };
  auto isBrainRound = [](nn::RoundOp round) {
    return round.getStorage().isBF16();
  };
  // The instruction comes with those that multiply.
  return !kernel.isRoutine() && llvm::any_of(variant.getDots(), isBrainRow) &&
         llvm::any_of(nn::collect<nn::ReduceOp>(kernel), isApproximate) &&
         (nn::getElementType(kernel.getStore().getBuffer()).isBF16() ||
          llvm::any_of(nn::collect<nn::RoundOp>(kernel), isBrainRound));
}

/// Whether a stage uses a row that `base` lacks.
static bool goesBeyond(ArrayRef<exec::ScheduleOp> schedules,
                       target::VariantAttr base) {
  return llvm::any_of(schedules, [&](exec::ScheduleOp schedule) {
    return llvm::any_of(schedule.getStages(), [&](exec::StageOp stage) {
      return stage.getDot() && !base.findDot(*stage.getDot());
    });
  });
}

static void scheduleKernel(const CpuBackend &backend, exec::KernelOp kernel) {
  target::MachineAttr machine = target::getMachine(kernel);
  ImplicitLocOpBuilder b(kernel.getLoc(), kernel.getContext());
  b.setInsertionPointAfter(kernel);
  target::VariantAttr previous;
  for (target::VariantAttr variant : machine.getVariants()) {
    target::VariantAttr base = std::exchange(previous, variant);
    bool extends = base && variant.getExtends();
    if (extends && !nn::findDot(kernel) &&
        !nn::findReduction(kernel, nn::Combiner::Attend))
      continue;
    Cpu cpu{backend, machine, variant};
    auto schedules = chooseSchedules(b, kernel, cpu);
    if (extends && !goesBeyond(schedules, base) &&
        cpu.roundsBrainFloats(kernel) ==
            Cpu{backend, machine, base}.roundsBrainFloats(kernel))
      for (exec::ScheduleOp schedule : schedules)
        schedule.erase();
  }
}

LogicalResult CpuBackend::schedule(ModuleOp module) const {
  auto scheduleOne = [&](exec::KernelOp kernel) {
    scheduleKernel(*this, kernel);
  };
  shareKernels(module, scheduleOne);
  for (auto kernel : llvm::to_vector(module.getOps<exec::KernelOp>()))
    if (!isShared(kernel))
      scheduleOne(kernel);
  return success();
}

Requirements CpuBackend::getRequirements(ModuleOp module) const {
  return {listVariants(target::getMachine(module)).front().levelName};
}

std::vector<Variant>
CpuBackend::listVariants(target::MachineAttr machine) const {
  std::vector<Variant> variants;
  for (target::VariantAttr variant : machine.getVariants()) {
    auto level = static_cast<int>(variant.getLevel());
    bool isExtension = variant.getExtends() && !variants.empty() &&
                       variants.back().level == level;
    int64_t extensions = isExtension ? variants.back().extensions + 1 : 0;
    variants.push_back({level, getLevelName(level), extensions,
                        getVariantName(level, extensions)});
  }
  return variants;
}

static SmallVector<ScheduledKernel, 0>
findScheduled(ModuleOp module, target::VariantAttr variant) {
  auto schedules = exec::getSchedules(module, variant.getName());
  SmallVector<ScheduledKernel, 0> found;
  for (auto kernel : module.getOps<exec::KernelOp>())
    if (auto own = schedules.find(kernel.getSymName()); own != schedules.end())
      found.push_back({kernel, std::move(own->second)});
  return found;
}

/// Null if a schedule does not suit its kernel.
static OwningOpRef<ModuleOp> emitKernels(ArrayRef<ScheduledKernel> kernels,
                                         const Cpu &cpu, StringRef prefix) {
  OwningOpRef<ModuleOp> code =
      ModuleOp::create(UnknownLoc::get(cpu.machine.getContext()));
  for (auto [kernel, schedules] : kernels)
    if (failed(emitKernel(kernel, schedules, cpu,
                          (prefix + kernel.getSymName()).str(), *code)))
      return nullptr;
  return code;
}

OwningOpRef<Operation *> CpuBackend::emit(ModuleOp module,
                                          target::VariantAttr variant) const {
  return emitKernels(findScheduled(module, variant),
                     {*this, target::getMachine(module), variant}, "")
      .release()
      .getOperation();
}

/// `turn` is held for all work on MLIR, whose context is not for threads.
static llvm::Error generateUnit(Unit &unit, bool dumps, std::mutex &turn) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> code;
  {
    std::scoped_lock lock(turn);
    auto module = emitKernels(unit.kernels, unit.cpu, unit.prefix);
    assert(module && "a schedule that was chosen suits its kernel");
    if (dumps)
      llvm::raw_string_ostream(unit.vectorCode) << *module << '\n';
    if (llvm::Error error = translateToLLVM(*module, context).moveInto(code))
      return error;
  }
  llvm::raw_string_ostream listing(unit.llvmCode);
  llvm::raw_svector_ostream assembly(unit.assembly);
  return emitObject(*code, unit.cpu.machine, unit.cpu.variant,
                    dumps ? &listing : nullptr, dumps ? &assembly : nullptr)
      .moveInto(unit.object);
}

/// Gives `code` the variants that have kernels of their own, and the host their
/// tables.
static std::vector<Unit> divideIntoUnits(const CpuBackend &backend,
                                         const CodeJob &job,
                                         MachineCode &code) {
  target::MachineAttr machine = target::getMachine(job.module);
  std::vector<Unit> units;
  // A variant that extends another overwrites some of its entries.
  llvm::MapVector<exec::KernelOp, std::string> table;
  for (auto [variant, known] :
       llvm::zip_equal(machine.getVariants(), backend.listVariants(machine))) {
    auto own = findScheduled(job.module, variant);
    if (own.empty() && variant.getExtends() && !code.variants.empty())
      continue;
    std::string prefix =
        (job.name + "_lapidary_" + variant.getName() + "_").str();
    llvm::replace(prefix, '-', '_');
    for (ScheduledKernel &entry : own)
      table[entry.kernel] = prefix + entry.kernel.getSymName().str();
    known.tableSymbol = prefix + "kernels";
    host::emitKernelTable(known.tableSymbol,
                          llvm::to_vector(llvm::make_second_range(table)),
                          job.host);
    code.variants.push_back(known);
    for (size_t first = 0; first < own.size(); first += kernelsPerUnit)
      units.push_back(
          {{backend, machine, variant},
           prefix,
           llvm::to_vector<0>(
               ArrayRef(own).drop_front(first).take_front(kernelsPerUnit))});
  }
  return units;
}

llvm::Expected<KernelCode> CpuBackend::generate(const CodeJob &job) const {
  MachineCode code;
  std::vector<Unit> units = divideIntoUnits(*this, job, code);
  std::mutex turn;
  int64_t done = 0;
  job.report(done, std::ssize(units));
  if (llvm::Error error = llvm::parallelForEachError(units, [&](Unit &unit) {
        llvm::Error result = generateUnit(unit, job.dump.isEnabled(), turn);
        std::scoped_lock lock(turn);
        job.report(++done, std::ssize(units));
        return result;
      }))
    return error;

  for (Unit &unit : units) {
    StringRef variant = unit.cpu.variant.getName();
    job.dump.add("4-" + variant + ".mlir", unit.vectorCode);
    job.dump.add("5-" + variant + ".ll", unit.llvmCode);
    job.dump.add("6-" + variant + ".s", unit.assembly);
    code.objects.push_back(std::move(unit.object));
  }
  return KernelCode{std::move(code)};
}

} // namespace lapidary::cpu
