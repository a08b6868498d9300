#include "codegen_x86/ObjectEmitter.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace lapidary::x86 {

using namespace mlir;

llvm::Expected<std::unique_ptr<llvm::Module>>
translateToLLVM(ModuleOp module, llvm::LLVMContext &llvmContext) {
  MLIRContext &context = *module.getContext();
  LLVMTypeConverter types(&context);
  RewritePatternSet patterns(&context);
  populateSCFToControlFlowConversionPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  populateMathToLLVMConversionPatterns(types, patterns);
  ub::populateUBToLLVMConversionPatterns(types, patterns);
  vector::populateVectorBroadcastLoweringPatterns(patterns);
  populateVectorToLLVMConversionPatterns(types, patterns);
  LLVMConversionTarget target(context);
  target.addLegalOp<ModuleOp>();

  std::unique_ptr<llvm::Module> result;
  if (succeeded(verify(module)) &&
      succeeded(applyFullConversion(module, target, std::move(patterns))))
    result = translateModuleToLLVMIR(module, llvmContext, "lapidary");
  if (!result)
    return llvm::createStringError(
        "internal error: the generated code is malformed");
  return result;
}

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

static void generate(llvm::TargetMachine &machine, llvm::Module &module,
                     llvm::raw_pwrite_stream &os, llvm::CodeGenFileType type) {
  llvm::legacy::PassManager passes;
  machine.addPassesToEmitFile(passes, os, nullptr, type);
  passes.run(module);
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
static llvm::Error optimize(llvm::TargetMachine &machine,
                            llvm::Module &module) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  if (llvm::Error error = builder.parsePassPipeline(
          passes, "function(mem2reg,early-cse,instcombine<no-verify-fixpoint>,"
                  "simplifycfg,"
                  "loop-mssa(loop-rotate,licm),early-cse,simplifycfg)"))
    return error;
  passes.run(module, modules);
  return llvm::Error::success();
}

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
  if (llvm::Error error = optimize(*machine, module))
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
