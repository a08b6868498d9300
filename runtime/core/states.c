#include "runtime/core/states.h"
#include "runtime/core/backend.h"
#include "runtime/core/tensor.h"
#include "runtime/error.h"
#include "runtime/os/os.h"

#include <string.h>

int32_t stateCount(const lapidary_model *model) {
  return (int32_t)model->stateCount;
}

static const lapidary_part *typeAt(const lapidary_model *model, int32_t index) {
  return &model->inputs[model->states[index].input];
}

static int32_t appendStates(Error *error, const lapidary_model *model) {
  append(error, "; the model has %s",
         model->stateCount ? "" : "none, since no --state was given");
  for (int32_t i = 0; i < model->stateCount; ++i)
    append(error, "%s%d '%s'", i ? ", " : "", i, typeAt(model, i)->name);
  return LAPIDARY_ERROR_ARGUMENT;
}

static int32_t checkIndex(const lapidary_model *model, int32_t index,
                          Error *error) {
  if (index >= 0 && index < model->stateCount)
    return LAPIDARY_OK;
  fail(error, LAPIDARY_ERROR_ARGUMENT, "there is no state %d", index);
  return appendStates(error, model);
}

int32_t stateInfo(const lapidary_model *model, int32_t index, const char **name,
                  int32_t *dtype, const int64_t **shape, int32_t *rank,
                  int32_t *growingAxis, Error *error) {
  int32_t status = checkIndex(model, index, error);
  if (status != LAPIDARY_OK)
    return status;
  const lapidary_state *info = &model->states[index];
  const lapidary_part *type = typeAt(model, index);
  if (name)
    *name = type->name;
  if (dtype)
    *dtype = (int32_t)type->dtype;
  if (shape)
    *shape = type->shape;
  if (rank)
    *rank = (int32_t)type->rank;
  if (growingAxis)
    *growingAxis = info->grows ? (int32_t)info->outerAxis : -1;
  return LAPIDARY_OK;
}

int32_t findState(const lapidary_model *model, const char *name, int32_t *index,
                  Error *error) {
  if (!name || !index)
    return fail(error, LAPIDARY_ERROR_ARGUMENT, "'name' or 'index' is NULL");
  for (int32_t i = 0; i < model->stateCount; ++i) {
    if (strcmp(typeAt(model, i)->name, name) == 0) {
      *index = i;
      return LAPIDARY_OK;
    }
  }
  fail(error, LAPIDARY_ERROR_ARGUMENT, "there is no state '%s'", name);
  return appendStates(error, model);
}

/// 0 for a state that does not grow.
static int64_t lengthOf(const State *state) {
  return state->info->grows ? state->shape[state->info->outerAxis] : 0;
}

void setStateShape(State *state, const int64_t *shape) {
  for (int64_t axis = 0; axis < state->type->rank; ++axis)
    state->shape[axis] = shape[axis];
  state->isFirst = state->info->grows
                       ? lengthOf(state) == 0
                       : countElements(shape, state->type->rank) == 0;
}

void swapBuffers(State *state) {
  Buffer spare = state->spare;
  state->spare = state->buffer;
  state->buffer = spare;
}

int32_t resetState(lapidary_session *session, Error *error) {
  (void)error;
  for (int64_t i = 0; i < session->model->stateCount; ++i) {
    State *state = &session->states[i];
    const int64_t *declared = state->type->shape;
    for (int64_t axis = 0; axis < state->type->rank; ++axis)
      state->shape[axis] = declared[axis] < 0 ? 0 : declared[axis];
    state->isFirst = true;
  }
  return LAPIDARY_OK;
}

int32_t truncateState(lapidary_session *session, int64_t length, Error *error) {
  if (length < 0)
    return fail(error, LAPIDARY_ERROR_ARGUMENT,
                "the length %" PRId64 " is negative", length);
  for (int64_t i = 0; i < session->model->stateCount; ++i) {
    State *state = &session->states[i];
    if (lengthOf(state) > length) {
      state->shape[state->info->outerAxis] = length;
      state->isFirst = length == 0;
    }
  }
  return LAPIDARY_OK;
}

int32_t getStateLength(const lapidary_session *session, int64_t *length,
                       Error *error) {
  (void)error;
  int64_t longest = 0;
  for (int64_t i = 0; i < session->model->stateCount; ++i)
    if (lengthOf(&session->states[i]) > longest)
      longest = lengthOf(&session->states[i]);
  if (length)
    *length = longest;
  return LAPIDARY_OK;
}

/// Copies a state of `shape`, which is not empty, from the model's layout to
/// the session's if `isInward`, and else back.
static void rearrange(const State *state, const int64_t *shape, bool isInward,
                      char *to, const char *from) {
  int64_t axis = state->info->outerAxis, rank = state->type->rank;
  int64_t before = countElements(shape, axis), length = rank ? shape[axis] : 1;
  int64_t cell = tensorBytes(state->type->dtype, shape, rank) / before / length;
  int64_t rows = isInward ? before : length, columns = before * length / rows;
  for (int64_t row = 0; row < rows; ++row)
    for (int64_t column = 0; column < columns; ++column, from += cell)
      memcpy(to + (column * rows + row) * cell, from, cell);
}

