// Streams: the order of work within one, and between the legacy stream and the
// blocking ones.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_STREAM_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_STREAM_H

#include "test/support/standin/driver/Capture.h"

namespace standin {

struct Stream {
  enum Kind : uint8_t { Legacy, Blocking, NonBlocking };

  Context *context;
  Kind kind;
  TaskRef last;
  /// In the legacy stream: the last task of each blocking stream that has had
  /// work since its own last.
  std::vector<TaskRef> blockingWork;
  /// Set while it is capturing.
  std::shared_ptr<Capture> capture;

  /// Queues `action`, which also follows `other`; or captures it, and then
  /// returns null.
  TaskRef submit(Action action, TaskRef other = nullptr);
  /// Blocks the host until its work is done, and fails if that has faulted.
  void synchronize();
};

/// The stream that `handle` names, which must be of the current context.
Stream &getStream(CUstream handle);

} // namespace standin

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_STREAM_H
