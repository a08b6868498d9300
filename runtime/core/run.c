#include "runtime/core/run.h"
#include "runtime/core/backend.h"
#include "runtime/core/outputs.h"
#include "runtime/core/preparation.h"
#include "runtime/core/profile.h"
#include "runtime/core/results.h"
#include "runtime/core/state_updates.h"
#include "runtime/error.h"

static void *provideArena(lapidary_host *host, int64_t index, int64_t bytes,
                          int64_t kept) {
  Run *run = (Run *)host;
  const Target *target = targetOf(run->session);
  Buffer *arena = &run->session->arenas[index];
  if (arena->data && bytes > arena->capacity) {
    run->status = target->finishLaunches(run->session, run->error);
    if (run->status != LAPIDARY_OK)
      return NULL;
  }
  int32_t status =
      extend(run->session, target->allocators[target->space], arena, bytes,
             kept < bytes ? kept : bytes, run->error);
  if (status == LAPIDARY_OK)
    return arena->data;
  run->status =
      failWithin(run->error, status,
                 "cannot allocate the %" PRIu64 " bytes that these inputs need",
                 (uint64_t)bytes);
  return NULL;
}

static void *provideUpdate(lapidary_host *host, int64_t index,
                           const int64_t *shape, int64_t input, int64_t first,
                           int64_t end) {
  Run *run = (Run *)host;
  lapidary_session *session = run->session;
  Output *output = &session->outputs[index];
  void *data = NULL;
  if (!output->state) {
    run->status = placeOutput(session, index, shape, input, run->error);
    data = output->data[targetOf(session)->space];
  } else if (input == NoInput) {
    run->status =
        replaceState(session, output->state, shape, &data, run->error);
  } else {
    run->status = updateState(session, output->state, shape, first, end, &data,
                              run->error);
    host->inputs[input] = data;
  }
  return run->status == LAPIDARY_OK ? data : NULL;
}

static void *provideOutput(lapidary_host *host, int64_t index,
                           const int64_t *shape) {
  return provideUpdate(host, index, shape, NoInput, 0, 0);
}

static void reject(lapidary_host *host, const char *message, int64_t lhs,
                   int64_t rhs) {
  Run *run = (Run *)host;
  run->status =
      fail(run->error, LAPIDARY_ERROR_TENSOR,
           "%s (the sizes are %" PRId64 " and %" PRId64 ")", message, lhs, rhs);
}

int32_t setCancelled(lapidary_session *session, int32_t isCancelled,
                     Error *error) {
  (void)error;
  session->isCancelled = isCancelled;
  return LAPIDARY_OK;
}

int32_t pollRun(lapidary_host *host) {
  Run *run = (Run *)host;
  if (run->session->isCancelled)
    run->status =
        fail(run->error, LAPIDARY_ERROR_CANCELLED,
             "the session is cancelled; lapidary_resume() lets it run again");
  return run->status;
}

int32_t runSession(lapidary_session *session, Error *error) {
  session->hasResults = false;
  if (session->profile)
    restartProfile(session->profile, session->model);
  int32_t status = prepareInputs(session, error);
  if (status == LAPIDARY_OK)
    status = bindStates(session, error);
  if (status != LAPIDARY_OK)
    return status;

  Run run = {.host = {.sizes = session->sizes,
                      .seed = session->seed,
                      .arena = provideArena,
                      .output = provideOutput,
                      .update = provideUpdate,
                      .reject = reject,
                      .poll = pollRun},
             .session = session,
             .error = error};
  status = pollRun(&run.host);
  if (status == LAPIDARY_OK)
    status = targetOf(session)->execute(&run);
  if (status == LAPIDARY_OK)
    status = finishResults(session, error);
  session->hasResults = status == LAPIDARY_OK;
  if (session->hasResults)
    commitStates(session);
  else
    restoreStates(session);
  return status;
}
