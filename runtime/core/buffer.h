// Memory that a session keeps from run to run.

#ifndef LAPIDARY_RUNTIME_CORE_BUFFER_H
#define LAPIDARY_RUNTIME_CORE_BUFFER_H

#include "runtime/dispatch.h"

#include <stdbool.h>

/// No address is in both.
typedef enum { Host, Device, SpaceCount } Space;

typedef struct {
  void *data;
  int64_t capacity;
} Buffer;

/// A source of one kind of memory.
typedef struct {
  /// Gives `buffer` new memory of `bytes`, or of `ample` bytes if it can spare
  /// them, that starts with the first `keep` bytes of the old. If it fails, the
  /// message has only the cause; and if `keep` is 0, `buffer` may be left
  /// empty.
  int32_t (*replace)(lapidary_session *session, Buffer *buffer, int64_t bytes,
                     int64_t ample, int64_t keep, Error *error);
  /// Leaves `buffer` empty.
  void (*release)(lapidary_session *session, Buffer *buffer);
} Allocator;

extern const Allocator hostAllocator;

/// Makes `buffer` hold at least `bytes`, and not be NULL. Growing loses the
/// contents. A negative size is one that has overflowed.
int32_t reserve(lapidary_session *session, const Allocator *allocator,
                Buffer *buffer, int64_t bytes, Error *error);

/// As `reserve`, but the first `keep` bytes stay, even if it fails.
int32_t extend(lapidary_session *session, const Allocator *allocator,
               Buffer *buffer, int64_t bytes, int64_t keep, Error *error);

/// Returns memory for `osFree`, or NULL.
void *allocateZeroed(size_t bytes);

/// Whether two ranges of memory have a byte in common.
bool overlap(const void *lhs, int64_t lhsBytes, const void *rhs,
             int64_t rhsBytes);

#endif // LAPIDARY_RUNTIME_CORE_BUFFER_H
