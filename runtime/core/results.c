#include "runtime/core/results.h"
#include "runtime/core/tensor.h"
#include "runtime/core/texts.h"
#include "runtime/error.h"

typedef lapidary_sequence_row Row;

typedef struct {
  const Row *first, *end;
} Rows;

/// The rows of an output in the latest run.
static Rows resultRows(const lapidary_session *session,
                       const lapidary_port *port) {
  const Output *rows = &session->outputs[port->part + 1];
  const Row *first = rows->data[Host];
  return (Rows){first, first + rows->shape[0]};
}

static void packInPlace(uint8_t *data, int64_t count, int64_t bits) {
  for (int64_t i = 0; i < count; ++i) {
    int64_t at = i * bits / 8, shift = i * bits % 8;
    int value = (data[i] & ((1 << bits) - 1)) << shift;
    data[at] = (shift > 0 ? data[at] : 0) | value;
    if (shift + bits > 8)
      data[at + 1] = value >> 8;
  }
}

/// Packs each tensor of an output of 6, 4 or 2 bits, where it starts.
static void packSequence(lapidary_session *session, const lapidary_port *port) {
  uint8_t *data = session->outputs[port->part].data[Host];
  Rows rows = resultRows(session, port);
  for (const Row *row = rows.first; row != rows.end; ++row)
    packInPlace(data + row->offset, countElements(row->shape, row->rank),
                dtypeBits(port->type->dtype));
}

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
  for (const Row *row = rows.first; row != rows.end; ++row)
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

/// Finds an output that has `aspect`, and a value from the latest run.
static int32_t findResult(Aspect aspect, const lapidary_session *session,
                          int32_t index, const lapidary_port **port,
                          Error *error) {
  *port = portWith(aspect, session->model, Outputs, index, error);
  int32_t status = checkHasRun(session, *port, error);
  if (status != LAPIDARY_OK || hasValue(session, *port))
    return status;
  return fail(error, LAPIDARY_ERROR_STATE,
              "output '%s' is absent; ask lapidary_output_present() first",
              (*port)->type->name);
}

/// The elements of the part `index` as the caller reads them, from the element
/// `offset` on, where a tensor starts.
static const void *resultData(const lapidary_session *session, int64_t index,
                              int64_t offset) {
  const Output *output = &session->outputs[index];
  int64_t dtype = session->model->outputs[index].dtype;
  if (dtype == LAPIDARY_STRING)
    return (const char *)output->texts.data + offset * SpelledBytes;
  return (const char *)output->data[Host] + offset * dtypeBytes(dtype);
}

/// Gives the tensor of a row that exists, and returns LAPIDARY_OK.
static int32_t describeRow(const lapidary_session *session,
                           const lapidary_port *port, int64_t position,
                           const int64_t **shape, int32_t *rank,
                           const void **data) {
  const Row *row = resultRows(session, port).first + position;
  if (shape)
    *shape = row->shape;
  if (rank)
    *rank = (int32_t)row->rank;
  if (data)
    *data = resultData(session, port->part, row->offset);
  return LAPIDARY_OK;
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

int32_t getSequenceLength(lapidary_session *session, int32_t index,
                          int64_t *length, Error *error) {
  const lapidary_port *port;
  int32_t status = findResult(Tensors, session, index, &port, error);
  if (status == LAPIDARY_OK && length)
    *length = session->outputs[port->part + 1].shape[0];
  return status;
}

int32_t getSequenceTensor(lapidary_session *session, int32_t index,
                          int64_t position, const int64_t **shape,
                          int32_t *rank, const void **data, Error *error) {
  const lapidary_port *port;
  int32_t status = findResult(Tensors, session, index, &port, error);
  if (status != LAPIDARY_OK)
    return status;
  Rows rows = resultRows(session, port);
  int64_t length = rows.end - rows.first;
  if (position < 0 || position >= length)
    return fail(error, LAPIDARY_ERROR_ARGUMENT,
                "output '%s' has %" PRId64 " tensors, so none at %" PRId64,
                port->type->name, length, position);
  return describeRow(session, port, position, shape, rank, data);
}

int32_t outputPresent(lapidary_session *session, int32_t index,
                      int32_t *isPresent, Error *error) {
  const lapidary_port *port = portAt(session->model, Outputs, index, error);
  int32_t status = checkHasRun(session, port, error);
  if (status == LAPIDARY_OK && isPresent)
    *isPresent = hasValue(session, port);
  return status;
}
