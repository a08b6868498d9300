#include "runtime/cuda/resident.h"
#include "runtime/core/session.h"
#include "runtime/cuda/imports.h"
#include "runtime/error.h"
#include "runtime/os/os.h"

/// Guarded by the loading lock.
static Resident *residents;

/// PTX runs on every later GPU, and a cubin only within its major version.
static const lapidary_cuda_image *findImage(const lapidary_cuda_code *code,
                                            int32_t architecture, bool isPtx) {
  for (int64_t i = code->imageCount - 1; i >= 0; --i) {
    const lapidary_cuda_image *image = &code->images[i];
    if (image->isPtx == isPtx && image->architecture <= architecture &&
        (isPtx || image->architecture / 10 == architecture / 10))
      return image;
  }
  return NULL;
}

static int32_t loadImage(Resident *resident, const lapidary_cuda_image *image,
                         Error *error) {
  const lapidary_cuda_code *code = resident->model->cuda;
  char log[512] = "";
  unsigned options[] = {JitErrorLog, JitErrorLogBytes};
  void *values[] = {log, toPointer(sizeof log - 1)};
  Module module;
  Result result =
      driver.cuModuleLoadDataEx(&module, image->bytes, 2, options, values);
  if (result == Success) {
    for (int64_t i = 0; i < code->kernelCount && result == Success; ++i)
      result = driver.cuModuleGetFunction(&resident->functions[i], module,
                                          code->kernels[i].name);
    if (result != Success)
      driver.cuModuleUnload(module);
  }
  if (result != Success) {
    int32_t status = check(result, "load the model's kernels", error);
    if (*log)
      append(error, "; the driver says: %s", log);
    return status;
  }
  resident->image = image;
  resident->module = module;
  return LAPIDARY_OK;
}

static int32_t loadKernels(Resident *resident, int32_t architecture,
                           Error *error) {
  const lapidary_cuda_code *code = resident->model->cuda;
  // A driver refuses a cubin from a newer toolkit than its own.
  const lapidary_cuda_image *cubin = findImage(code, architecture, false);
  Error refusal;
  if (cubin && loadImage(resident, cubin, &refusal) == LAPIDARY_OK)
    return LAPIDARY_OK;
  const lapidary_cuda_image *ptx = findImage(code, architecture, true);
  return ptx ? loadImage(resident, ptx, error) : LAPIDARY_OK;
}

static int32_t uploadWeights(Resident *resident, const char *weights,
                             Stream stream, Error *error) {
  const lapidary_model *model = resident->model;
  if (model->weightBytes == 0)
    return LAPIDARY_OK;
  Address address;
  Result result = driver.cuMemAlloc(&address, model->weightBytes);
  if (result == Success) {
    resident->weights = toPointer(address);
    result =
        driver.cuMemcpyHtoDAsync(address, weights, model->weightBytes, stream);
  }
  // Other sessions read them on other streams.
  if (result == Success)
    result = driver.cuStreamSynchronize(stream);
  if (result == Success)
    return LAPIDARY_OK;
  return failWithin(error, explain(result, error),
                    "cannot upload the %" PRId64 " bytes of weights",
                    model->weightBytes);
}

static void destroyResident(Resident *resident) {
  if (resident->cublasHandle)
    cublas.cublasLtDestroy(resident->cublasHandle);
  if (resident->weights)
    driver.cuMemFree(toAddress(resident->weights));
  if (resident->module)
    driver.cuModuleUnload(resident->module);
  osFree(resident);
}

static int32_t addResident(const lapidary_session *session, const Gpu *gpu,
                           Stream stream, Resident **result, Error *error) {
  const lapidary_model *model = session->model;
  Resident *resident = allocateZeroed(
      sizeof *resident + model->cuda->kernelCount * sizeof(Function));
  if (!resident)
    return failToAllocateSession(error);
  resident->model = model;
  resident->ordinal = gpu->ordinal;
  int32_t status = loadKernels(resident, gpu->architecture, error);
  if (status == LAPIDARY_OK)
    status = uploadWeights(resident, session->weights, stream, error);
  if (status != LAPIDARY_OK) {
    destroyResident(resident);
    return status;
  }
  resident->next = residents;
  *result = residents = resident;
  return LAPIDARY_OK;
}

int32_t retainResident(const lapidary_session *session, const Gpu *gpu,
                       Stream stream, Resident **result, Error *error) {
  acquireLock(&loading);
  Resident *resident = residents;
  while (resident && (resident->model != session->model ||
                      resident->ordinal != gpu->ordinal))
    resident = resident->next;
  int32_t status = resident
                       ? LAPIDARY_OK
                       : addResident(session, gpu, stream, &resident, error);
  if (resident)
    ++resident->sessionCount;
  releaseLock(&loading);
  *result = resident;
  return status;
}

void releaseResident(Resident *resident) {
  acquireLock(&loading);
  if (--resident->sessionCount == 0) {
    Resident **link = &residents;
    while (*link != resident)
      link = &(*link)->next;
    *link = resident->next;
    destroyResident(resident);
  }
  releaseLock(&loading);
}

int32_t attachCublas(Resident *resident, Error *error) {
  int32_t status = loadCublas(error);
  if (status != LAPIDARY_OK)
    return status;
  LtStatus created = LtSuccess;
  acquireLock(&loading);
  if (!resident->cublasHandle) {
    LtHandle handle;
    created = cublas.cublasLtCreate(&handle);
    if (created == LtSuccess)
      resident->cublasHandle = handle;
  }
  releaseLock(&loading);
  if (created == LtSuccess)
    return LAPIDARY_OK;
  return fail(error, LAPIDARY_ERROR_UNSUPPORTED,
              "cublasLtCreate gave status %u", created);
}
