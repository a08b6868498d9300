// What differs between targets. A library is linked with one back end, from
// x86/ or cuda/, which defines all that is declared here.

#ifndef LAPIDARY_RUNTIME_BACKEND_H
#define LAPIDARY_RUNTIME_BACKEND_H

#include "runtime/options.h"
#include "runtime/session.h"

/// The memory that kernels work on.
typedef struct {
  Space space;
  /// What kernels need of an address, beyond the alignment of its element.
  int64_t alignment;
  /// For the arenas and the outputs, in each space up to `space`.
  const Allocator *allocators[SpaceCount];
} Target;

extern const Target target;

/// Whether kernels can work on the caller's `data` where it is.
static inline bool suitsKernels(Space space, const void *data) {
  return space == target.space && (uintptr_t)data % target.alignment == 0;
}

/// The back end's part of a session.
typedef struct Backend Backend;

/// If it sets `session->backend`, then that is to be closed, even on failure.
int32_t openBackend(lapidary_session *session, const Options *options,
                    Error *error);

/// Calls `releaseBuffers`, since its allocators may need the back end.
void closeBackend(lapidary_session *session);

int32_t sessionLevel(const lapidary_session *session);
int32_t sessionThreads(const lapidary_session *session);

typedef struct {
  /// First, so that a callback finds the run from it.
  lapidary_host host;
  lapidary_session *session;
  Error *error;
  /// What the callbacks have reported.
  int32_t status;
} Run;

/// Fills in the rest of `run->host`, runs the host program, and calls
/// `deliverOutputs`.
int32_t executeRun(Run *run);

/// Copies from the kernels' memory to `space`, before the run ends.
int32_t copyOutput(lapidary_session *session, Space space, void *to,
                   const void *from, int64_t bytes, Error *error);

#endif // LAPIDARY_RUNTIME_BACKEND_H
