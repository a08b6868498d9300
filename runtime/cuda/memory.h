// The memory that a session gets from the driver. Its GPU's context must be
// current.

#ifndef LAPIDARY_RUNTIME_CUDA_MEMORY_H
#define LAPIDARY_RUNTIME_CUDA_MEMORY_H

#include "runtime/core/buffer.h"

/// Keeps within the session's `memory_limit`.
extern const Allocator deviceAllocator;

/// Page-locked host memory, to which the device copies while the host goes on.
extern const Allocator pinnedAllocator;

/// Frees all that a run allocates, except what holds an input.
void releaseRunMemory(lapidary_session *session);

#endif // LAPIDARY_RUNTIME_CUDA_MEMORY_H
