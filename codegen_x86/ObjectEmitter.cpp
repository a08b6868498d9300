#include "codegen_x86/ObjectEmitter.h"

#include "codegen/Lowering.h"

#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace lapidary::x86 {

static std::unique_ptr<llvm::TargetMachine>
makeMachine(llvm::Module &module, StringRef cpu, llvm::CodeGenOptLevel effort) {
  static const llvm::Triple triple("x86_64-unknown-linux-gnu");
  static const llvm::Target *target = [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple, error);
  }();
  std::unique_ptr<llvm::TargetMachine> machine(
      target->createTargetMachine(triple, cpu, "", llvm::TargetOptions(),
                                  llvm::Reloc::PIC_, std::nullopt, effort));
  module.setTargetTriple(triple);
  module.setDataLayout(machine->createDataLayout());
  return machine;
}

static Object generateObject(llvm::TargetMachine &machine,
                             llvm::Module &module) {
  SmallVector<char, 0> bytes;
  llvm::raw_svector_ostream os(bytes);
  generate(machine, module, os, llvm::CodeGenFileType::ObjectFile);
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(std::move(bytes),
                                                         false);
}

/// The schedules have already vectorized and unrolled, so all that is wanted is
/// to tidy up and to hoist. LLVM's full pipeline takes several times as long.
constexpr StringLiteral pipeline =
    "function(mem2reg,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),early-cse,simplifycfg)";

llvm::Expected<Object> emitObject(llvm::Module &module, const Cpu &cpu,
                                  llvm::raw_ostream *listing,
                                  llvm::raw_pwrite_stream *assembly) {
  auto machine = makeMachine(module, Cpu::getLevelName(cpu.encoding),
                             llvm::CodeGenOptLevel::Default);
  for (llvm::Function &function : module) {
    function.setDoesNotThrow();
    function.addFnAttr("tune-cpu", cpu.tuning);
    function.addFnAttr("prefer-vector-width",
                       std::to_string(cpu.getVectorBits()));
    // Else LLVM may call functions that the library's list of imports lacks.
    function.addFnAttr("no-builtins");
  }
  if (llvm::Error error = runPasses(*machine, module, pipeline))
    return error;
  if (listing)
    *listing << module;
  if (assembly)
    generate(*machine, *llvm::CloneModule(module), *assembly,
             llvm::CodeGenFileType::AssemblyFile);
  return generateObject(*machine, module);
}

llvm::Expected<Object> emitBaselineObject(llvm::Module &module) {
  return generateObject(
      *makeMachine(module, "x86-64", llvm::CodeGenOptLevel::None), module);
}

} // namespace lapidary::x86
