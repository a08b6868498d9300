#include "runtime/core/inputs.h"
#include "runtime/core/model.h"
#include "runtime/core/session.h"
#include "runtime/core/tensor.h"
#include "runtime/core/texts.h"
#include "runtime/error.h"

/// The part with the elements of a port's tensor, or with a map's values.
static int64_t valuesPart(const lapidary_port *port) {
  return port->part + hasKeys(port);
}

/// As `bindPart`, for a part of `port`, which may leave the rank open.
static void bindTensor(lapidary_session *session, const lapidary_port *port,
                       int64_t index, const int64_t *shape, int32_t rank,
                       Space space, const void *data) {
  if (!hasRows(port)) {
    bindPart(session, index, shape, space, data);
    return;
  }
  int64_t count = countElements(shape, rank);
  bindPart(session, index, &count, space, data);
  Input *sizes = &session->inputs[index + 1];
  sizes->isSet = true;
  sizes->shape[1] = rank;
  for (int axis = 0; axis < MaxSequenceRank; ++axis)
    sizes->shape[2 + axis] = axis < rank ? shape[axis] : 1;
}

static int32_t setTexts(lapidary_session *session, const lapidary_port *port,
                        int64_t index, const int64_t *shape, int32_t rank,
                        Texts texts, Error *error) {
  int32_t status = copyTexts(session, index, texts, 0, error);
  if (status == LAPIDARY_OK)
    bindTensor(session, port, index, shape, rank, Host, NULL);
  return status;
}

static int32_t refuseStrings(const lapidary_part *part, Error *error) {
  return fail(error, LAPIDARY_ERROR_ARGUMENT,
              "input '%s' holds strings; give them to "
              "lapidary_set_string_input()",
              part->name);
}

static int32_t setPart(Space space, lapidary_session *session,
                       const lapidary_port *port, int64_t index, int32_t dtype,
                       const int64_t *shape, int32_t rank, const void *data,
                       int64_t bytes, Error *error) {
  const lapidary_part *part =
      hasRows(port) ? port->type : &session->model->inputs[index];
  if (part->dtype == LAPIDARY_STRING && space != Host)
    return refuseStrings(part, error);
  int32_t status = checkInput(part, dtype, shape, rank, data, bytes, error);
  if (status != LAPIDARY_OK)
    return status;
  if (dtype == LAPIDARY_STRING)
    return setTexts(session, port, index, shape, rank,
                    viewTexts(data, countElements(shape, rank), bytes), error);
  bindTensor(session, port, index, shape, rank, space, data);
  return LAPIDARY_OK;
}

int32_t setInputIn(Space space, lapidary_session *session, int32_t index,
                   int32_t dtype, const int64_t *shape, int32_t rank,
                   const void *data, int64_t bytes, Error *error) {
  const lapidary_port *port =
      portWith(Values, session->model, Inputs, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  return setPart(space, session, port, valuesPart(port), dtype, shape, rank,
                 data, bytes, error);
}

int32_t setInput(lapidary_session *session, int32_t index, int32_t dtype,
                 const int64_t *shape, int32_t rank, const void *data,
                 int64_t bytes, Error *error) {
  return setInputIn(Host, session, index, dtype, shape, rank, data, bytes,
                    error);
}

int32_t setStringInput(lapidary_session *session, int32_t index,
                       const int64_t *shape, int32_t rank,
                       const char *const *texts, const int64_t *lengths,
                       Error *error) {
  const lapidary_port *port =
      portWith(Values, session->model, Inputs, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  int32_t status =
      checkInputType(port->type, LAPIDARY_STRING, shape, rank, error);
  if (status != LAPIDARY_OK)
    return status;
  int64_t count = countElements(shape, rank);
  if (count > 0 && !texts)
    return fail(error, LAPIDARY_ERROR_ARGUMENT, "'texts' is NULL");
  return setTexts(session, port, valuesPart(port), shape, rank,
                  (Texts){count, texts, lengths}, error);
}

int32_t setInputKeys(lapidary_session *session, int32_t index, int32_t dtype,
                     int64_t count, const void *keys, int64_t bytes,
                     Error *error) {
  const lapidary_port *port =
      portWith(Keys, session->model, Inputs, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  int32_t status = setPart(Host, session, port, port->part, dtype, &count, 1,
                           keys, bytes, error);
  if (status == LAPIDARY_OK)
    return status;
  return failWithin(error, status, "cannot set the keys");
}

int32_t inputBuffer(lapidary_session *session, int32_t index, int32_t dtype,
                    const int64_t *shape, int32_t rank, void **data,
                    Error *error) {
  const lapidary_port *port =
      portWith(Values, session->model, Inputs, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  if (!data)
    return fail(error, LAPIDARY_ERROR_ARGUMENT, "'data' is NULL");
  if (port->type->dtype == LAPIDARY_STRING)
    return refuseStrings(port->type, error);
  int32_t status = checkInputType(port->type, dtype, shape, rank, error);
  if (status != LAPIDARY_OK)
    return status;

  Input *input = &session->inputs[valuesPart(port)];
  status = extendInput(port->type, &input->owned,
                       tensorBytes(dtype, shape, rank), 0, error);
  *data = input->owned.data;
  if (status == LAPIDARY_OK)
    bindTensor(session, port, valuesPart(port), shape, rank, Host, *data);
  else
    input->isSet = false;
  return status;
}

int32_t resetInput(lapidary_session *session, int32_t index, Error *error) {
  const lapidary_model *model = session->model;
  const lapidary_port *port = portAt(model, Inputs, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  for (int64_t i = port->part; i <= lastPart(port); ++i) {
    const lapidary_part *part = &model->inputs[i];
    session->inputs[i].isSet = false;
    session->inputs[i].textBytes = -1;
    if (part->defaultOffset >= 0)
      bindPart(session, i, part->defaultShape, Host,
               session->weights + part->defaultOffset);
  }
  return LAPIDARY_OK;
}
