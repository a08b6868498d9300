// What differs between targets. The rest of the runtime reaches a back end,
// cpu/ or cuda/, only through its `Target`, so models of both share that rest.

#ifndef LAPIDARY_RUNTIME_CORE_BACKEND_H
#define LAPIDARY_RUNTIME_CORE_BACKEND_H

#include "runtime/core/options.h"
#include "runtime/core/session.h"

/// The back end's part of a session.
typedef struct Backend Backend;

typedef struct {
  /// First, so that a callback finds the run from it.
  lapidary_host host;
  lapidary_session *session;
  Error *error;
  /// What the callbacks have reported.
  int32_t status;
} Run;

/// Work on the kernels' memory, by a target's allocators and copies.
typedef int32_t Task(lapidary_session *session, void *context, Error *error);

typedef struct {
  /// First, so that the table that a model points to is its target.
  Dispatch dispatch;

  /// The memory that kernels work on.
  Space space;
  /// What kernels need of an address, beyond the alignment of its element.
  int64_t alignment;
  /// For arenas, outputs and states, in each space up to `space`.
  const Allocator *allocators[SpaceCount];

  /// If it sets `session->backend`, that is to be closed, even on failure.
  int32_t (*open)(lapidary_session *session, const Options *options,
                  Error *error);
  /// Calls `releaseBuffers` and `releaseStates`, since its allocators may need
  /// the back end.
  void (*close)(lapidary_session *session);
  /// Fills in the rest of `run->host`, runs the host program, and calls
  /// `deliverOutputs`.
  int32_t (*execute)(Run *run);
  /// Waits until the launches so far are done with the memory that they use.
  int32_t (*finishLaunches)(lapidary_session *session, Error *error);
  /// Copies from the kernels' memory to `space`, before the run ends.
  int32_t (*copyOutput)(lapidary_session *session, Space space, void *to,
                        const void *from, int64_t bytes, Error *error);
  /// Likewise, from the host's memory to the kernels'.
  int32_t (*copyInput)(lapidary_session *session, void *to, const void *from,
                       int64_t bytes, Error *error);
  /// Does `task` while no run is in progress, and waits for its copies.
  int32_t (*betweenRuns)(lapidary_session *session, Task *task, void *context,
                         Error *error);
} Target;

static inline const Target *targetOf(const lapidary_session *session) {
  return (const Target *)session->dispatch;
}

/// Whether kernels can work on the caller's `data` where it is.
static inline bool suitsKernels(const Target *target, Space space,
                                const void *data) {
  return space == target->space && (uintptr_t)data % target->alignment == 0;
}

#endif // LAPIDARY_RUNTIME_CORE_BACKEND_H
