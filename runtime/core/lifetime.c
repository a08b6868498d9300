#include "runtime/core/lifetime.h"
#include "runtime/core/backend.h"
#include "runtime/core/inputs.h"
#include "runtime/core/profile.h"
#include "runtime/core/states.h"
#include "runtime/core/weights.h"
#include "runtime/error.h"
#include "runtime/os/os.h"

static size_t sumRanks(const lapidary_part *parts, int64_t count) {
  size_t sum = 0;
  for (int64_t i = 0; i < count; ++i)
    sum += parts[i].rank;
  return sum;
}

static void *carve(char **cursor, size_t bytes) {
  *cursor += bytes;
  return *cursor - bytes;
}

/// Allocates a zeroed session and all its tables as one block.
static lapidary_session *allocateSession(const lapidary_model *model) {
  size_t inputs = model->inputCount * sizeof(Input);
  size_t inputData = model->inputCount * sizeof(void *);
  size_t outputs = model->outputCount * sizeof(Output);
  size_t states = model->stateCount * sizeof(State);
  size_t arenas = model->arenaCount * sizeof(Buffer);
  size_t sizes = model->sizeCount * sizeof(int64_t);
  size_t dimensions = sumRanks(model->inputs, model->inputCount) +
                      sumRanks(model->outputs, model->outputCount);
  for (int64_t i = 0; i < model->stateCount; ++i)
    dimensions += model->inputs[model->states[i].input].rank;
  size_t total = sizeof(lapidary_session) + inputs + inputData + outputs +
                 states + arenas + sizes + dimensions * sizeof(int64_t);
  char *cursor = allocateZeroed(total);
  if (!cursor)
    return NULL;

  lapidary_session *session = carve(&cursor, sizeof *session);
  session->inputs = carve(&cursor, inputs);
  session->inputData = carve(&cursor, inputData);
  session->outputs = carve(&cursor, outputs);
  session->states = carve(&cursor, states);
  session->arenas = carve(&cursor, arenas);
  session->sizes = carve(&cursor, sizes);
  for (int64_t i = 0; i < model->inputCount; ++i)
    session->inputs[i].shape =
        carve(&cursor, model->inputs[i].rank * sizeof(int64_t));
  for (int64_t i = 0; i < model->outputCount; ++i)
    session->outputs[i].shape =
        carve(&cursor, model->outputs[i].rank * sizeof(int64_t));
  for (int64_t i = 0; i < model->stateCount; ++i) {
    State *state = &session->states[i];
    state->info = &model->states[i];
    state->type = &model->inputs[state->info->input];
    state->shape = carve(&cursor, state->type->rank * sizeof(int64_t));
    session->outputs[state->info->output].state = state;
  }
  return session;
}

static int32_t findWeights(lapidary_session *session, const Options *options,
                           Error *error) {
  const lapidary_model *model = session->model;
  if (model->weightsFile)
    return model->weightsFile->loader->map(session, options, error);
  if (options->weights.start)
    return fail(error, LAPIDARY_ERROR_OPTION,
                "option 'weights' names a file, but the model's weights are in "
                "its library; drop it, or compile with --weights external");
  session->weights = model->weights;
  return LAPIDARY_OK;
}

static int32_t openSession(lapidary_session *session, const Options *options,
                           Error *error) {
  int32_t status = findWeights(session, options, error);
  if (status != LAPIDARY_OK)
    return status;
  for (int32_t i = 0; i < session->model->inputPorts.count; ++i)
    resetInput(session, i, error);
  resetState(session, error);
  if (options->profile)
    session->profile = createProfile(session->model);
  if ((options->profile && !session->profile) ||
      !openStringTable(&session->strings, session->model))
    return failToAllocateSession(error);
  return targetOf(session)->open(session, options, error);
}

int32_t createSession(const lapidary_model *model, const char *optionText,
                      lapidary_session **result, Error *error) {
  if (!result)
    return fail(error, LAPIDARY_ERROR_ARGUMENT, "'session' is NULL");
  Options options;
  int32_t status = parseOptions(optionText, &options, error);
  if (status != LAPIDARY_OK)
    return status;
  lapidary_session *session = allocateSession(model);
  if (!session)
    return failToAllocateSession(error);
  session->dispatch = model->dispatch;
  session->model = model;
  session->seed = options.seed;
  status = openSession(session, &options, error);
  if (status == LAPIDARY_OK)
    *result = session;
  else
    destroySession(session);
  return status;
}

void releaseBuffers(lapidary_session *session) {
  const Target *target = targetOf(session);
  const lapidary_model *model = session->model;
  for (int64_t i = 0; i < model->arenaCount; ++i)
    target->allocators[target->space]->release(session, &session->arenas[i]);
  for (int64_t i = 0; i < model->outputCount; ++i)
    for (Space space = 0; space <= target->space; ++space)
      for (OutputStore *store = &session->outputs[i].stores[space]; store;
           store = store->next)
        if (!overlapsInput(session, store->buffer.data, store->buffer.capacity))
          target->allocators[space]->release(session, &store->buffer);
}

void releaseStates(lapidary_session *session) {
  const Target *target = targetOf(session);
  for (int64_t i = 0; i < session->model->stateCount; ++i) {
    State *state = &session->states[i];
    target->allocators[target->space]->release(session, &state->buffer);
    target->allocators[target->space]->release(session, &state->spare);
    hostAllocator.release(session, &state->copy);
  }
}

static void freeAddedStores(const OutputStore *first) {
  for (OutputStore *store = first->next, *next; store; store = next) {
    next = store->next;
    osFree(store);
  }
}

void destroySession(lapidary_session *session) {
  const lapidary_model *model = session->model;
  // No input keeps a buffer from being released now.
  for (int64_t i = 0; i < model->inputCount; ++i)
    session->inputs[i].bytes = 0;
  if (session->backend)
    targetOf(session)->close(session);
  for (int64_t i = 0; i < model->inputCount; ++i) {
    osFree(session->inputs[i].owned.data);
    osFree(session->inputs[i].derived.data);
  }
  for (int64_t i = 0; i < model->outputCount; ++i) {
    osFree(session->outputs[i].texts.data);
    for (Space space = 0; space < SpaceCount; ++space)
      freeAddedStores(&session->outputs[i].stores[space]);
  }
  for (int64_t i = 0; i < session->scratchCount; ++i)
    osFree(((Buffer *)session->scratch.data)[i].data);
  osFree(session->scratch.data);
  osFree(session->profile);
  closeStringTable(&session->strings);
  if (model->weightsFile && session->weights)
    model->weightsFile->loader->unmap(session);
  osFree(session);
}
