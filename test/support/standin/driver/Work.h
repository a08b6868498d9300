// Work on a device, which runs as late as the documented ordering allows.
//
// Nothing runs until the host waits, and then only what the awaited work
// depends on, the newest first. So a missing wait or a missing dependency gives
// wrong data every time.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_WORK_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_WORK_H

#include "test/support/standin/driver/Context.h"

#include <chrono>
#include <functional>
#include <memory>

namespace standin {

/// A kernel, a copy or a product. It may throw a `ptx::Fault`.
using Action = std::function<void()>;

struct Task;
using TaskRef = std::shared_ptr<Task>;

struct Task {
  Context *context;
  /// Empty for a task that only orders others.
  Action action;
  /// In order of submission.
  std::vector<TaskRef> predecessors;
  uint64_t serial;
  bool wasPolled = false;
  bool isDone = false;
  std::chrono::steady_clock::time_point finishTime;
};

/// `predecessors` may hold nulls.
TaskRef schedule(Context &context, Action action,
                 std::vector<TaskRef> predecessors);

/// Blocks the host on `task`, which may be null. A fault is left in the
/// context.
void finish(const TaskRef &task);
void finishAll(const Context &context);

/// Fails the call with "not ready" the first time that it is asked about
/// unfinished work, and finishes it the second, so that a polling loop ends.
void poll(const TaskRef &task);

} // namespace standin

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_WORK_H
