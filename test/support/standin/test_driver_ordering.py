"""The stand-in runs work only when it must: streams, events, capture and graphs."""

import ctypes

import numpy as np
import pytest

from support.standin.machine import in_thread
from support.standin.sample import make_ptx

LEGACY, PER_THREAD = 1, 2
BLOCKING, NON_BLOCKING = 0, 1
GLOBAL, THREAD_LOCAL, RELAXED = 0, 1, 2
NONE, ACTIVE, INVALIDATED = 0, 1, 2


class Counter:
    """An int32 on the device, and a pinned one to copy it to."""

    def __init__(self, cuda):
        self.cuda = cuda
        self.kernel = cuda.load(make_ptx(), "add")
        self.address = cuda.upload(np.int32(0))
        self.pinned = cuda.get("cuMemAllocHost", 4)
        self.host = ctypes.c_int32.from_address(self.pinned)

    def add(self, amount, stream):
        self.cuda.launch(self.kernel, 1, 1, self.address, np.int32(amount), stream=stream)

    def fetch(self, stream):
        self.cuda.cuMemcpyDtoHAsync(self.pinned, self.address, 4, stream)

    def read(self, stream):
        self.fetch(stream)
        self.cuda.cuStreamSynchronize(stream)
        return self.host.value


@pytest.fixture
def counter(cuda):
    return Counter(cuda)


@pytest.fixture
def stream(cuda):
    return cuda.get("cuStreamCreate", NON_BLOCKING)


@pytest.fixture
def other(cuda):
    return cuda.get("cuStreamCreate", NON_BLOCKING)


@pytest.fixture
def event(cuda):
    return cuda.get("cuEventCreate", 0)


def capture_status(cuda, stream):
    status = np.zeros(1, np.int32)
    cuda.cuStreamIsCapturing(stream, status)
    return status.item()


def end_capture(cuda, stream):
    graph = np.zeros(1, np.int64)
    cuda.cuStreamEndCapture(stream, graph)
    return graph.item()


def test_result_is_stale_without_a_wait(cuda, counter, stream):
    waits = cuda.count("waits")
    counter.add(5, stream)
    counter.fetch(stream)
    assert (counter.host.value, cuda.count("waits")) == (-1, waits)
    cuda.cuStreamSynchronize(stream)
    assert (counter.host.value, cuda.count("waits")) == (5, waits + 1)


def test_kernel_writes_mapped_memory_late(cuda, counter, stream):
    counter.host.value = 1
    mapped = cuda.get("cuMemHostGetDevicePointer", counter.pinned, 0)
    cuda.launch(counter.kernel, 1, 1, mapped, np.int32(2), stream=stream)
    assert counter.host.value == 1
    cuda.cuStreamSynchronize(stream)
    assert counter.host.value == 3


@pytest.mark.parametrize(
    ("writer", "reader", "is_ordered"),
    [
        ("legacy", "blocking", True),
        ("blocking", "legacy", True),
        ("per-thread", "legacy", True),
        ("legacy", "per-thread", True),
        ("blocking", "per-thread", False),
        ("legacy", "non-blocking", False),
        ("non-blocking", "legacy", False),
    ],
)
def test_implicit_order_between_streams(cuda, counter, stream, writer, reader, is_ordered):
    streams = {
        "legacy": None,
        "per-thread": PER_THREAD,
        "blocking": cuda.get("cuStreamCreate", BLOCKING),
        "non-blocking": stream,
    }
    counter.add(1, streams[writer])
    assert counter.read(streams[reader]) == int(is_ordered)


def test_each_thread_has_its_own_default_stream(cuda, counter):
    in_thread(lambda: (cuda.activate(), counter.add(1, PER_THREAD)))
    assert counter.read(PER_THREAD) == 0


def test_waiting_for_everything_supplies_no_order(cuda, counter, stream, other):
    counter.add(1, stream)
    counter.fetch(other)
    cuda.cuCtxSynchronize()
    assert counter.host.value == 0
    assert counter.read(other) == 1


def test_event_orders_only_what_it_recorded(cuda, counter, stream, other, event):
    counter.add(1, stream)
    cuda.cuEventRecord(event, stream)
    cuda.cuStreamWaitEvent(other, event, 0)
    counter.add(10, stream)
    cuda.cuEventRecord(event, stream)
    assert counter.read(other) == 1


