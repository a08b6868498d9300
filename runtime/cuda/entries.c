#include "runtime/cuda/entries.h"
#include "runtime/core/inputs.h"
#include "runtime/core/model.h"
#include "runtime/core/outputs.h"
#include "runtime/core/results.h"
#include "runtime/cuda/state.h"
#include "runtime/error.h"

int32_t sessionDevice(const lapidary_session *session) {
  return session->backend->gpu.ordinal;
}

int32_t describeDevice(const lapidary_session *session,
                       const char **description, Error *error) {
  if (!description)
    return fail(error, LAPIDARY_ERROR_ARGUMENT, "'description' is NULL");
  *description = session->backend->description;
  return LAPIDARY_OK;
}

/// Finds the GPU whose memory has `address`, or -1. Managed memory has the type
/// of device memory.
static Result findOwner(Address address, int *ordinal) {
  unsigned type = 0;
  unsigned attributes[] = {PointerMemoryType, PointerDevice};
  void *values[] = {&type, ordinal};
  Result result = driver.cuPointerGetAttributes(2, attributes, values, address);
  if (type != MemoryTypeDevice)
    *ordinal = -1;
  return result;
}

/// A kernel that faults takes CUDA away from the whole process, so a pointer is
/// checked with the driver while a mistake can still be reported. Only the ends
/// are, since a valid buffer may span several ranges of virtual memory.
static int32_t checkRange(const Gpu *gpu, Address address, int64_t bytes,
                          Error *error) {
  int first = -1, last = -1;
  Result result = findOwner(address, &first);
  if (result == Success)
    result = findOwner(address + bytes - 1, &last);
  if (result != Success)
    return explain(result, error);
  if (first < 0)
    return fail(error, LAPIDARY_ERROR_ARGUMENT,
                "it is not device memory; host memory goes to "
                "lapidary_set_input() and lapidary_set_output()");
  if (first != gpu->ordinal)
    return fail(error, LAPIDARY_ERROR_ARGUMENT,
                "it is on GPU %d, but the session is on GPU %d; copy it there, "
                "or set the option 'device'",
                first, gpu->ordinal);
  if (last < 0)
    return fail(error, LAPIDARY_ERROR_TENSOR,
                "its allocation ends before its %" PRId64 " bytes do", bytes);
  return LAPIDARY_OK;
}

static int32_t checkPointer(const lapidary_session *session, Side side,
                            int32_t index, const void *data, int64_t bytes,
                            Error *error) {
  const lapidary_port *port = portAt(session->model, side, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  if (!data || bytes <= 0)
    return LAPIDARY_OK;
  const Gpu *gpu = &session->backend->gpu;
  Visit visit;
  int32_t status = enterGpu(gpu, &visit, error);
  if (status == LAPIDARY_OK)
    status = checkRange(gpu, toAddress(data), bytes, error);
  leaveGpu(&visit);
  if (status == LAPIDARY_OK)
    return LAPIDARY_OK;
  return failWithin(error, status, "cannot use the pointer for %s '%s'",
                    nounOf(side), port->type->name);
}

int32_t setDeviceInput(lapidary_session *session, int32_t index, int32_t dtype,
                       const int64_t *shape, int32_t rank, const void *data,
                       int64_t bytes, Error *error) {
  int32_t status = checkPointer(session, Inputs, index, data, bytes, error);
  if (status != LAPIDARY_OK)
    return status;
  return setInputIn(Device, session, index, dtype, shape, rank, data, bytes,
                    error);
}

int32_t setDeviceOutput(lapidary_session *session, int32_t index, void *data,
                        int64_t bytes, Error *error) {
  int32_t status = checkPointer(session, Outputs, index, data, bytes, error);
  if (status != LAPIDARY_OK)
    return status;
  return setOutputIn(Device, session, index, data, bytes, error);
}

int32_t getDeviceOutput(lapidary_session *session, int32_t index,
                        const int64_t **shape, int32_t *rank, const void **data,
                        Error *error) {
  return getOutputIn(Device, session, index, shape, rank, data, error);
}

int32_t setStream(lapidary_session *session, void *stream, Error *error) {
  (void)error;
  session->backend->timeline.stream = stream;
  return LAPIDARY_OK;
}

int32_t resetStream(lapidary_session *session, Error *error) {
  return setStream(session, session->backend->timeline.ownStream, error);
}

int32_t synchronize(lapidary_session *session, Error *error) {
  Timeline *timeline = &session->backend->timeline;
  Visit visit;
  int32_t status = enterGpu(&session->backend->gpu, &visit, error);
  if (status == LAPIDARY_OK)
    status = check(awaitEarlierRuns(timeline), "run the model", error);
  leaveGpu(&visit);
  if (status == LAPIDARY_OK)
    status = takeFailure(timeline, status, error);
  if (status != LAPIDARY_OK)
    session->hasResults = false;
  return status;
}
