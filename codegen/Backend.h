#ifndef LAPIDARY_CODEGEN_BACKEND_H
#define LAPIDARY_CODEGEN_BACKEND_H

#include "codegen/MachineCode.h"
#include "codegen/StageDump.h"
#include "codegen/TargetOptions.h"
#include "dialects/exec/ExecOps.h"
#include "dialects/target/Target.h"

#include "llvm/TargetParser/Triple.h"

namespace lapidary {

/// What code is generated from.
struct CodeJob {
  /// With its schedules.
  ModuleOp module;
  /// The prefix of each symbol.
  StringRef name;
  const TargetOptions &options;
  StageDump &dump;
  /// May be called from any thread, but from one at a time.
  function_ref<void(int64_t done, int64_t total)> report;
  /// Where a back end may add what goes beside the host program.
  ModuleOp host;
};

struct KernelCode {
  MachineCode machineCode;
  /// For each kernel, the numbers that follow the buffers in the arguments of
  /// a launch. It is empty if none has any.
  SmallVector<Index, 0> parameters;
};

/// All that the compiler asks of a target. The methods are in the order of a
/// compilation.
class Backend {
public:
  virtual ~Backend() = default;

  /// The value of `--target`.
  virtual StringRef getName() const = 0;
  /// Of the processor that runs the host program.
  virtual llvm::Triple::ArchType getArchitecture() const = 0;
  /// Adds the dialects that its code has, beside those of `addCodeDialects`.
  virtual void addDialects(DialectRegistry &registry) const {}

  /// The machine that `options` ask for, or what is wrong with them. From here
  /// on, LLVM can generate code for it.
  virtual llvm::Expected<target::MachineAttr>
  describe(MLIRContext &context, const TargetOptions &options) const = 0;
  /// Adds the schedules for each variant, or rejects the nodes that have none.
  virtual LogicalResult schedule(ModuleOp module) const = 0;
  virtual Requirements getRequirements(ModuleOp module) const = 0;
  /// The code of the kernels that have a schedule for `variant`, as MLIR.
  virtual OwningOpRef<Operation *> emit(ModuleOp module,
                                        target::VariantAttr variant) const = 0;
  /// The same for all variants, as machine code.
  virtual llvm::Expected<KernelCode> generate(const CodeJob &job) const = 0;
};

/// Parses a back end's `Machine.mlir`, which describes all that it can target.
target::MachineAttr readMachine(MLIRContext &context, StringRef text);

/// What a user's options make of such a description.
struct MachineChoice {
  explicit MachineChoice(target::MachineAttr whole)
      : whole(whole), triple(whole.getTriple()), tuning(whole.getTuning()),
        library(whole.getLibrary()), variants(whole.getVariants()) {}

  target::MachineAttr get() const;

  target::MachineAttr whole;
  StringRef triple, tuning, library;
  SmallVector<target::VariantAttr> variants;
};

} // namespace lapidary

#endif // LAPIDARY_CODEGEN_BACKEND_H