def test_polling_ends(cuda, counter, stream, event):
    counter.add(1, stream)
    cuda.cuEventRecord(event, stream)
    counter.fetch(stream)
    assert [cuda.status("cuEventQuery", event) for _ in range(2)] == [600, 0]
    assert [cuda.status("cuStreamQuery", stream) for _ in range(2)] == [600, 0]
    assert counter.host.value == 1


def test_elapsed_time_needs_two_finished_records(cuda, counter, stream, event, fails):
    end, untimed = cuda.get("cuEventCreate", 0), cuda.get("cuEventCreate", 2)
    cuda.cuEventRecord(event, stream)
    counter.add(1, stream)
    cuda.cuEventRecord(untimed, stream)
    cuda.cuEventRecord(end, stream)
    with fails(600):
        cuda.get("cuEventElapsedTime", event, end)
    cuda.cuEventSynchronize(end)
    assert cuda.get("cuEventElapsedTime", event, end, dtype=np.float32) > 0
    for timeless in untimed, cuda.get("cuEventCreate", 0):
        with fails(400, "no time"):
            cuda.get("cuEventElapsedTime", event, timeless)


def test_plain_upload_may_land_after_it_returns(cuda, counter, stream):
    source = np.array([7], np.int32)
    cuda.cuMemcpyHtoD(counter.address, source, 4)
    source[0] = 8
    assert counter.read(stream) == 0
    assert counter.read(LEGACY) == 7


def test_async_upload_reads_its_source_late(cuda, counter, stream):
    source, waits = np.array([7], np.int32), cuda.count("waits")
    cuda.cuMemcpyHtoDAsync(counter.address, source, 4, stream)
    assert cuda.count("waits") == waits + 1
    source[0] = 8
    assert counter.read(stream) == 8


def test_free_does_not_wait(cuda, counter, stream, fails):
    counter.fetch(stream)
    cuda.cuMemFreeHost(counter.pinned)
    with fails(700, "freed before it ran"):
        cuda.cuStreamSynchronize(stream)


def test_destroyed_stream_finishes_its_work(cuda, counter, stream):
    counter.add(1, stream)
    cuda.cuStreamDestroy(stream)
    cuda.cuCtxSynchronize()
    assert counter.read(LEGACY) == 1


def test_long_queue(cuda, counter, stream):
    for value in range(100_000):
        cuda.cuMemsetD32Async(counter.address, value, 1, stream)
    assert counter.read(stream) == 99_999


@pytest.fixture
def add_three(cuda, counter, stream):
    """An executable graph, whose source graph is gone."""
    cuda.cuStreamBeginCapture(stream, GLOBAL)
    counter.add(1, stream)
    counter.add(2, stream)
    graph = end_capture(cuda, stream)
    executable = cuda.get("cuGraphInstantiateWithFlags", graph, 0)
    cuda.cuGraphDestroy(graph)
    return executable


def test_graph_replays_in_order(cuda, counter, stream, other, add_three):
    assert counter.read(stream) == 0
    cuda.cuGraphLaunch(add_three, stream)
    cuda.cuGraphLaunch(add_three, other)
    assert (cuda.count("graphs"), cuda.count("executable graphs")) == (0, 1)
    cuda.cuGraphExecDestroy(add_three)
    assert counter.read(other) == 6
    assert (cuda.count_calls("cuLaunchKernel"), cuda.count("kernels run")) == (2, 4)


def test_replay_on_freed_memory_faults(cuda, counter, stream, add_three, fails):
    cuda.cuMemFree(counter.address)
    cuda.allocate(4)
    cuda.cuGraphLaunch(add_three, stream)
    with fails(700, "add"):
        cuda.cuStreamSynchronize(stream)


def test_capture_begins_and_ends_once(cuda, stream, fails):
    with fails(900, "legacy stream"):
        cuda.cuStreamBeginCapture(None, RELAXED)
    with fails(401, "not capturing"):
        end_capture(cuda, stream)
    cuda.cuStreamBeginCapture(stream, THREAD_LOCAL)
    with fails(401, "already capturing"):
        cuda.cuStreamBeginCapture(stream, THREAD_LOCAL)
    with fails(908, "another thread"):
        in_thread(lambda: (cuda.activate(), end_capture(cuda, stream)))


