#include "runtime/buffer.h"
#include "runtime/os.h"

void *reserve(Buffer *buffer, int64_t bytes) {
  if (buffer->data && bytes <= buffer->capacity)
    return buffer->data;
  // What has grown once, such as a KV cache, tends to grow again.
  int64_t ample = buffer->capacity + buffer->capacity / 2;
  int64_t capacity = bytes > ample ? bytes : ample;
  osFree(buffer->data);
  buffer->data = osAllocate(capacity);
  buffer->capacity = buffer->data ? capacity : 0;
  return buffer->data;
}

bool overlap(const void *lhs, int64_t lhsBytes, const void *rhs,
             int64_t rhsBytes) {
  uintptr_t left = (uintptr_t)lhs, right = (uintptr_t)rhs;
  return lhsBytes > 0 && rhsBytes > 0 && left < right + rhsBytes &&
         right < left + lhsBytes;
}
