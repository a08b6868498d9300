// The threads that share the work of a kernel.

#ifndef LAPIDARY_RUNTIME_X86_POOL_H
#define LAPIDARY_RUNTIME_X86_POOL_H

#include "runtime/program.h"

#include <stdbool.h>

typedef struct Pool Pool;

/// A kernel with its arguments.
typedef struct {
  lapidary_kernel kernel;
  void *const *buffers;
  const int64_t *sizes;
} Job;

/// `threads` counts the caller. The others start with the first job that is
/// worth sharing. Returns NULL if memory has run out.
Pool *createPool(int32_t threads);
void destroyPool(Pool *pool);

/// Runs every share of `job`, whose work `flops` and `bytes` estimate. Returns
/// false if a share reported a failure.
bool runJob(Pool *pool, const Job *job, int64_t flops, int64_t bytes);

#endif // LAPIDARY_RUNTIME_X86_POOL_H
