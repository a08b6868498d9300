// Running a model's host program, and the services that it calls back for.

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/os.h"
#include "runtime/session.h"

#include <string.h>

typedef struct {
  /// First, so that a callback finds the run from it.
  lapidary_host host;
  lapidary_session *session;
  Error *error;
  int32_t status;
} Run;

static void *provideArena(lapidary_host *host, int64_t index, int64_t bytes) {
  Run *run = (Run *)host;
  void *arena = bytes < 0 ? NULL : reserve(&run->session->arenas[index], bytes);
  if (!arena)
    run->status =
        fail(run->error, LAPIDARY_ERROR_MEMORY,
             "out of memory for the %" PRIu64 " bytes that these inputs need",
             (uint64_t)bytes);
  return arena;
}

static void *provideOutput(lapidary_host *host, int64_t index,
                           const int64_t *shape) {
  Run *run = (Run *)host;
  int32_t status = placeOutput(run->session, index, shape, run->error);
  if (status == LAPIDARY_OK)
    return run->session->outputs[index].data;
  run->status = status;
  return NULL;
}

static int32_t launch(lapidary_host *host, int64_t index, void *const *buffers,
                      int64_t flops, int64_t bytes) {
  Run *run = (Run *)host;
  lapidary_session *session = run->session;
  const lapidary_step *step = &session->model->steps[index];
  Job job = {session->variant->kernels[step->kernel], buffers, session->sizes};
  if (!runJob(session->pool, &job, flops, bytes))
    run->status = fail(run->error, LAPIDARY_ERROR_DATA, "%s", step->failure);
  return run->status;
}

static int32_t launchTimed(lapidary_host *host, int64_t index,
                           void *const *buffers, int64_t flops, int64_t bytes) {
  StepProfile *profile = &((Run *)host)->session->profile[index];
  int64_t start = osNanoseconds();
  int32_t status = launch(host, index, buffers, flops, bytes);
  profile->nanoseconds += osNanoseconds() - start;
  profile->flops += flops;
  profile->bytes += bytes;
  return status;
}

static int32_t readSize(lapidary_host *host, int64_t slot,
                        const void *address) {
  host->sizes[slot] = *(const int64_t *)address;
  return LAPIDARY_OK;
}

static void reject(lapidary_host *host, const char *message, int64_t lhs,
                   int64_t rhs) {
  Run *run = (Run *)host;
  run->status =
      fail(run->error, LAPIDARY_ERROR_TENSOR,
           "%s (the sizes are %" PRId64 " and %" PRId64 ")", message, lhs, rhs);
}

int32_t runSession(lapidary_session *session, Error *error) {
  const lapidary_model *model = session->model;
  session->hasResults = false;
  int32_t status = bindSizes(session, error);
  if (status != LAPIDARY_OK)
    return status;
  if (session->profile)
    memset(session->profile, 0, model->stepCount * sizeof(StepProfile));

  Run run = {.host = {.weights = model->weights,
                      .inputs = session->inputData,
                      .sizes = session->sizes,
                      .arena = provideArena,
                      .output = provideOutput,
                      .launch = session->profile ? launchTimed : launch,
                      .readSize = readSize,
                      .reject = reject},
             .session = session,
             .error = error};
  FloatState callers;
  enterDefaultFloatState(&callers);
  model->program(&run.host);
  restoreFloatState(&callers);
  if (run.status != LAPIDARY_OK)
    return run.status;

  deliverOutputs(session);
  session->hasResults = true;
  return LAPIDARY_OK;
}
