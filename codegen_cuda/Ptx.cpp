#include "codegen_cuda/Ptx.h"

#include "codegen/Lowering.h"

#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

namespace lapidary::cuda {

/// The schedules have already vectorized and tiled, and ptxas unrolls. What is
/// left is to take vectors apart, to tidy up, and to hoist addresses. No vector
/// arithmetic may remain: NVPTX in LLVM 21 drops the conversion from a store of
/// two floats as halves.
constexpr StringLiteral pipeline =
    "function(sroa,scalarizer,early-cse,instcombine<no-verify-fixpoint>,"
    "simplifycfg,reassociate,loop-mssa(loop-rotate,licm),early-cse<memssa>,"
    "instcombine<no-verify-fixpoint>,simplifycfg,scalarizer)";

llvm::Expected<std::unique_ptr<llvm::Module>>
translateDeviceCode(Operation *module, llvm::LLVMContext &context) {
  return translateToLLVM(
      module, context,
      [](LLVMTypeConverter &types, RewritePatternSet &patterns,
         ConversionTarget &target) {
        // These would also send `math.sqrt` to libdevice, which is not
        // linked. At this benefit, LLVM's intrinsics go first.
        populateGpuToNVVMConversionPatterns(types, patterns, /*benefit=*/0);
        target.addLegalDialect<NVVM::NVVMDialect>();
      });
}

/// NVPTX in LLVM 21 takes two bytes from vectors as unsigned when it compares
/// them in 16 bits. In 32 it does not.
static void widenSignedComparisons(llvm::Function &function) {
  for (llvm::Instruction &instruction :
       llvm::make_early_inc_range(llvm::instructions(function))) {
    auto *comparison = dyn_cast<llvm::ICmpInst>(&instruction);
    auto *order = dyn_cast<llvm::CmpIntrinsic>(&instruction);
    if (!(comparison && comparison->isSigned()) &&
        !(order && order->isSigned()))
      continue;
    llvm::Type *type = instruction.getOperand(0)->getType();
    if (!type->isIntegerTy(8) && !type->isIntegerTy(16))
      continue;
    llvm::IRBuilder<> b(&instruction);
    llvm::Value *lhs = b.CreateSExt(instruction.getOperand(0), b.getInt32Ty()),
                *rhs = b.CreateSExt(instruction.getOperand(1), b.getInt32Ty());
    instruction.replaceAllUsesWith(
        comparison ? b.CreateICmp(comparison->getPredicate(), lhs, rhs)
                   : b.CreateIntrinsic(order->getType(), llvm::Intrinsic::scmp,
                                       {lhs, rhs}));
    instruction.eraseFromParent();
  }
}

llvm::Expected<std::string> emitPtx(llvm::Module &module,
                                    target::VariantAttr variant,
                                    llvm::raw_ostream *listing) {
  static const llvm::Triple triple("nvptx64-nvidia-cuda");
  static const llvm::Target *target = [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple, error);
  }();
  // With the default options, only what is marked `contract` becomes an FMA,
  // and every other sum and product is `.rn`, which ptxas may not fuse either.
  std::unique_ptr<llvm::TargetMachine> machine(target->createTargetMachine(
      triple, variant.getCpu(), isExact(variant) ? "+ptx80" : "+ptx78",
      llvm::TargetOptions(), std::nullopt));
  module.setTargetTriple(triple);
  module.setDataLayout(machine->createDataLayout());
  // A whole warp must run these together, which LLVM 21 does not declare.
  for (llvm::Function &function : module)
    if (function.getName().starts_with("llvm.nvvm.mma.") ||
        function.getName().starts_with("llvm.nvvm.ldmatrix."))
      function.setConvergent();
  if (llvm::Error error = runPasses(*machine, module, pipeline))
    return error;
  llvm::for_each(module, widenSignedComparisons);
  // Such a load promises that nothing writes its memory while the kernel runs,
  // but the kernel before may.
  if (variant.getOverlaps())
    for (llvm::Function &function : module)
      for (llvm::Instruction &instruction : llvm::instructions(function))
        instruction.setMetadata(llvm::LLVMContext::MD_invariant_load, nullptr);
  if (listing)
    *listing << module;
  llvm::SmallString<0> ptx;
  llvm::raw_svector_ostream os(ptx);
  generate(*machine, module, os, llvm::CodeGenFileType::AssemblyFile);
  return std::string(ptx);
}

} // namespace lapidary::cuda
