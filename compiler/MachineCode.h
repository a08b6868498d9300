// From a planned module to the code of a `CompiledModel`. A target generates
// the kernels, and then has the host program generated that launches them.

#ifndef LAPIDARY_COMPILER_MACHINECODE_H
#define LAPIDARY_COMPILER_MACHINECODE_H

#include "codegen/StageDump.h"
#include "codegen_x86/Cpu.h"
#include "compiler/Compile.h"
#include "compiler/Description.h"
#include "dialects/exec/ExecOps.h"

namespace lapidary {

/// What code is generated from, and for.
struct CodeJob {
  ModuleOp module;
  const WeightOffsets &weightOffsets;
  const CompileOptions &options;
  StageDump &dump;
  CompiledModel &model;

  void report(int64_t done, int64_t total) const {
    if (options.progress)
      options.progress("generate code", done, total);
  }
};

/// Gives the model its objects, steps and variants.
llvm::Error generateCpuCode(CodeJob job, ArrayRef<x86::Cpu> cpus);

/// Gives the model its object, steps and device code.
llvm::Error generateGpuCode(CodeJob job);

/// How many steps of a CUDA model cuBLASLt may compute.
int64_t countCublasSteps(ModuleOp module, const CudaOptions &options);

/// The text that names the nodes at `location`, for an error message.
std::string describeNodes(Location location);

/// Gives the model a step for each launch, whose kernel is numbered as it lies
/// in the module.
void describeSteps(CodeJob job);

/// Adds the host program to `host`, and compiles that as one of the model's
/// objects. `getParameters` gives what follows the buffers of a step.
llvm::Error generateHost(CodeJob job, ModuleOp host,
                         function_ref<Index(int64_t step)> getParameters = {});

} // namespace lapidary

#endif // LAPIDARY_COMPILER_MACHINECODE_H
