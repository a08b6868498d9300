#include "runtime/session.h"
#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/options.h"
#include "runtime/os.h"

#include <string.h>

/// Returns the best variant that may run, or NULL with a message.
static const lapidary_variant *
pickVariant(const lapidary_model *model, const Options *options, Error *error) {
  int32_t machine = cpuLevel();
  for (int64_t i = model->variantCount - 1; i >= 0; --i) {
    int64_t level = model->variants[i].level;
    if (level <= machine && level <= options->highestLevel)
      return &model->variants[i];
  }
  int64_t needed = model->variants[0].level;
  bool isCapped = needed <= machine;
  fail(error, LAPIDARY_ERROR_UNSUPPORTED,
       "the model needs x86-64-v%" PRId64 ", but %s x86-64-v%d", needed,
       isCapped ? "option 'cpu' allows only" : "this CPU has only",
       isCapped ? options->highestLevel : machine);
  if (needed > 2)
    append(error, "; compile it with --cpu portable");
  return NULL;
}

static size_t sumRanks(const lapidary_port *ports, int64_t count) {
  size_t sum = 0;
  for (int64_t i = 0; i < count; ++i)
    sum += ports[i].rank;
  return sum;
}

static void *carve(char **cursor, size_t bytes) {
  *cursor += bytes;
  return *cursor - bytes;
}

/// Allocates a zeroed session and all its tables as one block.
static lapidary_session *allocateSession(const lapidary_model *model,
                                         bool profile) {
  size_t inputs = model->inputCount * sizeof(Input);
  size_t inputData = model->inputCount * sizeof(void *);
  size_t outputs = model->outputCount * sizeof(Output);
  size_t arenas = model->arenaCount * sizeof(Buffer);
  size_t sizes = model->sizeCount * sizeof(int64_t);
  size_t steps = profile ? model->stepCount * sizeof(StepProfile) : 0;
  size_t dimensions = sumRanks(model->inputs, model->inputCount) +
                      sumRanks(model->outputs, model->outputCount);
  size_t total = sizeof(lapidary_session) + inputs + inputData + outputs +
                 arenas + sizes + steps + dimensions * sizeof(int64_t);
  char *cursor = osAllocate(total);
  if (!cursor)
    return NULL;
  memset(cursor, 0, total);

  lapidary_session *session = carve(&cursor, sizeof *session);
  session->inputs = carve(&cursor, inputs);
  session->inputData = carve(&cursor, inputData);
  session->outputs = carve(&cursor, outputs);
  session->arenas = carve(&cursor, arenas);
  session->sizes = carve(&cursor, sizes);
  session->profile = profile ? carve(&cursor, steps) : NULL;
  for (int64_t i = 0; i < model->inputCount; ++i)
    session->inputs[i].shape =
        carve(&cursor, model->inputs[i].rank * sizeof(int64_t));
  for (int64_t i = 0; i < model->outputCount; ++i)
    session->outputs[i].shape =
        carve(&cursor, model->outputs[i].rank * sizeof(int64_t));
  return session;
}

int32_t createSession(const lapidary_model *model, const char *optionText,
                      lapidary_session **result, Error *error) {
  if (!result)
    return fail(error, LAPIDARY_ERROR_ARGUMENT, "'session' is NULL");
  Options options;
  int32_t status = parseOptions(optionText, &options, error);
  if (status != LAPIDARY_OK)
    return status;
  const lapidary_variant *variant = pickVariant(model, &options, error);
  if (!variant)
    return LAPIDARY_ERROR_UNSUPPORTED;

  int32_t threads = options.threads ? options.threads : osCoreCount();
  lapidary_session *session = allocateSession(model, options.profile);
  Pool *pool = session ? createPool(threads) : NULL;
  if (!pool) {
    osFree(session);
    return fail(error, LAPIDARY_ERROR_MEMORY, "out of memory for a session");
  }
  session->dispatch = model->dispatch;
  session->model = model;
  session->variant = variant;
  session->threads = threads;
  session->pool = pool;
  for (int32_t i = 0; i < model->inputCount; ++i)
    resetInput(session, i, error);
  *result = session;
  return LAPIDARY_OK;
}

static void freeStores(OutputStore *first) {
  osFree(first->buffer.data);
  for (OutputStore *store = first->next, *next; store; store = next) {
    next = store->next;
    osFree(store->buffer.data);
    osFree(store);
  }
}

void destroySession(lapidary_session *session) {
  const lapidary_model *model = session->model;
  destroyPool(session->pool);
  for (int64_t i = 0; i < model->inputCount; ++i)
    osFree(session->inputs[i].owned.data);
  for (int64_t i = 0; i < model->outputCount; ++i)
    freeStores(&session->outputs[i].store);
  for (int64_t i = 0; i < model->arenaCount; ++i)
    osFree(session->arenas[i].data);
  osFree(session);
}

int32_t sessionLevel(const lapidary_session *session) {
  return (int32_t)session->variant->level;
}

int32_t sessionThreads(const lapidary_session *session) {
  return session->threads;
}

int32_t getStepProfile(const lapidary_session *session, int32_t index,
                       const char **nodes, int64_t *nanoseconds, int64_t *flops,
                       int64_t *bytes, Error *error) {
  const lapidary_model *model = session->model;
  if (!session->profile)
    return fail(error, LAPIDARY_ERROR_STATE,
                "the session keeps no profile; create it with profile=1");
  if (index < 0 || index >= model->stepCount)
    return fail(error, LAPIDARY_ERROR_ARGUMENT,
                "there is no step %d; the model has %" PRId64, index,
                model->stepCount);
  if (nodes)
    *nodes = model->steps[index].nodes;
  if (nanoseconds)
    *nanoseconds = session->profile[index].nanoseconds;
  if (flops)
    *flops = session->profile[index].flops;
  if (bytes)
    *bytes = session->profile[index].bytes;
  return LAPIDARY_OK;
}
