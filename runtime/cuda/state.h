// The CUDA back end's part of a session.

#ifndef LAPIDARY_RUNTIME_CUDA_STATE_H
#define LAPIDARY_RUNTIME_CUDA_STATE_H

#include "runtime/core/backend.h"
#include "runtime/cuda/gpu.h"
#include "runtime/cuda/graphs.h"
#include "runtime/cuda/products.h"
#include "runtime/cuda/resident.h"
#include "runtime/cuda/timeline.h"

/// The launches that queue.h holds back.
typedef struct {
  /// For each launch, its step and then its arguments. Nothing else decides
  /// what the launches do. There is room for every step once; a loop that
  /// fills it has it flushed.
  void **words;
  int64_t length, capacity;
  int64_t launchCount;
  /// Room for the pointers to one kernel's parameters.
  void **parameters;
  /// If the session is profiled, one for each step and one more.
  Event *events;
} Queue;

struct Backend {
  Gpu gpu;
  Timeline timeline;
  Resident *resident;
  /// The device memory that the session uses, with the weights; and the most
  /// that it may use, or 0.
  int64_t memoryInUse, memoryLimit;
  /// Each input's elements, as the host program reads them.
  const void **inputs;
  /// For each input, a place that suits the kernels, if the caller's does not.
  Buffer *staged;
  /// The operands of a call on the host.
  Buffer hostOperands;
  Queue queue;
  /// NULL if the session replays no graphs.
  GraphCache *graphs;
  /// NULL if the session does not use cuBLASLt.
  Products *products;
  Buffer workspace;
  char description[256];
};

#endif // LAPIDARY_RUNTIME_CUDA_STATE_H
