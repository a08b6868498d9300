// NVIDIA's libraries, which are loaded when a session first needs them.

#ifndef LAPIDARY_RUNTIME_CUDA_IMPORTS_H
#define LAPIDARY_RUNTIME_CUDA_IMPORTS_H

#include "runtime/os/lock.h"

#include <stddef.h>

#ifdef _WIN32
#define DRIVER_LIBRARY "nvcuda.dll"
#define CUBLAS_LIBRARY(major) "cublasLt64_" #major ".dll"
#else
#define DRIVER_LIBRARY "libcuda.so.1"
#define CUBLAS_LIBRARY(major) "libcublasLt.so." #major
#endif

typedef struct {
  const char *name;
  /// The function pointer that is to be set.
  void *pointer;
} Import;

/// Sets every pointer. Returns NULL, or the name of a function that is missing.
const char *importFunctions(void *library, const Import *imports, size_t count);

/// The one lock over what the sessions of a process load and share.
extern Lock loading;

#endif // LAPIDARY_RUNTIME_CUDA_IMPORTS_H
