#include "runtime/core/session.h"
#include "runtime/core/tensor.h"
#include "runtime/error.h"

int32_t failToAllocateSession(Error *error) {
  return fail(error, LAPIDARY_ERROR_MEMORY, "out of memory for a session");
}

void bindPart(lapidary_session *session, int64_t index, const int64_t *shape,
              Space space, const void *data) {
  const lapidary_part *part = &session->model->inputs[index];
  Input *input = &session->inputs[index];
  for (int64_t axis = 0; axis < part->rank; ++axis)
    input->shape[axis] = shape[axis];
  input->bytes = tensorBytes(part->dtype, shape, part->rank);
  input->isSet = true;
  input->space = space;
  session->inputData[index] = data;
}

int32_t extendInput(const lapidary_part *part, Buffer *buffer, int64_t bytes,
                    int64_t keep, Error *error) {
  int32_t status = extend(NULL, &hostAllocator, buffer, bytes, keep, error);
  if (status == LAPIDARY_OK)
    return status;
  return failWithin(error, status,
                    "cannot allocate the %" PRId64 " bytes of input '%s'",
                    bytes, part->name);
}

bool overlapsInput(const lapidary_session *session, const void *data,
                   int64_t bytes) {
  for (int64_t i = 0; i < session->model->inputCount; ++i)
    if (overlap(data, bytes, session->inputData[i], session->inputs[i].bytes))
      return true;
  return false;
}
