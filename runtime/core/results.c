#include "runtime/core/results.h"
#include "runtime/core/sequences.h"
#include "runtime/core/tensor.h"
#include "runtime/core/texts.h"
#include "runtime/error.h"

static bool hasValue(const lapidary_session *session,
                     const lapidary_port *port) {
  return !port->isOptional ||
         *(const int64_t *)session->outputs[port->part - 1].data[Host] != 0;
}

/// Gives the strings of a part their pointers and lengths, tensor by tensor.
static int32_t spellPart(lapidary_session *session, const lapidary_port *port,
                         int64_t index, Error *error) {
  Output *output = &session->outputs[index];
  const int64_t *numbers = output->data[Host];
  int64_t count = output->bytes / (int64_t)sizeof *numbers;
  int32_t status = reserve(session, &hostAllocator, &output->texts,
                           count * SpelledBytes, error);
  if (status != LAPIDARY_OK)
    return failWithin(error, status, "cannot give the strings of output '%s'",
                      port->type->name);
  char *data = output->texts.data;
  if (!hasRows(port)) {
    spellOut(&session->strings, numbers, count, data);
    return LAPIDARY_OK;
  }
  Rows rows = resultRows(session, port);
  for (const lapidary_sequence_row *row = rows.first; row != rows.end; ++row)
    spellOut(&session->strings, numbers + row->offset,
             countElements(row->shape, row->rank),
             data + row->offset * SpelledBytes);
  return LAPIDARY_OK;
}

int32_t finishResults(lapidary_session *session, Error *error) {
  const lapidary_model *model = session->model;
  int32_t status = LAPIDARY_OK;
  for (int64_t p = 0; p < model->outputPorts.count; ++p) {
    const lapidary_port *port = &model->outputPorts.ports[p];
    if (!hasValue(session, port))
      continue;
    if (hasRows(port) && isPacked(port->type->dtype))
      packSequence(session, port);
    for (int64_t i = port->part; i <= lastPart(port); ++i)
      if (status == LAPIDARY_OK && model->outputs[i].dtype == LAPIDARY_STRING)
        status = spellPart(session, port, i, error);
  }
  return status;
}

int32_t refuseToMove(const lapidary_port *port, Error *error) {
  return fail(error, LAPIDARY_ERROR_ARGUMENT,
              "output '%s' %s, so it stays in the session's memory on the "
              "host; read it with lapidary_get_output()",
              port->type->name,
              hasRows(port) ? "has no fixed rank" : "holds strings");
}

static int32_t checkHasRun(const lapidary_session *session,
                           const lapidary_port *port, Error *error) {
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  if (session->hasResults)
    return LAPIDARY_OK;
  return fail(error, LAPIDARY_ERROR_STATE,
              "output '%s' has no value until lapidary_run() succeeds",
              port->type->name);
}

int32_t findResult(Aspect aspect, const lapidary_session *session,
                   int32_t index, const lapidary_port **port, Error *error) {
  *port = portWith(aspect, session->model, Outputs, index, error);
  int32_t status = checkHasRun(session, *port, error);
  if (status != LAPIDARY_OK || hasValue(session, *port))
    return status;
  return fail(error, LAPIDARY_ERROR_STATE,
              "output '%s' is absent; ask lapidary_output_present() first",
              (*port)->type->name);
}

const void *resultData(const lapidary_session *session, int64_t index,
                       int64_t offset) {
  const Output *output = &session->outputs[index];
  int64_t dtype = session->model->outputs[index].dtype;
  if (dtype == LAPIDARY_STRING)
    return (const char *)output->texts.data + offset * SpelledBytes;
  return (const char *)output->data[Host] + offset * dtypeBytes(dtype);
}

int32_t getOutputIn(Space space, lapidary_session *session, int32_t index,
                    const int64_t **shape, int32_t *rank, const void **data,
                    Error *error) {
  const lapidary_port *port;
  int32_t status = findResult(Values, session, index, &port, error);
  if (status != LAPIDARY_OK)
    return status;
  if (space != Host && staysOnHost(port))
    return refuseToMove(port, error);
  if (hasRows(port))
    return describeRow(session, port, 0, shape, rank, data);
  const Output *output = &session->outputs[lastPart(port)];
  if (data && !output->data[space])
    return fail(error, LAPIDARY_ERROR_STATE,
                "output '%s' was left on the device; call "
                "lapidary_get_device_output(), or lapidary_set_output() before "
                "the run",
                port->type->name);
  if (shape)
    *shape = output->shape;
  if (rank)
    *rank = (int32_t)port->type->rank;
  if (data)
    *data = space == Host ? resultData(session, lastPart(port), 0)
                          : output->data[space];
  return LAPIDARY_OK;
}

int32_t getOutput(lapidary_session *session, int32_t index,
                  const int64_t **shape, int32_t *rank, const void **data,
                  Error *error) {
  return getOutputIn(Host, session, index, shape, rank, data, error);
}

int32_t getStringOutput(lapidary_session *session, int32_t index,
                        const int64_t **shape, int32_t *rank,
                        const char *const **texts, const int64_t **lengths,
                        Error *error) {
  const lapidary_port *port = portAt(session->model, Outputs, index, error);
  if (port && port->type->dtype != LAPIDARY_STRING)
    return fail(error, LAPIDARY_ERROR_ARGUMENT,
                "output '%s' holds no strings; read it with "
                "lapidary_get_output()",
                port->type->name);
  const int64_t *sizes = NULL;
  int32_t axes = 0;
  const void *data = NULL;
  int32_t status = getOutput(session, index, &sizes, &axes, &data, error);
  if (status != LAPIDARY_OK)
    return status;
  const char *const *pointers = data;
  if (shape)
    *shape = sizes;
  if (rank)
    *rank = axes;
  if (texts)
    *texts = pointers;
  if (lengths)
    *lengths = pointers
                   ? (const int64_t *)(pointers + countElements(sizes, axes))
                   : NULL;
  return LAPIDARY_OK;
}

int32_t getOutputKeys(lapidary_session *session, int32_t index, int64_t *count,
                      const void **keys, Error *error) {
  const lapidary_port *port;
  int32_t status = findResult(Keys, session, index, &port, error);
  if (status != LAPIDARY_OK)
    return status;
  if (count)
    *count = session->outputs[port->part].shape[0];
  if (keys)
    *keys = resultData(session, port->part, 0);
  return LAPIDARY_OK;
}

int32_t outputPresent(lapidary_session *session, int32_t index,
                      int32_t *isPresent, Error *error) {
  const lapidary_port *port = portAt(session->model, Outputs, index, error);
  int32_t status = checkHasRun(session, port, error);
  if (status == LAPIDARY_OK && isPresent)
    *isPresent = hasValue(session, port);
  return status;
}
