#ifndef LAPIDARY_COMPILER_COMPILE_H
#define LAPIDARY_COMPILER_COMPILE_H

#include "compiler/CompiledModel.h"
#include "compiler/import/Importer.h"

#include "mlir/IR/MLIRContext.h"
#include "llvm/Support/Error.h"

#include <functional>

namespace lapidary {

enum class CublasUse : uint8_t { Off, Auto, Required };

struct CudaOptions {
  /// The architectures to add cubins for: 90 for sm_90. They rise, from 75 on.
  std::vector<int> gpus;
  /// The assembler of the cubins; empty to look for one.
  std::string ptxas;
  CublasUse cublas = CublasUse::Auto;
  /// Lets float32 products round their factors to TF32, for the tensor cores.
  bool tf32 = false;
};

struct CompileOptions {
  ImportOptions model;
  /// A C identifier: the prefix of the library's symbols.
  std::string name;
  System system = System::Linux;
  /// Keeps the weights out of the library, in a file of their own.
  bool externalWeights = false;
  /// Without this, the target is x86-64.
  std::optional<CudaOptions> cuda;
  /// "portable", "native", an x86-64 level or an LLVM CPU name.
  std::string cpu = "portable";
  /// Lays the kernels out for `cpu`, but encodes them in this machine's
  /// instructions, so that a level that it lacks can be tested on it.
  bool emulateCpu = false;
  /// Keeps 16-bit intermediates in float32.
  bool wideRounding = false;
  bool winograd = true;
  /// False gives the plain lowering: no fusion, layout choice or packing.
  bool optimize = true;
  /// Allocates each temporary buffer by itself, where a checker can watch it.
  bool separateBuffers = false;
  /// If set, it may change the model as it was imported.
  std::function<void(mlir::ModuleOp)> edit;
  /// If set, it is shown the model as it was legalized.
  std::function<void(mlir::ModuleOp)> inspect;
  /// Where to write the IR after each stage, and the assembly; empty for none.
  std::string dumpDirectory;
  /// Told of each stage as it starts, and of how far the stage has come. It may
  /// be called from any thread, but from one at a time.
  std::function<void(llvm::StringRef stage, int64_t done, int64_t total)>
      progress;
};

/// Runs the pipeline as far as it can reject a model, and generates no code.
/// Rejections go to the diagnostic handlers of `context`, and give a
/// `RejectedError`; any other error is about a file or an option.
llvm::Expected<Signature> checkModel(mlir::MLIRContext &context,
                                     const CompileOptions &options);

/// Runs the whole pipeline. Errors are as for `checkModel`. The result does not
/// refer to `context`.
llvm::Expected<CompiledModel> compileModel(mlir::MLIRContext &context,
                                           const CompileOptions &options);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_COMPILE_H