@pytest.mark.parametrize(
    ("capture_mode", "thread_mode", "is_same_thread", "is_allowed"),
    [
        (GLOBAL, GLOBAL, True, False),
        (THREAD_LOCAL, THREAD_LOCAL, True, False),
        (RELAXED, GLOBAL, True, True),
        (GLOBAL, RELAXED, True, True),
        (GLOBAL, GLOBAL, False, False),
        (GLOBAL, THREAD_LOCAL, False, True),
        (THREAD_LOCAL, GLOBAL, False, True),
    ],
)
def test_capture_modes(cuda, stream, capture_mode, thread_mode, is_same_thread, is_allowed):
    def allocate():
        cuda.activate()
        mode = np.array([thread_mode], np.int32)
        cuda.cuThreadExchangeStreamCaptureMode(mode)
        assert mode == GLOBAL
        return cuda.status("cuMemAlloc", np.zeros(1), 4)

    cuda.cuStreamBeginCapture(stream, capture_mode)
    status = allocate() if is_same_thread else in_thread(allocate)
    assert (status, capture_status(cuda, stream)) == (
        (0, ACTIVE) if is_allowed else (900, INVALIDATED)
    )


@pytest.mark.parametrize(
    ("mode", "call", "status"),
    [
        (GLOBAL, "free", 900),
        (GLOBAL, "load", 900),
        (GLOBAL, "wait for another stream", 900),
        (GLOBAL, "create a cuBLASLt handle", 1),
        (RELAXED, "wait for the stream", 900),
        (RELAXED, "query the stream", 900),
        (RELAXED, "wait for the context", 900),
        (RELAXED, "copy pageable memory", 900),
        (RELAXED, "launch a graph", 900),
        (RELAXED, "follow outside work", 905),
        (RELAXED, "use the legacy stream", 906),
        (RELAXED, "query a captured event", 907),
    ],
)
def test_call_invalidates_capture(
    cuda, counter, other, event, add_three, fails, mode, call, status
):
    stream, captured = cuda.get("cuStreamCreate", BLOCKING), cuda.get("cuEventCreate", 0)
    calls = {
        "free": ("cuMemFree", cuda.allocate(4)),
        "load": ("cuModuleLoadData", np.zeros(1), make_ptx()),
        "wait for another stream": ("cuStreamSynchronize", other),
        "create a cuBLASLt handle": ("cublasLtCreate", np.zeros(1)),
        "wait for the stream": ("cuStreamSynchronize", stream),
        "query the stream": ("cuStreamQuery", stream),
        "wait for the context": ("cuCtxSynchronize",),
        "copy pageable memory": ("cuMemcpyHtoDAsync", counter.address, np.zeros(1), 4, stream),
        "launch a graph": ("cuGraphLaunch", add_three, stream),
        "follow outside work": ("cuStreamWaitEvent", stream, event, 0),
        "use the legacy stream": ("cuMemsetD8", counter.address, 1, 4),
        "query a captured event": ("cuEventQuery", captured),
    }
    cuda.cuEventRecord(event, other)
    cuda.cuStreamBeginCapture(stream, mode)
    cuda.cuEventRecord(captured, stream)
    with fails(status, "captur"):
        cuda.call(*calls[call])
    with fails(901):
        counter.add(1, stream)
    with fails(901):
        end_capture(cuda, stream)
    assert (capture_status(cuda, stream), cuda.count("graphs")) == (NONE, 0)
    assert counter.read(stream) == 0


def test_asking_the_legacy_stream_spares_the_capture(cuda, fails):
    cuda.cuStreamBeginCapture(PER_THREAD, GLOBAL)
    with fails(906):
        capture_status(cuda, LEGACY)
    assert capture_status(cuda, PER_THREAD) == ACTIVE


def test_injected_failure_still_ends_a_capture(cuda, stream, fails):
    cuda.cuStreamBeginCapture(stream, GLOBAL)
    cuda.fail("cuStreamEndCapture", 1, 2)
    with fails(2):
        end_capture(cuda, stream)
    assert (capture_status(cuda, stream), cuda.count("graphs")) == (NONE, 0)
