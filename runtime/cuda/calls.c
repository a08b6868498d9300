// What the host computes in the middle of a run on the GPU.

#include "runtime/cuda/calls.h"
#include "runtime/core/host_call.h"
#include "runtime/cuda/queue.h"
#include "runtime/cuda/state.h"
#include "runtime/error.h"
#include "runtime/os/os.h"

const char *findHostCopy(const lapidary_session *session, const char *address) {
  const lapidary_model *model = session->model;
  const Backend *backend = session->backend;
  const char *weights = backend->resident->weights;
  if (overlap(address, 1, weights, model->weightBytes))
    return session->weights + (address - weights);
  for (int64_t i = 0; i < model->inputCount; ++i) {
    const char *start = backend->inputs[i];
    if (session->inputs[i].space == Host &&
        overlap(address, 1, start, session->inputs[i].bytes))
      return (const char *)session->inputData[i] + (address - start);
  }
  return NULL;
}

static int64_t roundUp(int64_t bytes) {
  return (bytes + CacheLineBytes - 1) & -CacheLineBytes;
}

/// Gives each operand a place in the host's memory, and lists them at the start
/// of `hostOperands`.
static int32_t placeOperands(lapidary_session *session,
                             const lapidary_host_call *call, Error *error) {
  int64_t count = call->inputCount + call->outputCount;
  int64_t offset = roundUp(count * (int64_t)sizeof(lapidary_operand));
  int64_t total = offset;
  for (int64_t i = 0; i < count; ++i)
    total += roundUp(call->operands[i].bytes);
  Buffer *memory = &session->backend->hostOperands;
  int32_t status = reserve(session, &hostAllocator, memory, total, error);
  if (status != LAPIDARY_OK)
    return failWithin(error, status, "%.200s: cannot copy its operands",
                      call->node);
  lapidary_operand *copies = memory->data;
  for (int64_t i = 0; i < count; ++i) {
    copies[i] = call->operands[i];
    copies[i].data = (char *)memory->data + offset;
    offset += roundUp(copies[i].bytes);
  }
  return LAPIDARY_OK;
}

static int32_t download(lapidary_session *session,
                        const lapidary_host_call *call,
                        lapidary_operand *copies, Error *error) {
  Timeline *timeline = &session->backend->timeline;
  int32_t status = flushQueue(session, error);
  for (int64_t i = 0; i < call->inputCount && status == LAPIDARY_OK; ++i) {
    const lapidary_operand *input = &call->operands[i];
    if (input->bytes == 0)
      continue;
    const char *original = findHostCopy(session, input->data);
    if (original)
      copies[i].data = (void *)original;
    else
      status =
          check(driver.cuMemcpyDtoHAsync(copies[i].data, toAddress(input->data),
                                         input->bytes, timeline->stream),
                "copy an operand to the host", error);
  }
  return status != LAPIDARY_OK ? status : awaitRunSoFar(timeline, error);
}

/// Waits, since the next call uses the same memory.
static int32_t upload(lapidary_session *session, const lapidary_host_call *call,
                      const lapidary_operand *copies, Error *error) {
  Timeline *timeline = &session->backend->timeline;
  int64_t end = call->inputCount + call->outputCount;
  Result result = Success;
  for (int64_t i = call->inputCount; i < end && result == Success; ++i)
    if (copies[i].bytes > 0)
      result = driver.cuMemcpyHtoDAsync(toAddress(call->operands[i].data),
                                        copies[i].data, copies[i].bytes,
                                        timeline->stream);
  return result == Success ? awaitRunSoFar(timeline, error)
                           : check(result, "copy a result to the GPU", error);
}

int32_t callThroughCopies(lapidary_host *host, const lapidary_host_call *call) {
  Run *run = (Run *)host;
  lapidary_session *session = run->session;
  int32_t status = refuseCapture(&session->backend->timeline,
                                 "compute a node on the host", run->error);
  if (status == LAPIDARY_OK)
    status = placeOperands(session, call, run->error);
  lapidary_operand *copies = session->backend->hostOperands.data;
  if (status == LAPIDARY_OK)
    status = download(session, call, copies, run->error);
  if (status == LAPIDARY_OK)
    status = callOnHost(session, call, copies, run->error);
  if (status == LAPIDARY_OK)
    status = upload(session, call, copies, run->error);
  return run->status = status;
}
