#include "codegen_arm/Backend.h"

#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/AArch64TargetParser.h"

namespace lapidary::arm {

using target::VariantAttr;

constexpr char machineText[] = {
#embed "Machine.mlir"
    , 0};

std::string Backend::getLevelName(int64_t level) const {
  constexpr std::array names = {"neon", "dotprod", "i8mm", "bf16"};
  return names[level - 1];
}

/// The best variant that the CPU which LLVM calls `name` can run, or null.
static VariantAttr findLevel(target::MachineAttr machine, StringRef name) {
  std::optional<llvm::AArch64::CpuInfo> cpu = llvm::AArch64::parseCpu(name);
  if (!cpu)
    return {};
  std::vector<StringRef> features;
  llvm::AArch64::getExtensionFeatures(cpu->getImpliedExtensions(), features);
  auto isPresent = [&](target::DotAttr dot) {
    return dot.getFeature().empty() ||
           llvm::is_contained(features, "+" + dot.getFeature().str());
  };
  return *llvm::find_if(llvm::reverse(machine.getVariants()),
                        [&](VariantAttr variant) {
                          return llvm::all_of(variant.getDots(), isPresent);
                        });
}

llvm::Expected<target::MachineAttr>
Backend::describe(MLIRContext &context, const TargetOptions &options) const {
  if (options.system != System::Linux)
    return llvm::createStringError("--target aarch64 is only for --os linux");
  if (options.cpu == "native" || options.emulateCpu)
    return llvm::createStringError(
        Twine(options.emulateCpu ? "--emulate-cpu" : "--cpu native") +
        " means this machine's instructions, but it is no AArch64");
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  MachineChoice choice(readMachine(context, machineText));
  if (options.cpu == "portable")
    return choice.get();

  VariantAttr level = choice.whole.findVariant(options.cpu);
  if (!level) {
    level = findLevel(choice.whole, options.cpu);
    choice.tuning = options.cpu;
  }
  if (!level)
    return llvm::createStringError(
        "unknown CPU '" + options.cpu +
        "'; for --target aarch64, give portable, neon, dotprod, i8mm, bf16 or "
        "an LLVM CPU name such as neoverse-n1");
  choice.variants = {level};
  return choice.get();
}

} // namespace lapidary::arm
