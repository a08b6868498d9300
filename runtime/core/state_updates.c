#include "runtime/core/state_updates.h"
#include "runtime/core/backend.h"
#include "runtime/core/states.h"
#include "runtime/core/tensor.h"
#include "runtime/error.h"

static bool growsAlong(const State *state, int64_t axis) {
  return state->info->grows && axis == state->info->outerAxis;
}

/// The size that the model and this run's inputs leave a state on `axis`.
static int64_t firstSize(const lapidary_session *session, const State *state,
                         int64_t axis) {
  int64_t slot = state->info->sources[axis];
  if (growsAlong(state, axis))
    return 0;
  return slot >= 0 ? session->sizes[slot] : state->type->shape[axis];
}

static int32_t bindState(lapidary_session *session, State *state,
                         Error *error) {
  const lapidary_part *type = state->type;
  int64_t *shape = session->inputs[state->info->input].shape;
  for (int64_t axis = 0; axis < type->rank; ++axis) {
    int64_t size = firstSize(session, state, axis);
    shape[axis] = state->isFirst ? size : state->shape[axis];
    if (shape[axis] != size && !growsAlong(state, axis))
      return fail(error, LAPIDARY_ERROR_TENSOR,
                  "state '%s' has the size %" PRId64 " on axis %" PRId64
                  ", but these inputs call for %" PRId64
                  "; call lapidary_reset_state() before that size changes",
                  type->name, shape[axis], axis, size);
    if (type->slots[axis] >= 0)
      session->sizes[type->slots[axis]] = shape[axis];
  }
  if (state->isFirst && tensorBytes(type->dtype, shape, type->rank) != 0) {
    int32_t status = fillSpare(session, state, shape, NULL, error);
    if (status != LAPIDARY_OK)
      return status;
    swapBuffers(state);
  }
  bindPart(session, state->info->input, shape, targetOf(session)->space,
           state->buffer.data);
  return LAPIDARY_OK;
}

int32_t bindStates(lapidary_session *session, Error *error) {
  int32_t status = LAPIDARY_OK;
  for (int64_t i = 0; i < session->model->stateCount && status == LAPIDARY_OK;
       ++i)
    status = bindState(session, &session->states[i], error);
  return status;
}

/// Notes the shape of a state's next value in its output, and that the value
/// goes to `place`, if the next run could take it.
static int32_t expectValue(lapidary_session *session, State *state,
                           const int64_t *shape, StatePlace place,
                           Error *error) {
  const lapidary_part *type = state->type;
  const int64_t *old = session->inputs[state->info->input].shape;
  Output *output = &session->outputs[state->info->output];
  int64_t outer = state->info->outerAxis;
  bool fits = true;
  for (int64_t axis = 0; axis < type->rank; ++axis) {
    output->shape[axis] = shape[axis == outer ? 0 : axis + (axis < outer)];
    fits &= output->shape[axis] == old[axis] || growsAlong(state, axis);
  }
  output->bytes = tensorBytes(type->dtype, output->shape, type->rank);
  // A branch that has nothing new for a state gives an empty placeholder.
  if (output->bytes == 0 && !fits)
    return LAPIDARY_OK;
  if (output->bytes >= 0 && fits) {
    state->next = place;
    return LAPIDARY_OK;
  }
  fail(error, LAPIDARY_ERROR_TENSOR, "state '%s' is ", type->name);
  appendType(error, type->dtype, old, type->rank);
  append(error, ", but these inputs make output '%s' ",
         session->model->outputs[state->info->output].name);
  appendType(error, type->dtype, output->shape, type->rank);
  append(error, ", which the next run could not take");
  return LAPIDARY_ERROR_TENSOR;
}

/// As `reserveState`, once the launches so far are done with the old memory.
static int32_t makeRoom(lapidary_session *session, State *state, Buffer *buffer,
                        int64_t bytes, int64_t keep, Error *error) {
  int32_t status = LAPIDARY_OK;
  if (buffer->data && bytes > buffer->capacity)
    status = targetOf(session)->finishLaunches(session, error);
  return status != LAPIDARY_OK
             ? status
             : reserveState(session, state, buffer, bytes, keep, error);
}

int32_t replaceState(lapidary_session *session, State *state,
                     const int64_t *shape, void **data, Error *error) {
  int32_t status = expectValue(session, state, shape, InSpare, error);
  if (status == LAPIDARY_OK)
    status = makeRoom(session, state, &state->spare,
                      session->outputs[state->info->output].bytes, 0, error);
  *data = state->spare.data;
  return status;
}

int32_t updateState(lapidary_session *session, State *state,
                    const int64_t *shape, int64_t first, int64_t end,
                    void **data, Error *error) {
  int64_t old = session->inputs[state->info->input].bytes;
  int32_t status = expectValue(session, state, shape, InPlace, error);
  if (status == LAPIDARY_OK)
    status = makeRoom(session, state, &state->buffer,
                      session->outputs[state->info->output].bytes, old, error);
  session->inputData[state->info->input] = *data = state->buffer.data;

  first = first > 0 ? first : 0;
  end = end < old ? end : old;
  if (status != LAPIDARY_OK || first >= end)
    return status;
  const Target *target = targetOf(session);
  status = makeRoom(session, state, &state->spare, end - first, 0, error);
  if (status == LAPIDARY_OK)
    status = target->copyOutput(session, target->space, state->spare.data,
                                (char *)*data + first, end - first, error);
  if (status == LAPIDARY_OK) {
    state->savedOffset = first;
    state->savedBytes = end - first;
  }
  return status;
}

void commitStates(lapidary_session *session) {
  for (int64_t i = 0; i < session->model->stateCount; ++i) {
    State *state = &session->states[i];
    if (state->next == InSpare)
      swapBuffers(state);
    if (state->next != Nowhere)
      setStateShape(state, session->outputs[state->info->output].shape);
    state->next = Nowhere;
    state->savedBytes = 0;
  }
}

static int32_t putBack(lapidary_session *session, void *context, Error *error) {
  const State *state = context;
  const Target *target = targetOf(session);
  return target->copyOutput(session, target->space,
                            (char *)state->buffer.data + state->savedOffset,
                            state->spare.data, state->savedBytes, error);
}

void restoreStates(lapidary_session *session) {
  for (int64_t i = 0; i < session->model->stateCount; ++i) {
    State *state = &session->states[i];
    // A copy fails only on a device that is lost, as the run has reported.
    Error ignored;
    if (state->savedBytes > 0)
      targetOf(session)->betweenRuns(session, putBack, state, &ignored);
    state->next = Nowhere;
    state->savedBytes = 0;
  }
}
