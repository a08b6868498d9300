#include "test/support/standin/driver/Stream.h"
#include "test/support/standin/driver/Entry.h"
#include "test/support/standin/driver/Handles.h"

#include <utility>

using namespace standin;

namespace {

auto &streams = *new Handles<CUstream, Stream>("stream", Counter::Streams,
                                               CUDA_ERROR_INVALID_HANDLE);

bool isPerThread(CUstream handle) { return handle == CU_STREAM_PER_THREAD; }

bool isDefault(CUstream handle) {
  return !handle || handle == CU_STREAM_LEGACY || isPerThread(handle);
}

/// The context's stream for `thread`; or, for null, its legacy stream.
Stream &getDefaultStream(Context &context, Thread *thread = nullptr) {
  static auto &defaults = *new std::map<std::pair<Context *, Thread *>, Stream>;
  Stream stream = {&context, thread ? Stream::Blocking : Stream::Legacy};
  return defaults.try_emplace({&context, thread}, stream).first->second;
}

/// Refuses to let the host look at a stream that a capture makes unavailable.
void requireObservable(Stream &stream) {
  if (stream.capture)
    stream.capture->spoil(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                          "the stream is capturing");
  if (stream.kind == Stream::Legacy)
    requireNoBlockingCapture(*stream.context);
  requireSafeFromCapture();
}

} // namespace

TaskRef Stream::submit(Action action, TaskRef other) {
  if (capture) {
    if (capture->isInvalidated)
      decline(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "the capture is invalid");
    if (action)
      capture->actions.push_back(std::move(action));
    note("captured");
    return nullptr;
  }
  if (kind == Legacy)
    requireNoBlockingCapture(*context);

  std::vector<TaskRef> predecessors = {last, std::move(other)};
  Stream &legacy = getDefaultStream(*context);
  if (kind == Legacy)
    for (TaskRef &task : std::exchange(blockingWork, {}))
      predecessors.push_back(std::move(task));
  if (kind == Blocking) {
    predecessors.push_back(legacy.last);
    std::erase(legacy.blockingWork, last);
  }
  last = schedule(*context, std::move(action), std::move(predecessors));
  if (kind == Blocking)
    legacy.blockingWork.push_back(last);
  return last;
}

void Stream::synchronize() {
  requireObservable(*this);
  finish(kind == Legacy ? submit(nullptr) : last);
  context->throwIfFaulted();
}

Stream &standin::getStream(CUstream handle) {
  Context &context = getCurrentContext();
  if (isDefault(handle))
    return getDefaultStream(context,
                            isPerThread(handle) ? &getThread() : nullptr);
  Stream &stream = streams.get(handle);
  stream.context->requireCurrent("stream");
  return stream;
}

CUresult cuStreamCreate(CUstream *handle, unsigned flags) {
  return enter([&] {
    CUstream &result = require(handle);
    requireFlags(flags, CU_STREAM_NON_BLOCKING);
    result = streams.add(
        {&getCurrentContext(), flags ? Stream::NonBlocking : Stream::Blocking});
  });
}

CUresult cuStreamDestroy(CUstream handle) {
  auto body = [&] {
    streams.get(handle).context->requireCurrent("stream");
    streams.remove(handle).context->throwIfFaulted();
  };
  return enter(body, OnInjection::RunAnyway);
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext *context) {
  return enter([&] {
    Stream &stream =
        isDefault(handle) ? getStream(handle) : streams.get(handle);
    require(context) = stream.context->handle;
  });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return enter([&] { getStream(handle).synchronize(); },
               OnInjection::RunAnyway);
}

CUresult cuStreamQuery(CUstream handle) {
  return enter([&] {
    Stream &stream = getStream(handle);
    requireObservable(stream);
    poll(stream.last);
    stream.context->throwIfFaulted();
  });
}
