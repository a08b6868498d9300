// A model's kernels and weights on one GPU, shared by all its sessions there.

#ifndef LAPIDARY_RUNTIME_CUDA_RESIDENT_H
#define LAPIDARY_RUNTIME_CUDA_RESIDENT_H

#include "runtime/cuda/gpu.h"
#include "runtime/descriptor.h"

typedef struct Resident {
  struct Resident *next;
  int64_t sessionCount;
  const lapidary_model *model;
  int32_t ordinal;
  /// Both are NULL if the model has no kernels.
  const lapidary_cuda_image *image;
  Module module;
  char *weights;
  Function functions[];
} Resident;

/// Loads the model unless a session already has, with copies on `stream`. Both
/// functions need the GPU's context to be current.
int32_t retainResident(const lapidary_model *model, const Gpu *gpu,
                       Stream stream, Resident **result, Error *error);
void releaseResident(Resident *resident);

#endif // LAPIDARY_RUNTIME_CUDA_RESIDENT_H
