#include "runtime/ops/call.h"
#include "runtime/core/tensor.h"
#include "runtime/error.h"

#include <string.h>

int64_t countOf(const lapidary_operand *operand) {
  return countElements(operand->shape, operand->rank);
}

int32_t storeText(const Call *call, Text text, int64_t *number) {
  *number = internText(&call->session->strings, text);
  return *number >= 0 ? LAPIDARY_OK
                      : fail(call->error, LAPIDARY_ERROR_MEMORY,
                             "out of memory for strings");
}

int32_t getScratch(const Call *call, int64_t slot, int64_t bytes,
                   void **memory) {
  lapidary_session *session = call->session;
  int64_t count = session->scratchCount;
  int32_t status = extend(session, &hostAllocator, &session->scratch,
                          (slot + 1) * (int64_t)sizeof(Buffer),
                          count * (int64_t)sizeof(Buffer), call->error);
  if (status != LAPIDARY_OK)
    return status;
  Buffer *slots = session->scratch.data;
  while (session->scratchCount <= slot)
    slots[session->scratchCount++] = (Buffer){0};
  status = reserve(session, &hostAllocator, &slots[slot], bytes, call->error);
  *memory = slots[slot].data;
  return status;
}

Text readPayload(Text payload, void *record, int64_t bytes) {
  memcpy(record, payload.bytes, bytes);
  return dropFront(payload, bytes);
}
