#include "codegen/Objects.h"

#include "codegen/Lowering.h"

#include "llvm/CodeGen/Passes.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace lapidary {

/// Makes objects that the linkers of MSVC and of MinGW both take.
static void adaptToWindows(llvm::Module &module) {
  // Only a DLL's list of exports is visible, and "hidden" would become a
  // directive that MSVC does not know.
  for (llvm::GlobalValue &global : module.global_values()) {
    global.setVisibility(llvm::GlobalValue::DefaultVisibility);
    global.setDSOLocal(true);
  }
  for (llvm::Function &function : module) {
    function.setUWTableKind(llvm::UWTableKind::Default);
    function.addFnAttr("probe-stack", "lapidary_probe_stack");
  }
}

static std::unique_ptr<llvm::TargetMachine>
makeMachine(llvm::Module &module, const llvm::Triple &triple, StringRef cpu,
            StringRef features, llvm::CodeGenOptLevel effort) {
  std::string error;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, error);
  assert(target && "the back end has registered its target");
  if (triple.isOSWindows())
    adaptToWindows(module);
  std::unique_ptr<llvm::TargetMachine> machine(
      target->createTargetMachine(triple, cpu, features, llvm::TargetOptions(),
                                  llvm::Reloc::PIC_, std::nullopt, effort));
  // One instruction selector at every effort, and the one that knows every op.
  machine->setGlobalISel(false);
  module.setTargetTriple(triple);
  module.setDataLayout(machine->createDataLayout());
  return machine;
}

/// The schedules emit instructions in an order that fits the registers and
/// hides latencies. LLVM's scheduler would at times move all the loads of a
/// tile's loop to its top, and spill them.
static void generateInOrder(llvm::TargetMachine &machine, llvm::Module &module,
                            llvm::raw_pwrite_stream &os,
                            llvm::CodeGenFileType type) {
  generate(machine, module, os, type, {&llvm::MachineSchedulerID});
}

static Object generateObject(llvm::TargetMachine &machine,
                             llvm::Module &module) {
  SmallVector<char, 0> bytes;
  llvm::raw_svector_ostream os(bytes);
  generateInOrder(machine, module, os, llvm::CodeGenFileType::ObjectFile);
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(std::move(bytes),
                                                         false);
}

/// The schedules have already vectorized and unrolled, so all that is wanted is
/// to tidy up and to hoist. LLVM's full pipeline takes several times as long.
constexpr StringLiteral pipeline =
    "function(mem2reg,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),early-cse,simplifycfg)";

/// A choice that the data makes, as in a merge or a search, would be
/// mispredicted if LLVM made a branch of it.
static void keepSelects(llvm::Module &module) {
  llvm::MDNode *empty = llvm::MDNode::get(module.getContext(), {});
  for (llvm::Function &function : module)
    for (llvm::Instruction &instruction : llvm::instructions(function))
      if (isa<llvm::SelectInst>(instruction))
        instruction.setMetadata(llvm::LLVMContext::MD_unpredictable, empty);
}

llvm::Expected<Object> emitObject(llvm::Module &module,
                                  target::MachineAttr description,
                                  target::VariantAttr variant,
                                  llvm::raw_ostream *listing,
                                  llvm::raw_pwrite_stream *assembly) {
  auto machine = makeMachine(module, llvm::Triple(description.getTriple()),
                             variant.getCpu(),
                             llvm::join_items(',', description.getFeatures(),
                                              variant.getDotFeatures()),
                             llvm::CodeGenOptLevel::Default);
  for (llvm::Function &function : module) {
    function.setDoesNotThrow();
    function.addFnAttr("tune-cpu", description.getTuning());
    function.addFnAttr("prefer-vector-width",
                       std::to_string(variant.getVectorBits()));
    // Else LLVM may call functions that the library's list of imports lacks.
    function.addFnAttr("no-builtins");
  }
  if (llvm::Error error = runPasses(*machine, module, pipeline))
    return error;
  keepSelects(module);
  if (listing)
    *listing << module;
  if (assembly)
    generateInOrder(*machine, *llvm::CloneModule(module), *assembly,
                    llvm::CodeGenFileType::AssemblyFile);
  return generateObject(*machine, module);
}

Object emitBaselineObject(llvm::Module &module, const llvm::Triple &triple,
                          StringRef features) {
  return generateObject(*makeMachine(module, triple, "generic", features,
                                     llvm::CodeGenOptLevel::None),
                        module);
}

} // namespace lapidary
