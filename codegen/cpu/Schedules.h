// Chooses in which loops, blocks and register tiles a kernel's points are
// visited, from the kernel's extents and strides and the machine's description.
// The choice is an `exec.schedule`; Loops.h turns that into code.

#ifndef LAPIDARY_CODEGEN_CPU_SCHEDULES_H
#define LAPIDARY_CODEGEN_CPU_SCHEDULES_H

#include "codegen/cpu/CpuBackend.h"
#include "codegen/cpu/ProductForm.h"
#include "dialects/exec/ScheduleOps.h"

namespace lapidary::cpu {

/// How many independent chains of vector ops keep a core busy.
constexpr int64_t chains = 4;

/// Packing a product's columns takes as long as a few rows do.
constexpr int64_t fewestPackedRows = 12;

/// How many pairs of each row of a tile are widened at a time.
constexpr int64_t widenedSteps = 64;
/// The floats that a row then takes, with a vector to spare at each end.
constexpr int64_t countWidenedFloats(int64_t lanes) {
  return 2 * (widenedSteps + lanes);
}

/// The most panels of weights that one row reads at once.
constexpr int64_t mostStreams = 4;

/// Builds the schedules of `kernel` for one variant.
SmallVector<exec::ScheduleOp, 1>
chooseSchedules(ImplicitLocOpBuilder &b, exec::KernelOp kernel, const Cpu &cpu);

/// Builds the stages of a product that has `rows`, or is told so. One row reads
/// no more than `streams` panels at once.
void scheduleProduct(ImplicitLocOpBuilder &b, const ProductForm &form,
                     const Expr &rows, int64_t streams, const Cpu &cpu);

/// Decides how the register tiles of `stage` finish their kernel's formula.
void scheduleEpilogue(exec::StageOp stage, exec::KernelOp kernel);

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_SCHEDULES_H
