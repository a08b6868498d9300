// The CUDA back end's part of a session.

#ifndef LAPIDARY_RUNTIME_CUDA_STATE_H
#define LAPIDARY_RUNTIME_CUDA_STATE_H

#include "runtime/core/backend.h"
#include "runtime/cuda/gpu.h"
#include "runtime/cuda/graphs.h"
#include "runtime/cuda/products.h"
#include "runtime/cuda/queue.h"
#include "runtime/cuda/resident.h"
#include "runtime/cuda/timeline.h"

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
