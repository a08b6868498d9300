#ifndef LAPIDARY_CODEGEN_CUDA_PTX_H
#define LAPIDARY_CODEGEN_CUDA_PTX_H

#include "dialects/target/Target.h"

#include "mlir/IR/Operation.h"
#include "llvm/IR/Module.h"

namespace lapidary::cuda {

/// The oldest architecture that a library runs on.
constexpr int baselineArchitecture = 75;

/// Whether `variant` has instructions that later GPUs lack, as sm_90a has.
inline bool isExact(target::VariantAttr variant) {
  return variant.getCpu().ends_with("a");
}

/// The first CUDA whose driver compiles the PTX of `variant`: 11080 for 11.8.
inline int64_t getOldestDriver(target::VariantAttr variant) {
  return isExact(variant) ? 12000 : 11080;
}

/// Lowers a `gpu.module` to the LLVM and NVVM dialects, in place, and
/// translates it.
llvm::Expected<std::unique_ptr<llvm::Module>>
translateDeviceCode(mlir::Operation *module, llvm::LLVMContext &context);

/// Optimizes `module` and compiles it for `variant`.
/// `listing` gets the optimized IR.
llvm::Expected<std::string> emitPtx(llvm::Module &module,
                                    target::VariantAttr variant,
                                    llvm::raw_ostream *listing = nullptr);

/// Returns the cubin that ptxas makes of `ptx`. With an empty `ptxas`, that is
/// the one that the compiler was built with, or else the first on the PATH.
llvm::Expected<std::string>
assemble(llvm::StringRef ptx, const llvm::Twine &gpu, llvm::StringRef ptxas);

/// Fails as `assemble` would if there is no ptxas, or it does not know the GPU.
llvm::Error checkAssembler(int architecture, target::VariantAttr baseline,
                           llvm::StringRef ptxas);

} // namespace lapidary::cuda

#endif // LAPIDARY_CODEGEN_CUDA_PTX_H
