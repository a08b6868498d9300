// Kernels whose rows are no good for vectors: those that read across them, and
// those whose rows are too short. Their tiles span a second loop.

#ifndef LAPIDARY_CODEGEN_CPU_TRANSPOSES_H
#define LAPIDARY_CODEGEN_CPU_TRANSPOSES_H

#include "codegen/cpu/Emitter.h"

namespace lapidary::cpu {

/// The loop that the tiles of `kernel` would span beside its last, if it gains
/// from that.
std::optional<unsigned> findCrossLoop(exec::KernelOp kernel, int64_t lanes);

/// What must not be negative for `kernel` to have a whole tile.
Index getTileGuards(exec::KernelOp kernel, unsigned cross, int64_t lanes);

void scheduleTranspose(ImplicitLocOpBuilder &b, exec::KernelOp kernel,
                       unsigned cross, int64_t lanes);

/// Returns false, and emits nothing, if `stage` does not suit the kernel.
bool emitTranspose(Emitter &e, exec::StageOp stage);

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_TRANSPOSES_H
