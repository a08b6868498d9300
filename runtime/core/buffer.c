#include "runtime/core/buffer.h"
#include "runtime/error.h"
#include "runtime/os/os.h"

#include <string.h>

static void releaseOnHost(lapidary_session *session, Buffer *buffer) {
  (void)session;
  osFree(buffer->data);
  *buffer = (Buffer){0};
}

static int32_t replaceOnHost(lapidary_session *session, Buffer *buffer,
                             int64_t bytes, int64_t ample, int64_t keep,
                             Error *error) {
  // Pages that are never touched cost nothing.
  (void)bytes;
  if (keep == 0)
    releaseOnHost(session, buffer);
  void *data = osAllocate(ample);
  if (!data)
    return fail(error, LAPIDARY_ERROR_MEMORY, "out of memory");
  if (keep > 0)
    memcpy(data, buffer->data, keep);
  releaseOnHost(session, buffer);
  *buffer = (Buffer){data, ample};
  return LAPIDARY_OK;
}

const Allocator hostAllocator = {replaceOnHost, releaseOnHost};

int32_t extend(lapidary_session *session, const Allocator *allocator,
               Buffer *buffer, int64_t bytes, int64_t keep, Error *error) {
  if (bytes < 0)
    return fail(error, LAPIDARY_ERROR_MEMORY, "out of memory");
  if (buffer->data && bytes <= buffer->capacity)
    return LAPIDARY_OK;
  if (bytes == 0)
    bytes = 1;
  // What has grown once, such as a KV cache, tends to grow again.
  int64_t ample = buffer->capacity + buffer->capacity / 2;
  return allocator->replace(
      session, buffer, bytes, bytes > ample ? bytes : ample,
      keep < buffer->capacity ? keep : buffer->capacity, error);
}

int32_t reserve(lapidary_session *session, const Allocator *allocator,
                Buffer *buffer, int64_t bytes, Error *error) {
  return extend(session, allocator, buffer, bytes, 0, error);
}

void *allocateZeroed(size_t bytes) {
  void *memory = osAllocate(bytes);
  return memory ? memset(memory, 0, bytes) : NULL;
}

bool overlap(const void *lhs, int64_t lhsBytes, const void *rhs,
             int64_t rhsBytes) {
  uintptr_t left = (uintptr_t)lhs, right = (uintptr_t)rhs;
  return lhsBytes > 0 && rhsBytes > 0 && left < right + rhsBytes &&
         right < left + lhsBytes;
}
