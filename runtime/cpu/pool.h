// The threads that share the work of a kernel.

#ifndef LAPIDARY_RUNTIME_CPU_POOL_H
#define LAPIDARY_RUNTIME_CPU_POOL_H

#include "runtime/program.h"

#include <stdbool.h>

/// A session's claim on the pool.
typedef struct Crew Crew;

/// A kernel with its arguments.
typedef struct {
  lapidary_kernel kernel;
  void *const *buffers;
  const int64_t *sizes;
  bool oneStream;
} Job;

typedef struct {
  /// `threads` counts the caller. Returns NULL if memory has run out.
  Crew *(*createCrew)(int32_t threads);
  void (*destroyCrew)(Crew *crew);
  /// Runs every share of `job`, whose work `flops` and `bytes` estimate. The
  /// workers that help stay with the crew until `endRun`. Returns false if a
  /// share reported a failure.
  bool (*runJob)(Crew *crew, const Job *job, int64_t flops, int64_t bytes);
  void (*endRun)(Crew *crew);
} Pool;

/// Exported, so that the loader gives all the shared libraries of a release the
/// same one, and keeps the library that has it loaded for the others.
__attribute__((visibility("default"))) extern const Pool pool;

#endif // LAPIDARY_RUNTIME_CPU_POOL_H
