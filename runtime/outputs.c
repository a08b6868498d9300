// Where a session's outputs go. Kernels assume that an output overlaps no
// input, yet a caller may feed a result back, or ask for one in place.

#include "runtime/error.h"
#include "runtime/model.h"
#include "runtime/os.h"
#include "runtime/session.h"
#include "runtime/tensor.h"

#include <string.h>

int32_t setOutput(lapidary_session *session, int32_t index, void *data,
                  int64_t bytes, Error *error) {
  const lapidary_port *port = portAt(session->model, Outputs, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  if (bytes < 0)
    return fail(error, LAPIDARY_ERROR_ARGUMENT,
                "the buffer for output '%s' has a negative size", port->name);
  if ((uintptr_t)data % elementBytes(port) != 0)
    return fail(error, LAPIDARY_ERROR_TENSOR,
                "the buffer for output '%s' is not aligned to %" PRId64
                " bytes",
                port->name, elementBytes(port));
  session->outputs[index].destination = (Buffer){data, data ? bytes : 0};
  return LAPIDARY_OK;
}

int32_t getOutput(lapidary_session *session, int32_t index,
                  const int64_t **shape, int32_t *rank, const void **data,
                  Error *error) {
  const lapidary_port *port = portAt(session->model, Outputs, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  if (!session->hasResults)
    return fail(error, LAPIDARY_ERROR_STATE,
                "output '%s' has no value until lapidary_run() succeeds",
                port->name);
  if (shape)
    *shape = session->outputs[index].shape;
  if (rank)
    *rank = (int32_t)port->rank;
  if (data)
    *data = session->outputs[index].data;
  return LAPIDARY_OK;
}

static bool overlapsInput(const lapidary_session *session, const void *data,
                          int64_t bytes) {
  for (int64_t i = 0; i < session->model->inputCount; ++i)
    if (overlap(data, bytes, session->inputData[i], session->inputs[i].bytes))
      return true;
  return false;
}

/// Returns the first store that holds no input, and adds one if all do.
static OutputStore *findFreeStore(const lapidary_session *session,
                                  OutputStore *store) {
  while (overlapsInput(session, store->buffer.data, store->buffer.capacity)) {
    if (!store->next) {
      store->next = osAllocate(sizeof *store);
      if (!store->next)
        return NULL;
      *store->next = (OutputStore){0};
    }
    store = store->next;
  }
  return store;
}

/// Checks that the caller's buffer holds the result, and holds no other.
static int32_t checkDestination(const lapidary_session *session, int64_t index,
                                Error *error) {
  const lapidary_port *ports = session->model->outputs;
  const Output *output = &session->outputs[index];
  if (output->bytes > output->destination.capacity) {
    fail(error, LAPIDARY_ERROR_TENSOR,
         "the buffer for output '%s' has %" PRId64 " bytes, but ",
         ports[index].name, output->destination.capacity);
    appendType(error, ports[index].dtype, output->shape, ports[index].rank);
    append(error, " takes %" PRId64, output->bytes);
    return LAPIDARY_ERROR_TENSOR;
  }
  for (int64_t i = 0; i < session->model->outputCount; ++i) {
    Buffer other = session->outputs[i].destination;
    if (i != index && overlap(output->destination.data, output->bytes,
                              other.data, other.capacity))
      return fail(error, LAPIDARY_ERROR_TENSOR,
                  "the buffers for outputs '%s' and '%s' overlap",
                  ports[index].name, ports[i].name);
  }
  return LAPIDARY_OK;
}

int32_t placeOutput(lapidary_session *session, int64_t index,
                    const int64_t *shape, Error *error) {
  const lapidary_port *port = &session->model->outputs[index];
  Output *output = &session->outputs[index];
  for (int64_t axis = 0; axis < port->rank; ++axis)
    output->shape[axis] = shape[axis];
  output->bytes = tensorBytes(port, shape);
  if (output->bytes < 0) {
    fail(error, LAPIDARY_ERROR_TENSOR,
         "these inputs give output '%s' the impossible type ", port->name);
    appendType(error, port->dtype, shape, port->rank);
    return LAPIDARY_ERROR_TENSOR;
  }

  if (output->destination.data) {
    int32_t status = checkDestination(session, index, error);
    if (status != LAPIDARY_OK)
      return status;
    output->data = output->destination.data;
    if (!overlapsInput(session, output->data, output->bytes))
      return LAPIDARY_OK;
  }

  OutputStore *store = findFreeStore(session, &output->store);
  output->data = store ? reserve(&store->buffer, output->bytes) : NULL;
  if (!output->data)
    return fail(error, LAPIDARY_ERROR_MEMORY,
                "out of memory for the %" PRId64 " bytes of output '%s'",
                output->bytes, port->name);
  return LAPIDARY_OK;
}

void deliverOutputs(lapidary_session *session) {
  for (int64_t i = 0; i < session->model->outputCount; ++i) {
    Output *output = &session->outputs[i];
    if (output->destination.data && output->data != output->destination.data)
      output->data =
          memmove(output->destination.data, output->data, output->bytes);
  }
}
