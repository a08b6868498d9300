#ifndef LAPIDARY_COMPILER_MACHINECODE_H
#define LAPIDARY_COMPILER_MACHINECODE_H

#include "codegen_x86/Cpu.h"
#include "compiler/Compile.h"
#include "compiler/StageDump.h"
#include "dialects/exec/ExecOps.h"

namespace lapidary {

/// Gives `model` its objects, steps and variants, from the planned `module`.
llvm::Error
generateMachineCode(ModuleOp module, ArrayRef<x86::Cpu> cpus,
                    function_ref<int64_t(ElementsAttr)> getWeightOffset,
                    const CompileOptions &options, StageDump &dump,
                    CompiledModel &model);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_MACHINECODE_H
