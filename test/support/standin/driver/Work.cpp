#include "test/support/standin/driver/Work.h"
#include "test/support/standin/driver/Call.h"
#include "test/support/standin/ptx/Module.h"

#include <algorithm>
#include <map>
#include <utility>

namespace standin {
namespace {

/// The tasks that have not run, by serial number.
auto &pending = *new std::map<uint64_t, TaskRef>;

CUresult getStatus(const ptx::Fault &fault) {
  switch (fault.kind) {
  case ptx::Fault::IllegalAddress:
    return CUDA_ERROR_ILLEGAL_ADDRESS;
  case ptx::Fault::MisalignedAddress:
    return CUDA_ERROR_MISALIGNED_ADDRESS;
  default:
    return CUDA_ERROR_LAUNCH_FAILED;
  }
}

void execute(Task &task) {
  try {
    if (task.action && task.context->fault == CUDA_SUCCESS)
      task.action();
  } catch (const ptx::Fault &fault) {
    task.context->fault = getStatus(fault);
    reportViolation(fault.what());
  }
  task.action = nullptr;
  task.isDone = true;
  task.finishTime = std::chrono::steady_clock::now();
  pending.erase(task.serial);
}

/// A stream can be longer than the call stack is deep.
void executeWithPredecessors(const TaskRef &goal) {
  for (std::vector<TaskRef> stack = {goal}; !stack.empty();) {
    TaskRef task = stack.back();
    if (!task->predecessors.empty()) {
      stack.push_back(std::move(task->predecessors.back()));
      task->predecessors.pop_back();
      continue;
    }
    stack.pop_back();
    if (!task->isDone)
      execute(*task);
  }
}

} // namespace

TaskRef schedule(Context &context, Action action,
                 std::vector<TaskRef> predecessors) {
  static uint64_t serial = 0;
  std::erase(predecessors, nullptr);
  std::ranges::sort(predecessors, {}, &Task::serial);
  auto task = std::make_shared<Task>(
      Task{&context, std::move(action), std::move(predecessors), ++serial});
  return pending[serial] = task;
}

void finish(const TaskRef &task) {
  count(Counter::Waits);
  if (task)
    executeWithPredecessors(task);
}

void finishAll(const Context &context) {
  std::vector<TaskRef> tasks;
  for (const auto &[serial, task] : pending)
    if (task->context == &context)
      tasks.push_back(task);
  count(Counter::Waits);
  std::for_each(tasks.rbegin(), tasks.rend(), executeWithPredecessors);
}

void poll(const TaskRef &task) {
  if (!task || task->isDone)
    return;
  if (!std::exchange(task->wasPolled, true))
    decline(CUDA_ERROR_NOT_READY, "the work has not finished");
  executeWithPredecessors(task);
}

} // namespace standin
