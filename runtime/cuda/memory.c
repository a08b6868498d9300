#include "runtime/cuda/memory.h"
#include "runtime/core/lifetime.h"
#include "runtime/cuda/state.h"
#include "runtime/error.h"

static void releaseOnDevice(lapidary_session *session, Buffer *buffer) {
  if (!buffer->data)
    return;
  awaitEarlierRuns(&session->backend->timeline);
  driver.cuMemFree(toAddress(buffer->data));
  session->backend->memoryInUse -= buffer->capacity;
  *buffer = (Buffer){0};
}

static Result allocateOnDevice(Backend *backend, Buffer *buffer,
                               int64_t bytes) {
  Address address;
  Result result = driver.cuMemAlloc(&address, bytes);
  if (result == Success) {
    *buffer = (Buffer){toPointer(address), bytes};
    backend->memoryInUse += bytes;
  }
  return result;
}

/// `buffer` is empty.
static int32_t allocateWithinLimit(Backend *backend, Buffer *buffer,
                                   int64_t bytes, int64_t ample, Error *error) {
  int64_t limit = backend->memoryLimit, room = limit - backend->memoryInUse;
  if (limit && bytes > room)
    return fail(error, LAPIDARY_ERROR_MEMORY,
                "option 'memory_limit' allows %" PRId64 " bytes, and %" PRId64
                " are in use; raise it, or use smaller inputs",
                limit, backend->memoryInUse);
  if (ample > bytes && (!limit || ample <= room) &&
      allocateOnDevice(backend, buffer, ample) == Success)
    return LAPIDARY_OK;
  Result result = allocateOnDevice(backend, buffer, bytes);
  return result == Success ? LAPIDARY_OK : explain(result, error);
}

static int32_t moveOnDevice(lapidary_session *session, Buffer *buffer,
                            int64_t bytes, int64_t ample, int64_t keep,
                            Error *error) {
  Timeline *timeline = &session->backend->timeline;
  Buffer larger = {0};
  int32_t status =
      allocateWithinLimit(session->backend, &larger, bytes, ample, error);
  if (status == LAPIDARY_OK)
    status = check(driver.cuMemcpyDtoDAsync(toAddress(larger.data),
                                            toAddress(buffer->data), keep,
                                            timeline->stream),
                   "move a buffer", error);
  if (status == LAPIDARY_OK)
    status = awaitRunSoFar(timeline, error);
  releaseOnDevice(session, status == LAPIDARY_OK ? buffer : &larger);
  if (status == LAPIDARY_OK)
    *buffer = larger;
  return status;
}

static int32_t replaceOnDevice(lapidary_session *session, Buffer *buffer,
                               int64_t bytes, int64_t ample, int64_t keep,
                               Error *error) {
  Backend *backend = session->backend;
  int32_t status = refuseCapture(&backend->timeline, "allocate", error);
  if (status != LAPIDARY_OK)
    return status;
  if (keep > 0)
    return moveOnDevice(session, buffer, bytes, ample, keep, error);
  if (buffer->data)
    awaitCaller(&backend->timeline);
  releaseOnDevice(session, buffer);
  // Under a limit, one buffer's room to grow could be another's need.
  return allocateWithinLimit(backend, buffer, bytes,
                             backend->memoryLimit ? bytes : ample, error);
}

const Allocator deviceAllocator = {replaceOnDevice, releaseOnDevice};

static void releasePinned(lapidary_session *session, Buffer *buffer) {
  (void)session;
  if (buffer->data)
    driver.cuMemFreeHost(buffer->data);
  *buffer = (Buffer){0};
}

static int32_t replacePinned(lapidary_session *session, Buffer *buffer,
                             int64_t bytes, int64_t ample, int64_t keep,
                             Error *error) {
  // To lock pages takes so long that growing seldom is worth their price. They
  // hold only outputs, of which nothing is kept.
  (void)bytes, (void)keep;
  releasePinned(session, buffer);
  void *data;
  Result result = driver.cuMemHostAlloc(&data, ample, 0);
  if (result == OutOfMemory)
    return fail(error, LAPIDARY_ERROR_MEMORY,
                "the host is out of memory that can be page-locked; give "
                "lapidary_set_output() a buffer");
  if (result != Success)
    return explain(result, error);
  *buffer = (Buffer){data, ample};
  return LAPIDARY_OK;
}

const Allocator pinnedAllocator = {replacePinned, releasePinned};

void releaseRunMemory(lapidary_session *session) {
  releaseBuffers(session);
  for (int64_t i = 0; i < session->model->inputCount; ++i)
    releaseOnDevice(session, &session->backend->staged[i]);
}