static int32_t failToHold(const State *state, int32_t status, int64_t bytes,
                          Error *error) {
  return failWithin(error, status,
                    "cannot allocate the %" PRId64 " bytes of state '%s'",
                    bytes, state->type->name);
}

int32_t reserveState(lapidary_session *session, State *state, Buffer *buffer,
                     int64_t bytes, int64_t keep, Error *error) {
  if (buffer->data && bytes <= buffer->capacity)
    return LAPIDARY_OK;
  int64_t least = bytes > 0 ? bytes : 1, ample = least;
  if (state->info->grows && least < INT64_MAX / 2)
    ample += least / 2;
  const Target *target = targetOf(session);
  int32_t status = target->allocators[target->space]->replace(
      session, buffer, least, ample, keep, error);
  return status == LAPIDARY_OK ? status
                               : failToHold(state, status, bytes, error);
}

/// A copy between a state's memory and the host's, in the session's layout.
typedef struct {
  State *state;
  Buffer host;
  int64_t bytes;
} Transfer;

static int32_t upload(lapidary_session *session, void *context, Error *error) {
  const Transfer *transfer = context;
  State *state = transfer->state;
  int32_t status =
      reserveState(session, state, &state->spare, transfer->bytes, 0, error);
  if (status != LAPIDARY_OK)
    return status;
  return targetOf(session)->copyInput(
      session, state->spare.data, transfer->host.data, transfer->bytes, error);
}

static int32_t download(lapidary_session *session, void *context,
                        Error *error) {
  const Transfer *transfer = context;
  return targetOf(session)->copyOutput(session, Host, transfer->host.data,
                                       transfer->state->buffer.data,
                                       transfer->bytes, error);
}

int32_t fillSpare(lapidary_session *session, State *state, const int64_t *shape,
                  const void *data, Error *error) {
  int64_t bytes = tensorBytes(state->type->dtype, shape, state->type->rank);
  if (bytes == 0)
    return LAPIDARY_OK;
  Transfer transfer = {.state = state, .bytes = bytes};
  int32_t status = reserve(NULL, &hostAllocator, &transfer.host, bytes, error);
  if (status != LAPIDARY_OK)
    return failToHold(state, status, bytes, error);
  if (data)
    rearrange(state, shape, true, transfer.host.data, data);
  else
    memset(transfer.host.data, 0, bytes);
  status = targetOf(session)->betweenRuns(session, upload, &transfer, error);
  osFree(transfer.host.data);
  return status;
}

int32_t setState(lapidary_session *session, int32_t index, int32_t dtype,
                 const int64_t *shape, int32_t rank, const void *data,
                 int64_t bytes, Error *error) {
  int32_t status = checkIndex(session->model, index, error);
  if (status != LAPIDARY_OK)
    return status;
  State *state = &session->states[index];
  status = checkInput(state->type, dtype, shape, rank, data, bytes, error);
  if (status != LAPIDARY_OK)
    return failWithin(error, status, "cannot set the state");
  status = fillSpare(session, state, shape, data, error);
  if (status == LAPIDARY_OK) {
    swapBuffers(state);
    setStateShape(state, shape);
  }
  return status;
}

static int32_t copyElements(lapidary_session *session, State *state, char *to,
                            int64_t bytes, Error *error) {
  if (state->isFirst || bytes == 0) {
    memset(to, 0, bytes);
    return LAPIDARY_OK;
  }
  Transfer transfer = {.state = state, .bytes = bytes};
  int32_t status = reserve(NULL, &hostAllocator, &transfer.host, bytes, error);
  if (status == LAPIDARY_OK)
    status =
        targetOf(session)->betweenRuns(session, download, &transfer, error);
  if (status == LAPIDARY_OK)
    rearrange(state, state->shape, false, to, transfer.host.data);
  osFree(transfer.host.data);
  return status;
}

int32_t getState(lapidary_session *session, int32_t index,
                 const int64_t **shape, int32_t *rank, const void **data,
                 Error *error) {
  int32_t status = checkIndex(session->model, index, error);
  if (status != LAPIDARY_OK)
    return status;
  State *state = &session->states[index];
  const lapidary_part *type = state->type;
  int64_t bytes = data ? tensorBytes(type->dtype, state->shape, type->rank) : 0;
  int64_t shapeBytes = type->rank * (int64_t)sizeof(int64_t);
  int64_t start = (shapeBytes + CacheLineBytes - 1) & -CacheLineBytes;
  status = reserve(NULL, &hostAllocator, &state->copy, start + bytes, error);
  if (status == LAPIDARY_OK)
    status = copyElements(session, state, (char *)state->copy.data + start,
                          bytes, error);
  if (status != LAPIDARY_OK)
    return failToHold(state, status, bytes, error);
  if (shape)
    *shape = memcpy(state->copy.data, state->shape, shapeBytes);
  if (rank)
    *rank = (int32_t)type->rank;
  if (data)
    *data = (char *)state->copy.data + start;
  return LAPIDARY_OK;
}
