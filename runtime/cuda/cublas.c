#include "runtime/cuda/cublas.h"
#include "runtime/error.h"
#include "runtime/os.h"

Cublas cublas;

static const Import imports[] = {
#define CALL(name, result, parameters) {#name, &cublas.name},
#include "runtime/cuda/cublas_calls.def"
};

static const struct {
  const char *name;
  /// It needs a driver for this major version of CUDA, or a later one.
  int major;
} releases[] = {{"libcublasLt.so.13", 13}, {"libcublasLt.so.12", 12}};

/// If it fails, adds the cause to the message.
static bool loadRelease(const char *name, int major, Error *error) {
  if (driver.version / 1000 < major) {
    append(error, "%s needs a driver for CUDA %d", name, major);
    return false;
  }
  const char *reason;
  void *library = osLoadLibrary(name, &reason);
  if (!library) {
    append(error, "%s", reason);
    return false;
  }
  const char *missing =
      osImport(library, imports, sizeof imports / sizeof *imports);
  if (missing)
    append(error, "%s lacks %s", name, missing);
  return !missing;
}

int32_t loadCublas(Error *error) {
  static bool isLoaded;
  error->text[0] = '\0';
  osLockLoading();
  for (size_t i = 0; i < sizeof releases / sizeof *releases && !isLoaded; ++i) {
    append(error, "%s", i ? "; " : "");
    isLoaded = loadRelease(releases[i].name, releases[i].major, error);
  }
  int32_t status = isLoaded ? LAPIDARY_OK : LAPIDARY_ERROR_UNSUPPORTED;
  osUnlockLoading();
  return status;
}
