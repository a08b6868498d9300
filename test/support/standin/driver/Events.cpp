// Events. A capture cannot fork into other streams through them.

#include "test/support/standin/driver/Entry.h"
#include "test/support/standin/driver/Handles.h"
#include "test/support/standin/driver/Stream.h"

using namespace standin;

namespace {

struct Event {
  Context *context;
  bool isTimed;
  /// Its latest record. Null if there is none, or that was captured.
  TaskRef task;
  bool isCaptured = false;
  std::weak_ptr<Capture> capture;
};

auto &events = *new Handles<CUevent, Event>("event", Counter::Events,
                                            CUDA_ERROR_INVALID_HANDLE);

Event &getEvent(CUevent handle) {
  Event &event = events.get(handle);
  event.context->requireCurrent("event");
  event.context->throwIfFaulted();
  return event;
}

/// An event whose state the host may ask for.
Event &getObservableEvent(CUevent handle) {
  Event &event = getEvent(handle);
  if (std::shared_ptr<Capture> capture = event.capture.lock())
    capture->isInvalidated = true;
  if (event.isCaptured)
    refuse(CUDA_ERROR_CAPTURED_EVENT, "the event was recorded in a capture");
  requireSafeFromCapture();
  return event;
}

std::chrono::steady_clock::time_point getTime(CUevent handle) {
  Event &event = getObservableEvent(handle);
  if (!event.isTimed || !event.task)
    refuse(CUDA_ERROR_INVALID_HANDLE, "the event has recorded no time");
  if (!event.task->isDone)
    decline(CUDA_ERROR_NOT_READY, "the event has not happened");
  return event.task->finishTime;
}

void measure(float *milliseconds, CUevent start, CUevent end) {
  using Milliseconds = std::chrono::duration<float, std::milli>;
  require(milliseconds) = Milliseconds(getTime(end) - getTime(start)).count();
}

} // namespace

CUresult cuEventCreate(CUevent *handle, unsigned flags) {
  return enter([&] {
    CUevent &result = require(handle);
    requireFlags(flags, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING);
    result =
        events.add({&getCurrentContext(), !(flags & CU_EVENT_DISABLE_TIMING)});
  });
}

CUresult cuEventDestroy(CUevent handle) {
  auto body = [&] {
    events.get(handle).context->requireCurrent("event");
    events.remove(handle).context->throwIfFaulted();
  };
  return enter(body, OnInjection::RunAnyway);
}

CUresult cuEventRecord(CUevent handle, CUstream streamHandle) {
  return enter([&] {
    Stream &stream = getStream(streamHandle);
    Event &event = getEvent(handle);
    event.task = stream.submit(nullptr);
    event.isCaptured = stream.capture != nullptr;
    event.capture = stream.capture;
  });
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent eventHandle,
                           unsigned flags) {
  return enter([&] {
    requireFlags(flags, 0);
    Stream &stream = getStream(handle);
    // The event may be another device's.
    Event &event = events.get(eventHandle);
    if (event.isCaptured &&
        (!stream.capture || stream.capture != event.capture.lock()))
      refuse(CUDA_ERROR_NOT_SUPPORTED, "the stand-in cannot fork a capture");
    if (stream.capture && event.task)
      stream.capture->spoil(CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                            "the event was recorded outside the capture");
    stream.submit(nullptr, event.task);
  });
}

CUresult cuEventSynchronize(CUevent handle) {
  auto body = [&] {
    Event &event = getObservableEvent(handle);
    finish(event.task);
    event.context->throwIfFaulted();
  };
  return enter(body, OnInjection::RunAnyway);
}

CUresult cuEventQuery(CUevent handle) {
  return enter([&] {
    Event &event = getObservableEvent(handle);
    poll(event.task);
    event.context->throwIfFaulted();
  });
}

CUresult cuEventElapsedTime_v2(float *milliseconds, CUevent start,
                               CUevent end) {
  return enter([&] { measure(milliseconds, start, end); });
}

#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *milliseconds, CUevent start,
                                       CUevent end) {
  return enter([&] { measure(milliseconds, start, end); });
}
