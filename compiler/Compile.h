#ifndef LAPIDARY_COMPILER_COMPILE_H
#define LAPIDARY_COMPILER_COMPILE_H

#include "codegen/TargetOptions.h"
#include "compiler/CompiledModel.h"
#include "compiler/Pipeline.h"
#include "compiler/import/Importer.h"

#include "mlir/IR/MLIRContext.h"
#include "llvm/Support/Error.h"

#include <functional>

namespace lapidary {

struct CompileOptions {
  ImportOptions model;
  /// A C identifier: the prefix of the library's symbols.
  std::string name;
  /// Keeps the weights out of the library, in a file of their own.
  bool externalWeights = false;
  TargetOptions target;
  PipelineOptions pipeline;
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
