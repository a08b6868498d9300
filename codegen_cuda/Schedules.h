// Chooses which thread of which block visits each of a kernel's points, and
// what they share. The choice is an `exec.schedule`; Loops.h turns that into
// code.

#ifndef LAPIDARY_CODEGEN_CUDA_SCHEDULES_H
#define LAPIDARY_CODEGEN_CUDA_SCHEDULES_H

#include "codegen_cuda/Forms.h"
#include "codegen_cuda/Gpu.h"
#include "dialects/exec/ScheduleOps.h"

namespace lapidary::cuda {

/// The size of a block, where nothing calls for another.
constexpr int64_t usualThreads = 256;

/// Builds the schedules of `kernel` for one variant. One that extends another
/// gets only those whose tiles go through shared memory.
void chooseSchedules(ImplicitLocOpBuilder &b, exec::KernelOp kernel,
                     const Gpu &gpu);

// Each of these builds the stages, and returns the threads of a block.

/// Scores, softmax and sum, a tile of keys at a time.
int64_t scheduleAttention(ImplicitLocOpBuilder &b, exec::KernelOp kernel,
                          const AttentionForm &form, const Gpu &gpu);

/// Matrix products and convolutions, as tiles in shared memory.
int64_t scheduleProduct(ImplicitLocOpBuilder &b, exec::KernelOp kernel,
                        const ProductForm &form, const Gpu &gpu);

/// Any other kernel with a reduction: a team of threads for each row or result.
int64_t scheduleTeams(ImplicitLocOpBuilder &b, exec::KernelOp kernel,
                      const Gpu &gpu);

} // namespace lapidary::cuda

#endif // LAPIDARY_CODEGEN_CUDA_SCHEDULES_H
