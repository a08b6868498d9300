// Running a model's host program, and the services that it calls back for that
// are the same on every target.

#include "runtime/backend.h"
#include "runtime/error.h"

#include <string.h>

static void *provideArena(lapidary_host *host, int64_t index, int64_t bytes) {
  Run *run = (Run *)host;
  Buffer *arena = &run->session->arenas[index];
  int32_t status = reserve(run->session, target.allocators[target.space], arena,
                           bytes, run->error);
  if (status == LAPIDARY_OK)
    return arena->data;
  run->status =
      failWithin(run->error, status,
                 "cannot allocate the %" PRIu64 " bytes that these inputs need",
                 (uint64_t)bytes);
  return NULL;
}

static void *provideOutput(lapidary_host *host, int64_t index,
                           const int64_t *shape) {
  Run *run = (Run *)host;
  int32_t status = placeOutput(run->session, index, shape, run->error);
  if (status == LAPIDARY_OK)
    return run->session->outputs[index].data[target.space];
  run->status = status;
  return NULL;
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

  Run run = {.host = {.sizes = session->sizes,
                      .arena = provideArena,
                      .output = provideOutput,
                      .reject = reject},
             .session = session,
             .error = error};
  status = executeRun(&run);
  session->hasResults = status == LAPIDARY_OK;
  return status;
}
