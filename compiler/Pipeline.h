#ifndef LAPIDARY_COMPILER_PIPELINE_H
#define LAPIDARY_COMPILER_PIPELINE_H

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"

namespace lapidary {

struct PipelineOptions {
  bool wideRounding = false;
  bool optimize = true;
};

/// A named run of passes. `lapidary-opt` has each as `--lapidary-<name>`.
struct Stage {
  llvm::StringLiteral name;
  llvm::StringLiteral description;
  void (*build)(mlir::OpPassManager &, const PipelineOptions &);
};

/// The stages from the `onnx` dialect to a planned `exec` program, in order.
/// The first is the only one that judges nodes and shapes.
llvm::ArrayRef<Stage> getStages();

/// `exec-fold-constants`, with the back end of this machine.
std::unique_ptr<mlir::Pass> createFoldConstantsOnHost();

/// Every dialect that the compiler uses.
mlir::DialectRegistry getDialects();
void loadDialects(mlir::MLIRContext &context);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_PIPELINE_H
