#include "runtime/cuda/cublas.h"
#include "runtime/cuda/imports.h"
#include "runtime/error.h"
#include "runtime/os/os.h"

Cublas cublas;

static const Import imports[] = {
#define CALL(name, result, parameters) {#name, &cublas.name},
#include "runtime/cuda/cublas_calls.def"
};

static const struct {
  const char *name;
  /// It needs a driver for this major version of CUDA, or a later one.
  int major;
} releases[] = {{CUBLAS_LIBRARY(13), 13}, {CUBLAS_LIBRARY(12), 12}};

/// If it fails, adds the cause to the message.
static bool loadRelease(const char *name, int major, Error *error) {
  if (driver.version / 1000 < major) {
    append(error, "%s needs a driver for CUDA %d", name, major);
    return false;
  }
  void *library = osLoadLibrary(name, error);
  if (!library)
    return false;
  const char *missing =
      importFunctions(library, imports, sizeof imports / sizeof *imports);
  if (missing)
    append(error, "%s lacks %s", name, missing);
  return !missing;
}

int32_t loadCublas(Error *error) {
  static bool isLoaded;
  error->text[0] = '\0';
  acquireLock(&loading);
  for (size_t i = 0; i < sizeof releases / sizeof *releases && !isLoaded; ++i) {
    append(error, "%s", i ? "; " : "");
    isLoaded = loadRelease(releases[i].name, releases[i].major, error);
  }
  int32_t status = isLoaded ? LAPIDARY_OK : LAPIDARY_ERROR_UNSUPPORTED;
  releaseLock(&loading);
  return status;
}
