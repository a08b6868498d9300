#ifndef LAPIDARY_COMPILER_PIPELINE_H
#define LAPIDARY_COMPILER_PIPELINE_H

#include "passes/precision/ApplyPrecision.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"

namespace lapidary {

class Backend;

/// What a user may switch. All else follows from the module's machine.
struct PipelineOptions {
  /// Keeps 16-bit intermediates in float32.
  bool wideRounding = false;
  /// False gives the plain lowering: no fusion, layout choice or packing.
  bool optimize = true;
  bool winograd = true;
  /// Allocates each temporary buffer by itself, where a checker can watch it.
  bool separateBuffers = false;
  PrecisionOptions precision;
};

/// A named run of passes. `lapidary-opt` has each as `--lapidary-<name>`.
struct Stage {
  llvm::StringLiteral name;
  llvm::StringLiteral description;
  /// The file of `--dump-dir` that has its result.
  llvm::StringLiteral dump;
  void (*build)(mlir::OpPassManager &, const PipelineOptions &);
};

/// The stages from the `onnx` dialect to a scheduled `exec` program, in order.
/// The first is the only one that judges nodes and shapes, and the only one
/// that needs no machine.
llvm::ArrayRef<Stage> getStages();

/// The dialects that the compiler uses, with those of `backends`. A GPU's take
/// long to load.
mlir::DialectRegistry getDialects(llvm::ArrayRef<const Backend *> backends);
void loadDialects(mlir::MLIRContext &context,
                  llvm::ArrayRef<const Backend *> backends = {});

} // namespace lapidary

#endif // LAPIDARY_COMPILER_PIPELINE_H
