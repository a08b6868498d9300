// Memory that a session keeps from run to run.

#ifndef LAPIDARY_RUNTIME_BUFFER_H
#define LAPIDARY_RUNTIME_BUFFER_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  void *data;
  int64_t capacity;
} Buffer;

/// Makes `buffer` hold at least `bytes`, and returns its memory. Growing loses
/// the contents. Returns NULL, and leaves the buffer empty, if memory runs out.
void *reserve(Buffer *buffer, int64_t bytes);

/// Whether two ranges of memory have a byte in common.
bool overlap(const void *lhs, int64_t lhsBytes, const void *rhs,
             int64_t rhsBytes);

#endif // LAPIDARY_RUNTIME_BUFFER_H
