// Setting a session's inputs. Each is checked alone when it is set, and against
// the others when a run starts, since shapes change one input at a time.

#include "runtime/error.h"
#include "runtime/model.h"
#include "runtime/session.h"
#include "runtime/tensor.h"

static void bindInput(lapidary_session *session, int32_t index,
                      const int64_t *shape, Space space, const void *data) {
  const lapidary_port *port = &session->model->inputs[index];
  Input *input = &session->inputs[index];
  for (int64_t axis = 0; axis < port->rank; ++axis)
    input->shape[axis] = shape[axis];
  input->bytes = tensorBytes(port, shape);
  input->isSet = true;
  input->space = space;
  session->inputData[index] = data;
}

int32_t setInputIn(Space space, lapidary_session *session, int32_t index,
                   int32_t dtype, const int64_t *shape, int32_t rank,
                   const void *data, int64_t bytes, Error *error) {
  const lapidary_port *port = portAt(session->model, Inputs, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  int32_t status = checkInputType(port, dtype, shape, rank, error);
  if (status != LAPIDARY_OK)
    return status;

  int64_t needed = tensorBytes(port, shape);
  if (bytes != needed) {
    fail(error, LAPIDARY_ERROR_TENSOR, "input '%s' has %" PRId64 " bytes, but ",
         port->name, bytes);
    appendType(error, dtype, shape, rank);
    append(error, " takes %" PRId64, needed);
    return LAPIDARY_ERROR_TENSOR;
  }
  if (bytes > 0 && !data)
    return fail(error, LAPIDARY_ERROR_ARGUMENT,
                "the data of input '%s' is NULL", port->name);
  if (bytes > 0 && (uintptr_t)data % elementBytes(port) != 0)
    return fail(error, LAPIDARY_ERROR_TENSOR,
                "input '%s' is not aligned to %" PRId64 " bytes; copy it to %s",
                port->name, elementBytes(port),
                space == Host ? "lapidary_input_buffer()'s memory"
                              : "memory that is");
  bindInput(session, index, shape, space, data);
  return LAPIDARY_OK;
}

int32_t setInput(lapidary_session *session, int32_t index, int32_t dtype,
                 const int64_t *shape, int32_t rank, const void *data,
                 int64_t bytes, Error *error) {
  return setInputIn(Host, session, index, dtype, shape, rank, data, bytes,
                    error);
}

int32_t inputBuffer(lapidary_session *session, int32_t index, int32_t dtype,
                    const int64_t *shape, int32_t rank, void **data,
                    Error *error) {
  const lapidary_port *port = portAt(session->model, Inputs, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  if (!data)
    return fail(error, LAPIDARY_ERROR_ARGUMENT, "'data' is NULL");
  int32_t status = checkInputType(port, dtype, shape, rank, error);
  if (status != LAPIDARY_OK)
    return status;

  int64_t bytes = tensorBytes(port, shape);
  Input *input = &session->inputs[index];
  status = reserve(session, &hostAllocator, &input->owned, bytes, error);
  *data = input->owned.data;
  if (status != LAPIDARY_OK) {
    input->isSet = false;
    return failWithin(error, status,
                      "cannot allocate the %" PRId64 " bytes of input '%s'",
                      bytes, port->name);
  }
  bindInput(session, index, shape, Host, *data);
  return LAPIDARY_OK;
}

int32_t resetInput(lapidary_session *session, int32_t index, Error *error) {
  const lapidary_model *model = session->model;
  const lapidary_port *port = portAt(model, Inputs, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  if (port->defaultOffset >= 0)
    bindInput(session, index, port->defaultShape, Host,
              model->weights + port->defaultOffset);
  else
    session->inputs[index].isSet = false;
  return LAPIDARY_OK;
}

/// The first input with a dimension in `slot`. There must be one.
static const lapidary_port *firstInputWith(const lapidary_model *model,
                                           int64_t slot) {
  for (const lapidary_port *port = model->inputs;; ++port)
    for (int64_t axis = 0; axis < port->rank; ++axis)
      if (port->slots[axis] == slot)
        return port;
}

int32_t bindSizes(lapidary_session *session, Error *error) {
  const lapidary_model *model = session->model;
  for (int64_t slot = 0; slot < model->sizeCount; ++slot)
    session->sizes[slot] = -1;

  for (int64_t i = 0; i < model->inputCount; ++i) {
    const lapidary_port *port = &model->inputs[i];
    if (!session->inputs[i].isSet) {
      fail(error, LAPIDARY_ERROR_STATE,
           "input '%s' is not set; give lapidary_set_input() a ", port->name);
      appendDeclaredType(error, port);
      return LAPIDARY_ERROR_STATE;
    }
    for (int64_t axis = 0; axis < port->rank; ++axis) {
      int64_t slot = port->slots[axis], size = session->inputs[i].shape[axis];
      if (slot < 0)
        continue;
      if (session->sizes[slot] >= 0 && session->sizes[slot] != size)
        return fail(error, LAPIDARY_ERROR_TENSOR,
                    "dimension '%s' is %" PRId64 " in input '%s', but %" PRId64
                    " on axis %" PRId64 " of input '%s'; they must be equal",
                    port->dimensionNames[axis], session->sizes[slot],
                    firstInputWith(model, slot)->name, size, axis, port->name);
      session->sizes[slot] = size;
    }
  }
  return LAPIDARY_OK;
}
