#include "test/support/standin/driver/Capture.h"
#include "test/support/standin/driver/Call.h"

#include <algorithm>

namespace standin {
namespace {

using Conflict = std::function<bool(const Capture &)>;

auto &captures = *new std::vector<std::weak_ptr<Capture>>;

std::vector<Capture *> findCaptures(const Conflict &conflicts) {
  std::erase_if(captures, [](auto &capture) { return capture.expired(); });
  std::vector<Capture *> found;
  for (const std::weak_ptr<Capture> &capture : captures)
    if (conflicts(*capture.lock()))
      found.push_back(capture.lock().get());
  return found;
}

void forbid(const Conflict &conflicts, CUresult status, const char *reason) {
  std::vector<Capture *> found = findCaptures(conflicts);
  for (Capture *capture : found)
    capture->isInvalidated = true;
  if (!found.empty())
    refuse(status, "%s", reason);
}

Conflict blocksLegacyStream(const Context &context) {
  return [&](const Capture &capture) {
    return capture.context == &context && capture.isBlocking;
  };
}

} // namespace

void Capture::spoil(CUresult status, const char *reason) {
  isInvalidated = true;
  refuse(status, "%s", reason);
}

std::shared_ptr<Capture> beginCapture(Capture capture) {
  auto shared = std::make_shared<Capture>(std::move(capture));
  captures.push_back(shared);
  return shared;
}

void forgetCaptures(const Context &context) {
  std::erase_if(captures, [&](auto &capture) {
    return capture.expired() || capture.lock()->context == &context;
  });
}

void requireSafeFromCapture() {
  const Thread &thread = getThread();
  if (thread.captureMode == CU_STREAM_CAPTURE_MODE_RELAXED)
    return;
  auto conflicts = [&](const Capture &capture) {
    if (capture.thread == &thread)
      return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           thread.captureMode == CU_STREAM_CAPTURE_MODE_GLOBAL;
  };
  forbid(conflicts, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
         "the call is unsafe during a capture");
}

void requireNoCapture(const Context &context) {
  forbid([&](const Capture &capture) { return capture.context == &context; },
         CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
         "the call waits for a context in which a stream is capturing");
}

void requireNoBlockingCapture(const Context &context) {
  forbid(blocksLegacyStream(context), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
         "the legacy stream is used while a blocking stream is capturing");
}

bool hasBlockingCapture(const Context &context) {
  return !findCaptures(blocksLegacyStream(context)).empty();
}

} // namespace standin
