#include "runtime/core/sequences.h"
#include "runtime/core/model.h"
#include "runtime/core/tensor.h"
#include "runtime/core/texts.h"
#include "runtime/error.h"

#include <string.h>

typedef lapidary_sequence_row Row;

/// Makes the input hold the first `length` rows and `total` elements of the
/// session's copies.
static void bindSequence(lapidary_session *session, const lapidary_port *port,
                         int64_t length, int64_t total) {
  const Input *parts = &session->inputs[port->part];
  int64_t shape[] = {length, sizeof(Row) / sizeof(int64_t)};
  bindPart(session, port->part, &total, Host, parts[0].owned.data);
  bindPart(session, port->part + 1, shape, Host, parts[1].owned.data);
}

int32_t startSequence(lapidary_session *session, int32_t index, Error *error) {
  const lapidary_port *port =
      portWith(Tensors, session->model, Inputs, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  session->inputs[port->part].textBytes = 0;
  bindSequence(session, port, 0, 0);
  return LAPIDARY_OK;
}

/// Gives each element a byte, whose other bits are zero.
static void unpack(uint8_t *to, const uint8_t *from, int64_t count,
                   int64_t bits) {
  for (int64_t i = 0; i < count; ++i) {
    int64_t at = i * bits / 8, shift = i * bits % 8;
    int next = shift + bits > 8 ? from[at + 1] : 0;
    to[i] = (from[at] | next << 8) >> shift & ((1 << bits) - 1);
  }
}

static int32_t appendElements(lapidary_session *session,
                              const lapidary_port *port, const void *data,
                              int64_t count, int64_t bytes, Error *error) {
  Input *input = &session->inputs[port->part];
  int64_t dtype = port->type->dtype;
  if (dtype == LAPIDARY_STRING)
    return copyTexts(session, port->part, viewTexts(data, count, bytes),
                     input->textBytes, error);
  int32_t status = extendInput(port->type, &input->owned,
                               input->bytes + count * dtypeBytes(dtype),
                               input->bytes, error);
  if (status != LAPIDARY_OK || count == 0)
    return status;
  uint8_t *end = (uint8_t *)input->owned.data + input->bytes;
  if (isPacked(dtype))
    unpack(end, data, count, dtypeBits(dtype));
  else
    memcpy(end, data, bytes);
  return LAPIDARY_OK;
}

int32_t appendToSequence(lapidary_session *session, int32_t index,
                         int32_t dtype, const int64_t *shape, int32_t rank,
                         const void *data, int64_t bytes, Error *error) {
  const lapidary_port *port =
      portWith(Tensors, session->model, Inputs, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  if (rank < 0 || rank > MaxSequenceRank)
    return fail(error, LAPIDARY_ERROR_TENSOR,
                "a tensor for input '%s' has rank %d, but those of a sequence "
                "may have 0 to %d; reshape it",
                port->type->name, rank, MaxSequenceRank);
  int32_t status =
      checkInput(port->type, dtype, shape, rank, data, bytes, error);
  if (status != LAPIDARY_OK)
    return status;
  Input *elements = &session->inputs[port->part], *rows = elements + 1;
  if (!rows->isSet)
    startSequence(session, index, error);

  int64_t length = rows->shape[0], total = elements->shape[0];
  int64_t count = countElements(shape, rank);
  status = extendInput(port->type, &rows->owned,
                       rows->bytes + (int64_t)sizeof(Row), rows->bytes, error);
  if (status == LAPIDARY_OK)
    status = appendElements(session, port, data, count, bytes, error);
  if (status == LAPIDARY_OK) {
    Row *row = (Row *)rows->owned.data + length++;
    *row = (Row){.offset = total, .rank = rank};
    for (int axis = 0; axis < MaxSequenceRank; ++axis)
      row->shape[axis] = axis < rank ? shape[axis] : 1;
    total += count;
  }
  // The rows may have moved, even if the tensor could not be added.
  bindSequence(session, port, length, total);
  return status;
}
