#include "runtime/cuda/driver.h"
#include "runtime/cuda/imports.h"
#include "runtime/error.h"
#include "runtime/os/os.h"

/// The first to take PTX 7.8, which the kernels are written in.
enum { OldestVersion = 11080 };

Driver driver;

static const Import imports[] = {
#define CALL(name, suffix, parameters) {#name #suffix, &driver.name},
#include "runtime/cuda/driver_calls.def"
};

static const char updateCure[] = "install NVIDIA's driver 520 or later";
static const char restartCure[] =
    "a kernel of this process faulted, and CUDA stays unusable until the "
    "process restarts; check the device pointers that it passes, or run it "
    "under compute-sanitizer";

static const struct {
  Result result;
  int32_t status;
  const char *cure;
} knownFailures[] = {
    {OutOfMemory, LAPIDARY_ERROR_MEMORY,
     "the GPU is out of memory; free some, use smaller inputs, or pick another "
     "GPU with the option 'device'"},
    {NotInitialized, LAPIDARY_ERROR_DEVICE,
     "CUDA does not work in the forked child of a process that has used it; "
     "fork before the first session, or start a new program"},
    {StubLibrary, LAPIDARY_ERROR_UNSUPPORTED,
     DRIVER_LIBRARY
     " is the CUDA toolkit's stub, which is only for linking; take "
     "its folder off the library path, and install NVIDIA's driver"},
    {NoDevice, LAPIDARY_ERROR_UNSUPPORTED,
     "no GPU is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES, or compile "
     "the model with --target x86-64"},
    {DriverMismatch, LAPIDARY_ERROR_UNSUPPORTED,
     DRIVER_LIBRARY
     " does not match the kernel's module; reboot, or install the "
     "driver again"},
    {UnsupportedPtxVersion, LAPIDARY_ERROR_UNSUPPORTED, updateCure},
    {JitCompilerNotFound, LAPIDARY_ERROR_UNSUPPORTED,
     "the driver lacks libnvidia-ptxjitcompiler; install it, or compile the "
     "model with --gpu for this GPU"},
    {JitDisabled, LAPIDARY_ERROR_UNSUPPORTED,
     "unset CUDA_DISABLE_PTX_JIT, or compile the model with --gpu for this "
     "GPU"},
    {DeviceUnavailable, LAPIDARY_ERROR_DEVICE,
     "another process has the GPU to itself; end it, or pick another GPU with "
     "the option 'device'"},
    {InvalidHandle, LAPIDARY_ERROR_DEVICE,
     "a stream from lapidary_set_stream() must still exist, and belong to the "
     "primary context of the session's GPU"},
    {CaptureImplicit, LAPIDARY_ERROR_STATE,
     "the legacy default stream is unusable while a blocking stream is being "
     "captured; give lapidary_set_stream() that stream, or another"},
    {LaunchTimeout, LAPIDARY_ERROR_DEVICE,
     "the display's watchdog ended a kernel; restart the process, with smaller "
     "inputs or on a GPU that drives no display"},
    {ContextDestroyed, LAPIDARY_ERROR_DEVICE,
     "the GPU's context has been reset; destroy all sessions before "
     "cudaDeviceReset()"},
    {IllegalAddress, LAPIDARY_ERROR_DEVICE, restartCure},
    {MisalignedAddress, LAPIDARY_ERROR_DEVICE, restartCure},
    {LaunchFailed, LAPIDARY_ERROR_DEVICE, restartCure},
};

int32_t explain(Result result, Error *error) {
  const char *name = NULL;
  fail(error, LAPIDARY_ERROR_DEVICE, "CUDA error %u", result);
  if (driver.cuGetErrorName &&
      driver.cuGetErrorName(result, &name) == Success && name)
    append(error, " (%s)", name);
  for (size_t i = 0; i < sizeof knownFailures / sizeof *knownFailures; ++i) {
    if (knownFailures[i].result == result) {
      append(error, "; %s", knownFailures[i].cure);
      return knownFailures[i].status;
    }
  }
  append(error, "; check the GPU and its driver with nvidia-smi");
  return LAPIDARY_ERROR_DEVICE;
}

int32_t check(Result result, const char *task, Error *error) {
  if (result == Success)
    return LAPIDARY_OK;
  return failWithin(error, explain(result, error), "cannot %s", task);
}

/// An old driver lacks functions, but its version is the better message.
static int32_t checkVersion(const char *missing, Error *error) {
  if (driver.cuDriverGetVersion) {
    int32_t status = check(driver.cuDriverGetVersion(&driver.version),
                           "start the CUDA driver", error);
    if (status != LAPIDARY_OK)
      return status;
    if (driver.version < OldestVersion)
      return fail(
          error, LAPIDARY_ERROR_UNSUPPORTED,
          "the driver supports CUDA %d.%d, but the model needs 11.8; %s",
          driver.version / 1000, driver.version % 1000 / 10, updateCure);
  }
  if (missing)
    return fail(error, LAPIDARY_ERROR_UNSUPPORTED,
                DRIVER_LIBRARY " lacks %s; %s", missing, updateCure);
  return LAPIDARY_OK;
}

static int32_t startDriver(Error *error) {
  Error reason = {""};
  void *library = osLoadLibrary(DRIVER_LIBRARY, &reason);
  if (!library)
    return fail(error, LAPIDARY_ERROR_UNSUPPORTED,
                "cannot load the CUDA driver: %s; %s, or compile the model "
                "with --target x86-64",
                reason.text, updateCure);
  int32_t status = checkVersion(
      importFunctions(library, imports, sizeof imports / sizeof *imports),
      error);
  if (status != LAPIDARY_OK)
    return status;
  // Whatever the cause, such as a kernel module that is not loaded, there is no
  // GPU to use, and the program may want to fall back.
  status = check(driver.cuInit(0), "start the CUDA driver", error);
  return status == LAPIDARY_OK ? status : LAPIDARY_ERROR_UNSUPPORTED;
}

int32_t loadDriver(Error *error) {
  static bool isLoaded;
  acquireLock(&loading);
  int32_t status = isLoaded ? LAPIDARY_OK : startDriver(error);
  isLoaded = status == LAPIDARY_OK;
  releaseLock(&loading);
  return status;
}
