#ifndef LAPIDARY_CODEGEN_CUDA_PTX_H
#define LAPIDARY_CODEGEN_CUDA_PTX_H

#include "mlir/IR/Operation.h"
#include "llvm/IR/Module.h"

namespace lapidary::cuda {

/// The oldest architecture that a library runs on.
constexpr int baselineArchitecture = 75;

/// Lowers a `gpu.module` to the LLVM and NVVM dialects, in place, and
/// translates it.
llvm::Expected<std::unique_ptr<llvm::Module>>
translateDeviceCode(mlir::Operation *module, llvm::LLVMContext &context);

/// Links `module` with libdevice, optimizes it and compiles it for the
/// `architecture`.
/// `listing` gets the optimized IR.
llvm::Expected<std::string> emitPtx(llvm::Module &module, int architecture,
                                    llvm::raw_ostream *listing = nullptr);

/// Returns the cubin that ptxas makes of `ptx`. With an empty `ptxas`, that is
/// the one that the compiler was built with, or else the first on the PATH.
llvm::Expected<std::string> assemble(llvm::StringRef ptx, int architecture,
                                     llvm::StringRef ptxas);

/// Fails as `assemble` would if there is no ptxas, or it does not know the GPU.
llvm::Error checkAssembler(int architecture, llvm::StringRef ptxas);

} // namespace lapidary::cuda

#endif // LAPIDARY_CODEGEN_CUDA_PTX_H
