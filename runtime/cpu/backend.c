// The back end that runs a model's kernels on the CPU.

#include "runtime/core/backend.h"
#include "runtime/arch/float_state.h"
#include "runtime/arch/levels.h"
#include "runtime/core/entries.h"
#include "runtime/core/host_call.h"
#include "runtime/cpu/pool.h"
#include "runtime/error.h"
#include "runtime/os/os.h"

#include <string.h>

struct Backend {
  const lapidary_variant *variant;
  int32_t threads;
  bool oneStream;
  Crew *crew;
};

/// Returns the best variant that may run, or NULL with a message.
static const lapidary_variant *
pickVariant(const lapidary_model *model, const Options *options, Error *error) {
  int32_t machine = cpuLevel();
  for (int64_t i = model->variantCount - 1; i >= 0; --i) {
    int32_t level = (int32_t)model->variants[i].level;
    int32_t extensions = (int32_t)model->variants[i].extensions;
    bool isAllowed = level == options->highestLevel
                         ? extensions <= options->mostExtensions
                         : level < options->highestLevel;
    if (isAllowed && level <= machine && cpuHasExtensions(level, extensions) &&
        (!needsTileRegisters(extensions) || osEnableTileRegisters()))
      return &model->variants[i];
  }
  int32_t needed = (int32_t)model->variants[0].level;
  bool isCapped = needed <= machine;
  fail(error, LAPIDARY_ERROR_UNSUPPORTED, "the model needs %s, but %s %s",
       nameCpuLevel(needed),
       isCapped ? "option 'cpu' allows only" : "this CPU has only",
       nameCpuLevel(isCapped ? options->highestLevel : machine));
  if (needed > lowestCpuLevel)
    append(error, "; compile it with --cpu portable");
  return NULL;
}

static int32_t openBackend(lapidary_session *session, const Options *options,
                           Error *error) {
  if (options->deviceKey)
    return fail(error, LAPIDARY_ERROR_OPTION,
                "option '%s' is for a GPU, but the model runs on the CPU; drop "
                "it, or compile the model with --target cuda",
                options->deviceKey);
  const lapidary_variant *variant = pickVariant(session->model, options, error);
  if (!variant)
    return LAPIDARY_ERROR_UNSUPPORTED;

  int32_t threads = options->threads ? options->threads : osCoreCount();
  Backend *backend = osAllocate(sizeof *backend);
  Crew *crew = backend ? pool.createCrew(threads) : NULL;
  if (!crew) {
    osFree(backend);
    return failToAllocateSession(error);
  }
  *backend = (Backend){variant, threads, cpuPrefersOneStream(), crew};
  session->backend = backend;
  return LAPIDARY_OK;
}

static void closeBackend(lapidary_session *session) {
  pool.destroyCrew(session->backend->crew);
  releaseBuffers(session);
  releaseStates(session);
  osFree(session->backend);
}

static int32_t sessionLevel(const lapidary_session *session) {
  return (int32_t)session->backend->variant->level;
}

static int32_t sessionThreads(const lapidary_session *session) {
  return session->backend->threads;
}

static int32_t launch(lapidary_host *host, int64_t index, void *const *buffers,
                      int64_t effort, int64_t flops, int64_t bytes) {
  (void)flops;
  Run *run = (Run *)host;
  lapidary_session *session = run->session;
  const Backend *backend = session->backend;
  const lapidary_step *step = &session->model->steps[index];
  Job job = {backend->variant->kernels[step->kernel], buffers, session->sizes,
             backend->oneStream};
  if (pollRun(host) == LAPIDARY_OK &&
      !pool.runJob(backend->crew, &job, effort, bytes))
    run->status = fail(run->error, LAPIDARY_ERROR_DATA, "%s", step->failure);
  return run->status;
}

static int32_t launchTimed(lapidary_host *host, int64_t index,
                           void *const *buffers, int64_t effort, int64_t flops,
                           int64_t bytes) {
  Profile *profile = ((Run *)host)->session->profile;
  int64_t start = osNanoseconds();
  int32_t status = launch(host, index, buffers, effort, flops, bytes);
  noteLaunch(profile, index, start, osNanoseconds() - start);
  profile->steps[index].flops += flops;
  profile->steps[index].bytes += bytes;
  return status;
}

static int32_t readSize(lapidary_host *host, int64_t slot,
                        const void *address) {
  host->sizes[slot] = *(const int64_t *)address;
  return LAPIDARY_OK;
}

static int32_t call(lapidary_host *host, const lapidary_host_call *site) {
  Run *run = (Run *)host;
  return run->status =
             callOnHost(run->session, site, site->operands, run->error);
}

static int32_t finishLaunches(lapidary_session *session, Error *error) {
  (void)session, (void)error;
  return LAPIDARY_OK;
}

static int32_t execute(Run *run) {
  lapidary_session *session = run->session;
  run->host.weights = session->weights;
  run->host.inputs = session->inputData;
  run->host.launch = session->profile ? launchTimed : launch;
  run->host.readSize = readSize;
  run->host.call = call;

  FloatState callers;
  enterDefaultFloatState(&callers);
  session->model->program(&run->host);
  restoreFloatState(&callers);
  pool.endRun(session->backend->crew);
  return run->status != LAPIDARY_OK ? run->status
                                    : deliverOutputs(session, run->error);
}

static int32_t copyOutput(lapidary_session *session, Space space, void *to,
                          const void *from, int64_t bytes, Error *error) {
  (void)session, (void)space, (void)error;
  memmove(to, from, bytes);
  return LAPIDARY_OK;
}

static int32_t copyInput(lapidary_session *session, void *to, const void *from,
                         int64_t bytes, Error *error) {
  return copyOutput(session, Host, to, from, bytes, error);
}

static int32_t betweenRuns(lapidary_session *session, Task *task, void *context,
                           Error *error) {
  return task(session, context, error);
}

/// What the descriptor of a model points to.
const Target cpuTarget = {
    .dispatch =
        {
            SHARED_ENTRIES,
            .sessionLevel = sessionLevel,
            .sessionThreads = sessionThreads,
        },
    .space = Host,
    .alignment = 1,
    .allocators = {[Host] = &hostAllocator},
    .open = openBackend,
    .close = closeBackend,
    .execute = execute,
    .finishLaunches = finishLaunches,
    .copyOutput = copyOutput,
    .copyInput = copyInput,
    .betweenRuns = betweenRuns,
};
