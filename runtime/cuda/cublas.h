// cuBLASLt, which is loaded at run time, and only for a model that has a matrix
// product. The tests hold these declarations against cublasLt.h.

#ifndef LAPIDARY_RUNTIME_CUDA_CUBLAS_H
#define LAPIDARY_RUNTIME_CUDA_CUBLAS_H

#include "runtime/cuda/driver.h"

typedef unsigned LtStatus;
typedef struct cublasLtContext *LtHandle;
typedef struct LtOperation *LtOperation;
typedef struct LtLayout *LtLayout;
typedef struct LtPreference *LtPreference;

typedef struct {
  uint64_t data[8];
} LtAlgorithm;

typedef struct {
  LtAlgorithm algorithm;
  size_t workspaceBytes;
  LtStatus state;
  float waves;
  int reserved[4];
} LtHeuristic;

enum {
#define CONSTANT(name, original, value) name = (value),
#include "runtime/cuda/cublas_constants.def"
};

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define CALL(name, result, parameters) result(*name) parameters;
#include "runtime/cuda/cublas_calls.def"
} Cublas;

/// Constant once `loadCublas` has succeeded.
extern Cublas cublas;

/// Loads the newest cuBLASLt that the driver supports, unless that has been
/// done. If it fails, the message has only the cause.
int32_t loadCublas(Error *error);

#endif // LAPIDARY_RUNTIME_CUDA_CUBLAS_H
