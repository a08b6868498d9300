#include "codegen_x86/Backend.h"

#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"

namespace lapidary::x86 {

using target::VariantAttr;

constexpr char machineText[] = {
#embed "Machine.mlir"
    , 0};

constexpr StringLiteral amxName = "x86-64-v4-amx";

using Features = llvm::StringMap<bool>;

/// LLVM's list for a CPU leaves out some features that others imply.
static Features getFeatures(StringRef cpu) {
  SmallVector<StringRef> listed;
  llvm::X86::getFeaturesForCPU(cpu, listed);
  Features features;
  for (StringRef feature : listed) {
    features[feature] = true;
    llvm::X86::updateImpliedFeatures(feature, /*Enabled=*/true, features);
  }
  return features;
}

/// The highest level that needs only `features`, or null.
static VariantAttr findLevel(target::MachineAttr machine, Features features) {
  // Every x86-64 CPU has these, and so not every list names them.
  features["x87"] = features["cmov"] = true;
  for (VariantAttr variant : llvm::reverse(machine.getVariants()))
    if (!variant.getExtends() &&
        llvm::all_of(getFeatures(variant.getCpu()), [&](const auto &needed) {
          return features.lookup(needed.getKey());
        }))
      return variant;
  return {};
}

static VariantAttr findHostLevel(target::MachineAttr machine) {
  return findLevel(machine, llvm::sys::getHostCPUFeatures());
}

static bool hasRows(VariantAttr variant, const Features &features) {
  return llvm::all_of(variant.getDots(), [&](target::DotAttr dot) {
    return dot.getFeature().empty() || features.lookup(dot.getFeature());
  });
}

std::string Backend::getVariantName(int64_t level, int64_t extensions) const {
  constexpr std::array names = {"-plain", "-vnni", "-bf16", "-amx"};
  return getLevelName(level) + (level < 3 ? "" : names[extensions]);
}

/// The variant of `machine` that `getVariantName` calls `name`, or null.
static VariantAttr findNamed(target::MachineAttr machine, StringRef name) {
  for (auto [variant, known] :
       llvm::zip_equal(machine.getVariants(), Backend().listVariants(machine)))
    if (known.name == name)
      return variant;
  return {};
}

bool Backend::runsHere(const Variant &variant) const {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  target::MachineAttr machine = readMachine(context, machineText);
  VariantAttr host = findHostLevel(machine);
  return host && variant.level <= host.getLevel() &&
         hasRows(findNamed(machine, variant.name),
                 llvm::sys::getHostCPUFeatures());
}

/// Keeps the variants that `--cpu name` asks for.
static llvm::Error selectCpu(MachineChoice &choice, StringRef name) {
  if (VariantAttr last = findNamed(choice.whole, name)) {
    choice.variants.erase(llvm::find(choice.variants, last) + 1,
                          choice.variants.end());
    llvm::erase_if(choice.variants, [&](VariantAttr variant) {
      return variant.getLevel() != last.getLevel();
    });
    return llvm::Error::success();
  }
  // Its code has run only under emulation.
  llvm::erase(choice.variants, choice.whole.findVariant(amxName));
  if (name == "portable")
    return llvm::Error::success();
  VariantAttr level;
  // What a CPU that is named lacks is not worth compiling for.
  Features named;
  if (name == "native") {
    level = findHostLevel(choice.whole);
    choice.tuning = llvm::sys::getHostCPUName();
    named = llvm::sys::getHostCPUFeatures();
  } else if (llvm::X86::parseArchX86(name, /*Only64Bit=*/true) !=
             llvm::X86::CK_None) {
    level = findLevel(choice.whole, getFeatures(name));
    if (!name.starts_with("x86-64")) {
      choice.tuning = name;
      named = getFeatures(name);
    }
  } else {
    return llvm::createStringError(
        "unknown CPU '" + name +
        "'; give portable, native, x86-64-v2, "
        "x86-64-v3, x86-64-v4 or an LLVM CPU name such as skylake");
  }
  if (!level)
    return llvm::createStringError(
        "the CPU '" + name +
        "' is below x86-64-v2, the lowest level supported");
  llvm::erase_if(choice.variants, [&](VariantAttr variant) {
    return variant.getLevel() != level.getLevel() ||
           (!named.empty() && !hasRows(variant, named));
  });
  return llvm::Error::success();
}

/// Gives the variants above this machine's level its instructions. They keep
/// their vectors and the tiles of their plain row.
static void emulate(MachineChoice &choice) {
  VariantAttr host = findHostLevel(choice.whole);
  auto isAbove = [&](VariantAttr variant) {
    return variant.getLevel() > host.getLevel();
  };
  llvm::erase_if(choice.variants, [&](VariantAttr variant) {
    return isAbove(variant) && variant.getExtends();
  });
  for (VariantAttr &variant : choice.variants)
    if (isAbove(variant))
      variant = VariantAttr::get(
          host.getContext(), variant.getName(), host.getLevel(), host.getCpu(),
          /*extends=*/false, variant.getVectorBits(), variant.getRegisters(),
          host.getConvertsHalf(), /*shared_bytes=*/0, /*copies_async=*/false,
          /*cluster=*/1, /*overlaps=*/false,
          llvm::filter_to_vector(variant.getDots(),
                                 std::mem_fn(&target::DotAttr::isPlain)));
}

llvm::Expected<target::MachineAttr>
Backend::describe(MLIRContext &context, const TargetOptions &options) const {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  MachineChoice choice(readMachine(context, machineText));
  if (options.system != System::Linux && options.cpu == amxName)
    return llvm::createStringError("--cpu " + amxName +
                                   " is only for --os linux");
  if (options.system == System::Windows)
    choice.triple = "x86_64-w64-windows-gnu";
  if (llvm::Error error = selectCpu(choice, options.cpu))
    return error;
  if (options.emulateCpu)
    emulate(choice);
  return choice.get();
}

} // namespace lapidary::x86
