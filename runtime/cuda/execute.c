// A run on the GPU: the inputs go up, the host program fills the queue, and the
// outputs that the host wants come down, all in the order of one stream.

#include "runtime/cuda/execute.h"
#include "runtime/core/outputs.h"
#include "runtime/core/profile.h"
#include "runtime/core/run.h"
#include "runtime/cuda/calls.h"
#include "runtime/cuda/memory.h"
#include "runtime/cuda/queue.h"
#include "runtime/cuda/state.h"
#include "runtime/error.h"

#include <string.h>

static bool usesDefault(const lapidary_session *session, int64_t index) {
  const lapidary_model *model = session->model;
  int64_t offset = model->inputs[index].defaultOffset;
  return offset >= 0 && session->inputData[index] == session->weights + offset;
}

static int32_t stageInput(lapidary_session *session, int64_t index,
                          Error *error) {
  Backend *backend = session->backend;
  const Input *input = &session->inputs[index];
  const void *data = session->inputData[index];
  Buffer *staged = &backend->staged[index];
  int32_t status = LAPIDARY_OK;
  if (input->space == Host)
    status = refuseCapture(&backend->timeline, "read the host's memory", error);
  if (status == LAPIDARY_OK)
    status = reserve(session, &deviceAllocator, staged, input->bytes, error);
  if (status != LAPIDARY_OK)
    return status;

  backend->inputs[index] = staged->data;
  Address to = toAddress(staged->data);
  Stream stream = backend->timeline.stream;
  Result result =
      input->space == Host
          ? driver.cuMemcpyHtoDAsync(to, data, input->bytes, stream)
          : driver.cuMemcpyDtoDAsync(to, toAddress(data), input->bytes, stream);
  return result == Success ? LAPIDARY_OK : explain(result, error);
}

static int32_t placeInputs(lapidary_session *session, Error *error) {
  Backend *backend = session->backend;
  bool hasUploads = false;
  for (int64_t i = 0; i < session->model->inputCount; ++i) {
    const lapidary_part *part = &session->model->inputs[i];
    const Input *input = &session->inputs[i];
    if (input->bytes == 0) {
      backend->inputs[i] = NULL;
    } else if (usesDefault(session, i)) {
      backend->inputs[i] = backend->resident->weights + part->defaultOffset;
    } else if (suitsKernels(targetOf(session), input->space,
                            session->inputData[i])) {
      backend->inputs[i] = session->inputData[i];
    } else {
      int32_t status = stageInput(session, i, error);
      if (status != LAPIDARY_OK)
        return failWithin(error, status,
                          "cannot copy the %" PRId64 " bytes of input '%s'",
                          input->bytes, part->name);
      hasUploads |= input->space == Host;
    }
  }
  return hasUploads ? markUploads(&backend->timeline, error) : LAPIDARY_OK;
}

static int32_t launch(lapidary_host *host, int64_t index,
                      void *const *arguments, int64_t effort, int64_t flops,
                      int64_t bytes) {
  (void)effort;
  Run *run = (Run *)host;
  if (pollRun(host) != LAPIDARY_OK)
    return run->status;
  Profile *profile = run->session->profile;
  if (profile) {
    profile->steps[index].flops += flops;
    profile->steps[index].bytes += bytes;
  }
  return run->status = enqueue(run->session, index, arguments, run->error);
}

static int32_t readSize(lapidary_host *host, int64_t slot,
                        const void *address) {
  Run *run = (Run *)host;
  const char *copy = findHostCopy(run->session, address);
  if (copy) {
    memcpy(&host->sizes[slot], copy, sizeof(int64_t));
    return LAPIDARY_OK;
  }
  run->status = flushQueue(run->session, run->error);
  if (run->status == LAPIDARY_OK)
    run->status = readDeviceSize(&run->session->backend->timeline, address,
                                 &host->sizes[slot], run->error);
  return run->status;
}

int32_t finishLaunches(lapidary_session *session, Error *error) {
  Timeline *timeline = &session->backend->timeline;
  int32_t status = refuseCapture(timeline, "allocate", error);
  if (status == LAPIDARY_OK)
    status = flushQueue(session, error);
  return status != LAPIDARY_OK ? status : awaitRunSoFar(timeline, error);
}

int32_t copyOutput(lapidary_session *session, Space space, void *to,
                   const void *from, int64_t bytes, Error *error) {
  Stream stream = session->backend->timeline.stream;
  Result result =
      space == Host
          ? driver.cuMemcpyDtoHAsync(to, toAddress(from), bytes, stream)
          : driver.cuMemcpyDtoDAsync(toAddress(to), toAddress(from), bytes,
                                     stream);
  return check(result, "copy an output", error);
}

int32_t copyInput(lapidary_session *session, void *to, const void *from,
                  int64_t bytes, Error *error) {
  return check(driver.cuMemcpyHtoDAsync(toAddress(to), from, bytes,
                                        session->backend->timeline.stream),
               "copy to the GPU", error);
}

int32_t betweenRuns(lapidary_session *session, Task *task, void *context,
                    Error *error) {
  // The caller's stream may be gone by now.
  Timeline *timeline = &session->backend->timeline;
  Stream callers = timeline->stream;
  timeline->stream = timeline->ownStream;
  Visit visit;
  int32_t status = enterGpu(&session->backend->gpu, &visit, error);
  if (status == LAPIDARY_OK)
    status = task(session, context, error);
  if (status == LAPIDARY_OK)
    status = check(driver.cuStreamSynchronize(timeline->stream), "copy a state",
                   error);
  leaveGpu(&visit);
  timeline->stream = callers;
  return status;
}

static bool needsResults(const lapidary_session *session) {
  for (int64_t i = 0; i < session->model->outputCount; ++i)
    if (session->outputs[i].space == Host)
      return true;
  // A state moves on only once its run is known to have succeeded.
  return session->profile || session->model->stateCount > 0;
}

static int32_t submit(Run *run) {
  lapidary_session *session = run->session;
  Backend *backend = session->backend;
  int32_t status = LAPIDARY_OK;
  if (session->model->stateCount > 0 && backend->timeline.isCaptured)
    status = fail(run->error, LAPIDARY_ERROR_STATE,
                  "the stream is being captured, but a graph cannot update a "
                  "session's state; run outside the capture");
  else if (needsResults(session))
    status = refuseCapture(&backend->timeline,
                           "give the host an output or a profile", run->error);
  if (status == LAPIDARY_OK)
    status = placeInputs(session, run->error);
  if (status != LAPIDARY_OK)
    return status;

  run->host.weights = backend->resident->weights;
  run->host.inputs = backend->inputs;
  run->host.launch = launch;
  run->host.readSize = readSize;
  run->host.call = callThroughCopies;
  session->model->program(&run->host);
  if (run->status != LAPIDARY_OK) {
    clearQueue(&backend->queue);
    return run->status;
  }
  status = flushQueue(session, run->error);
  return status != LAPIDARY_OK ? status : deliverOutputs(session, run->error);
}

int32_t execute(Run *run) {
  lapidary_session *session = run->session;
  Timeline *timeline = &session->backend->timeline;
  Visit visit;
  int32_t status = enterGpu(&session->backend->gpu, &visit, run->error);
  if (status == LAPIDARY_OK)
    status = beginRun(timeline, needsResults(session), run->error);
  if (status == LAPIDARY_OK) {
    status = endRun(timeline, submit(run), run->error);
    // What grew for these inputs must not leave smaller ones without room.
    if (status == LAPIDARY_ERROR_MEMORY)
      releaseRunMemory(session);
  }
  leaveGpu(&visit);
  return status;
}
