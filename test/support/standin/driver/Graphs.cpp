// Capturing a stream into a graph, and replaying that. An action holds its own
// copy of its parameters, and finds its memory anew each time that it runs.

#include "test/support/standin/driver/Entry.h"
#include "test/support/standin/driver/Handles.h"
#include "test/support/standin/driver/Stream.h"

#include <utility>

using namespace standin;

namespace {

struct Graph {
  Context *context;
  std::shared_ptr<const std::vector<Action>> actions;
};

struct ExecutableGraph : Graph {
  /// Its launches run one after another, even in different streams.
  TaskRef lastLaunch;
};

auto &graphs = *new Handles<CUgraph, Graph>("graph", Counter::Graphs,
                                            CUDA_ERROR_INVALID_VALUE);
auto &executables = *new Handles<CUgraphExec, ExecutableGraph>(
    "executable graph", Counter::ExecutableGraphs, CUDA_ERROR_INVALID_VALUE);

CUstreamCaptureMode requireMode(CUstreamCaptureMode mode) {
  if (mode > CU_STREAM_CAPTURE_MODE_RELAXED)
    refuse(CUDA_ERROR_INVALID_VALUE, "there is no capture mode %d", mode);
  return mode;
}

} // namespace

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  return enter([&] {
    requireMode(require(mode));
    std::swap(*mode, getThread().captureMode);
  });
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return enter([&] {
    Stream &stream = getStream(handle);
    if (stream.kind == Stream::Legacy)
      refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
             "the legacy stream cannot be captured");
    if (stream.capture)
      refuse(CUDA_ERROR_ILLEGAL_STATE, "the stream is already capturing");
    stream.capture =
        beginCapture({stream.context, &getThread(), requireMode(mode),
                      stream.kind == Stream::Blocking});
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph) {
  auto body = [&] {
    require(graph) = nullptr;
    std::shared_ptr<Capture> capture = std::move(getStream(handle).capture);
    if (!capture)
      refuse(CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        capture->thread != &getThread())
      refuse(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,
             "another thread began the capture");
    if (capture->isInvalidated || isInjected())
      decline(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "the capture is invalid");
    note("%zu nodes", capture->actions.size());
    *graph = graphs.add(
        {capture->context,
         std::make_shared<std::vector<Action>>(std::move(capture->actions))});
  };
  return enter(body, OnInjection::RunAnyway);
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status) {
  return enter([&] {
    Stream &stream = getStream(handle);
    if (stream.kind == Stream::Legacy && hasBlockingCapture(*stream.context))
      decline(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
              "a blocking stream is capturing");
    require(status) = CU_STREAM_CAPTURE_STATUS_NONE;
    if (stream.capture)
      *status = stream.capture->isInvalidated
                    ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                    : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  });
}

CUresult cuGraphDestroy(CUgraph handle) {
  return enter([&] { graphs.remove(handle); }, OnInjection::RunAnyway);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *handle, CUgraph graphHandle,
                                     unsigned long long flags) {
  return enter([&] {
    CUgraphExec &result = require(handle);
    requireFlags(flags, 0);
    Graph &graph = graphs.get(graphHandle);
    graph.context->requireCurrent("graph");
    graph.context->throwIfFaulted();
    requireSafeFromCapture();
    result = executables.add({graph});
  });
}

CUresult cuGraphExecDestroy(CUgraphExec handle) {
  auto body = [&] {
    executables.get(handle).context->requireCurrent("executable graph");
    requireSafeFromCapture();
    executables.remove(handle).context->throwIfFaulted();
  };
  return enter(body, OnInjection::RunAnyway);
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream streamHandle) {
  return enter([&] {
    Stream &stream = getStream(streamHandle);
    ExecutableGraph &graph = executables.get(handle);
    graph.context->requireCurrent("executable graph");
    if (stream.capture)
      stream.capture->spoil(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                            "a graph's launch cannot be captured");
    auto replay = [actions = graph.actions] {
      for (const Action &action : *actions)
        action();
    };
    graph.lastLaunch = stream.submit(replay, graph.lastLaunch);
  });
}
