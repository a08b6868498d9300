#include "runtime/core/outputs.h"
#include "runtime/core/backend.h"
#include "runtime/core/results.h"
#include "runtime/core/tensor.h"
#include "runtime/error.h"

int32_t setOutputIn(Space space, lapidary_session *session, int32_t index,
                    void *data, int64_t bytes, Error *error) {
  const lapidary_port *port =
      portWith(Values, session->model, Outputs, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  const lapidary_part *part = port->type;
  if (staysOnHost(port) && (data || space != Host))
    return refuseToMove(port, error);
  if (bytes < 0)
    return fail(error, LAPIDARY_ERROR_ARGUMENT,
                "the buffer for output '%s' has a negative size", part->name);
  if ((uintptr_t)data % dtypeAlignment(part->dtype) != 0)
    return fail(error, LAPIDARY_ERROR_TENSOR,
                "the buffer for output '%s' is not aligned to %" PRId64
                " bytes",
                part->name, dtypeAlignment(part->dtype));
  Output *output = &session->outputs[lastPart(port)];
  output->space = space;
  output->destination = (Buffer){data, data ? bytes : 0};
  return LAPIDARY_OK;
}

int32_t setOutput(lapidary_session *session, int32_t index, void *data,
                  int64_t bytes, Error *error) {
  return setOutputIn(Host, session, index, data, bytes, error);
}

/// Returns the first store that holds no input, and adds one if all do.
static OutputStore *findFreeStore(const lapidary_session *session,
                                  OutputStore *store) {
  while (overlapsInput(session, store->buffer.data, store->buffer.capacity)) {
    if (!store->next)
      store->next = allocateZeroed(sizeof *store);
    store = store->next;
    if (!store)
      return NULL;
  }
  return store;
}

/// Puts an output in the session's own memory in `space`.
static int32_t useStore(lapidary_session *session, int64_t index, Space space,
                        Error *error) {
  Output *output = &session->outputs[index];
  OutputStore *store = findFreeStore(session, &output->stores[space]);
  if (!store)
    return failToAllocateSession(error);
  int32_t status = reserve(session, targetOf(session)->allocators[space],
                           &store->buffer, output->bytes, error);
  if (status != LAPIDARY_OK)
    return failWithin(error, status,
                      "cannot allocate the %" PRId64 " bytes of output '%s'",
                      output->bytes, session->model->outputs[index].name);
  output->data[space] = store->buffer.data;
  return LAPIDARY_OK;
}

/// Checks that the caller's buffer holds the result, and holds no other.
static int32_t checkDestination(const lapidary_session *session, int64_t index,
                                Error *error) {
  const lapidary_part *parts = session->model->outputs;
  const Output *output = &session->outputs[index];
  if (output->bytes > output->destination.capacity) {
    fail(error, LAPIDARY_ERROR_TENSOR,
         "the buffer for output '%s' has %" PRId64 " bytes, but ",
         parts[index].name, output->destination.capacity);
    appendType(error, parts[index].dtype, output->shape, parts[index].rank);
    append(error, " takes %" PRId64, output->bytes);
    return LAPIDARY_ERROR_TENSOR;
  }
  for (int64_t i = 0; i < session->model->outputCount; ++i) {
    Buffer other = session->outputs[i].destination;
    if (i != index && overlap(output->destination.data, output->bytes,
                              other.data, other.capacity))
      return fail(error, LAPIDARY_ERROR_TENSOR,
                  "the buffers for outputs '%s' and '%s' overlap",
                  parts[index].name, parts[i].name);
  }
  return LAPIDARY_OK;
}

/// Whether `data` overlaps no input, or else is just all of `replaced`.
static bool isFree(const lapidary_session *session, const void *data,
                   int64_t bytes, int64_t replaced) {
  for (int64_t i = 0; i < session->model->inputCount; ++i) {
    const void *input = session->inputData[i];
    int64_t inputBytes = session->inputs[i].bytes;
    if (overlap(data, bytes, input, inputBytes) &&
        (i != replaced || data != input || bytes != inputBytes))
      return false;
  }
  return true;
}

int32_t placeOutput(lapidary_session *session, int64_t index,
                    const int64_t *shape, int64_t replaced, Error *error) {
  const lapidary_part *part = &session->model->outputs[index];
  Output *output = &session->outputs[index];
  for (int64_t axis = 0; axis < part->rank; ++axis)
    output->shape[axis] = shape[axis];
  output->bytes = tensorBytes(part->dtype, shape, part->rank);
  if (output->bytes < 0) {
    fail(error, LAPIDARY_ERROR_TENSOR,
         "these inputs give output '%s' the impossible type ", part->name);
    appendType(error, part->dtype, shape, part->rank);
    return LAPIDARY_ERROR_TENSOR;
  }

  output->data[Host] = output->data[Device] = NULL;
  void *wanted = output->destination.data;
  if (!wanted)
    return useStore(session, index, targetOf(session)->space, error);
  int32_t status = checkDestination(session, index, error);
  if (status != LAPIDARY_OK)
    return status;
  // Kernels store a complex number as one integer, which is aligned as such.
  if (!suitsKernels(targetOf(session), output->space, wanted) ||
      (uintptr_t)wanted % dtypeBytes(part->dtype) != 0 ||
      !isFree(session, wanted, output->bytes, replaced))
    return useStore(session, index, targetOf(session)->space, error);
  output->data[targetOf(session)->space] = wanted;
  return LAPIDARY_OK;
}

static int32_t deliverOutput(lapidary_session *session, int64_t index,
                             Error *error) {
  Output *output = &session->outputs[index];
  const void *computed = output->data[targetOf(session)->space];
  if (output->destination.data) {
    output->data[output->space] = output->destination.data;
  } else if (output->space != targetOf(session)->space) {
    int32_t status = useStore(session, index, output->space, error);
    if (status != LAPIDARY_OK)
      return status;
  }
  void *wanted = output->data[output->space];
  if (wanted == computed || output->bytes == 0)
    return LAPIDARY_OK;
  return targetOf(session)->copyOutput(session, output->space, wanted, computed,
                                       output->bytes, error);
}

int32_t deliverOutputs(lapidary_session *session, Error *error) {
  int32_t status = LAPIDARY_OK;
  for (int64_t i = 0; i < session->model->outputCount && status == LAPIDARY_OK;
       ++i)
    if (!session->outputs[i].state)
      status = deliverOutput(session, i, error);
  return status;
}
