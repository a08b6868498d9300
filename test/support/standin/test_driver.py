"""The stand-in driver's controls, contexts, memory, modules and launches."""

import ctypes
import errno
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from support.standin.machine import Standin, in_thread
from support.standin.sample import make_ptx

ONE = np.int32(1)


def test_calls_need_init(fails):
    machine = Standin()
    assert machine.get("cuDriverGetVersion") == 13000
    with fails(3, "cuInit has not succeeded"):
        machine.get("cuDeviceGetCount")


def test_no_device(fails):
    with fails(100):
        Standin(sm="").cuInit(0)


def test_stub_fails_every_call():
    machine = Standin(driver="stub")
    result = np.zeros(1)
    assert machine.status("cuInit", 0) == 34
    assert machine.status("cuDriverGetVersion", result) == 34
    assert machine.status("cuGetErrorName", 34, result) == 34


def test_devices(fails):
    machine = Standin(sm="75,120")
    machine.cuInit(0)
    major, minor = 75, 76
    assert machine.get("cuDeviceGetCount") == 2
    assert [machine.get("cuDeviceGetAttribute", name, 0) for name in (major, minor)] == [7, 5]
    assert [machine.get("cuDeviceGetAttribute", name, 1) for name in (major, minor)] == [12, 0]
    with fails(101):
        machine.get("cuDeviceGet", 2)


def test_error_names(cuda, fails):
    text = ctypes.c_char_p()
    cuda.cuGetErrorName(2, ctypes.byref(text))
    assert text.value == b"CUDA_ERROR_OUT_OF_MEMORY"
    cuda.cuGetErrorString(2, ctypes.byref(text))
    assert text.value == b"out of memory"
    with fails(1):
        cuda.cuGetErrorName(12345, ctypes.byref(text))


def test_functions_resolve_by_version(cuda, fails):
    def resolve(name, version):
        address, result = np.ones(1, np.uint64), np.zeros(1, np.int32)
        cuda.cuGetProcAddress(name, address, version, 0, result)
        return address.item(), result.item()

    def export(symbol):
        return ctypes.cast(getattr(cuda.driver, symbol), ctypes.c_void_p).value, 0

    assert resolve("cuMemAlloc", 11080) == export("cuMemAlloc_v2")
    assert resolve("cuEventElapsedTime", 12070) == export("cuEventElapsedTime")
    assert resolve("cuEventElapsedTime", 12080) == export("cuEventElapsedTime_v2")
    assert resolve("cuMemAlloc_v2", 13000) == (0, 1)
    assert resolve("cuGraphLaunch", 9000) == (0, 2)
    with fails(801, "cuCtxSynchronize_v2, which has other parameters"):
        resolve("cuCtxSynchronize", 13000)
    with fails(1):
        resolve("cuInit", 13010)


def test_old_driver_lacks_new_functions(fails):
    machine = Standin(driver=11080)
    machine.activate()
    with fails(801, "driver 11080 does not export cuEventElapsedTime_v2"):
        machine.get("cuEventElapsedTime", None, None)


def test_injected_failures():
    machine = Standin(fail="cuMemAlloc:2:999")
    machine.activate()
    address = np.zeros(1, np.int64)
    assert [machine.status("cuMemAlloc", address, 8) for _ in range(3)] == [0, 999, 0]
    assert machine.count("allocations") == 2
    machine.fail("*", 2, 46)
    assert [machine.status("cuInit", 0), machine.status("cuMemFree", address.item())] == [0, 46]
    assert machine.count("allocations") == 1
    assert machine.count_calls("cuMemAlloc") == 3
    assert machine.count_calls("*") == 8


def test_log(tmp_path):
    machine = Standin(log=tmp_path / "log")
    machine.activate()
    machine.launch(machine.load(make_ptx(), "add"), (2, 3), 4, machine.allocate(16), ONE)
    assert (tmp_path / "log").read_text().splitlines()[3:] == [
        "cuModuleLoadData 0 ptx sm_75",
        "cuModuleGetFunction 0 add",
        "cuMemAlloc 0 16 bytes",
        "cuLaunchKernel 0 add grid 2x3x1 block 4x1x1",
    ]


@pytest.mark.parametrize(
    ("kind", "create", "arguments", "destroy"),
    [
        ("allocations", "cuMemAlloc", [8], "cuMemFree"),
        ("host allocations", "cuMemHostAlloc", [8, 0], "cuMemFreeHost"),
        ("streams", "cuStreamCreate", [0], "cuStreamDestroy"),
        ("events", "cuEventCreate", [0], "cuEventDestroy"),
        ("modules", "cuModuleLoadData", [make_ptx()], "cuModuleUnload"),
        ("cublas handles", "cublasLtCreate", [], "cublasLtDestroy"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_objects_need_their_context_and_are_counted(kind, create, arguments, destroy):
    machine = Standin(sm="90,90")
    machine.activate(0)
    handle = machine.get(create, *arguments)
    assert (machine.count(kind), machine.count("objects")) == (1, 2)

    assert in_thread(machine.status, create, np.zeros(1), *arguments) != 0
    machine.activate(1)
    assert machine.status(destroy, handle) != 0
    machine.get("cuCtxPopCurrent")
    machine.call(destroy, handle)
    assert machine.status(destroy, handle) != 0
    assert (machine.count(kind), machine.count("violations")) == (0, 3)


def test_retaining_does_not_make_current(fails):
    machine = Standin()
    machine.cuInit(0)
    machine.get("cuDevicePrimaryCtxRetain", 0)
    assert machine.get("cuCtxGetCurrent") == 0
    with fails(201, "no context is current"):
        machine.allocate(8)


def test_context_stack(fails):
    machine = Standin(sm="90,90")
    first, second = machine.activate(0), machine.activate(1)
    assert machine.get("cuCtxGetDevice") == 1
    assert in_thread(machine.get, "cuCtxGetCurrent") == 0
    assert machine.get("cuCtxPopCurrent") == second
    assert machine.get("cuCtxGetCurrent") == first
    machine.cuCtxSetCurrent(second)
    assert machine.get("cuCtxPopCurrent") == second
    with fails(201, "no context is current"):
        machine.get("cuCtxPopCurrent")


def test_last_release_resets_the_context_but_hides_no_leak(cuda, fails):
    address = cuda.allocate(8)
    cuda.activate()
    cuda.cuDevicePrimaryCtxRelease(0)
    cuda.cuMemsetD8(address, 0, 8)
    cuda.cuDevicePrimaryCtxRelease(0)
    assert (cuda.count("objects"), cuda.count("bytes")) == (1, 8)
    with fails(709, "nobody retains"):
        cuda.allocate(8)
    with fails(201, "not retained"):
        cuda.cuDevicePrimaryCtxRelease(0)
    cuda.activate()
    with fails(1, "freed allocation"):
        cuda.cuMemsetD8(address, 0, 8)


def test_host_cannot_read_device_memory(cuda, tmp_path):
    memory = (ctypes.c_char * 8).from_address(cuda.upload(np.ones(1)))
    with (tmp_path / "copy").open("wb", buffering=0) as file, pytest.raises(OSError) as raised:
        file.write(memory)
    assert raised.value.errno == errno.EFAULT


def test_fresh_memory_is_poisoned_and_barely_aligned(cuda):
    address = cuda.allocate(64)
    assert address % 512 == 256
    assert np.isnan(cuda.download(address, np.float32, 16)).all()
    cuda.cuMemFree(address)
    assert cuda.allocate(64) != address


def test_memory_is_limited(fails):
    machine = Standin(memory=1000)
    machine.activate()
    address = machine.allocate(600)
    assert machine.get("cuMemGetInfo", np.zeros(1)) == 400
    with fails(2):
        machine.allocate(401)
    with fails(1, "the size is 0"):
        machine.allocate(0)
    machine.cuMemFree(address)
    machine.allocate(1000)


def test_transfers_are_checked(cuda, fails):
    address, host = cuda.allocate(10), np.zeros(16, np.uint8)
    with fails(1, "11 bytes at offset 0 are not within an allocation of 10"):
        cuda.cuMemcpyHtoD(address, host, 11)
    with fails(1, "at offset -1"):
        cuda.cuMemcpyDtoH(host, address - 1, 2)
    with fails(1, "is not device memory"):
        cuda.cuMemcpyHtoD(host, host[8:], 8)
    with fails(1, "is not host memory"):
        cuda.cuMemcpyDtoH(address, address + 4, 4)
    with fails(1, "overlap"):
        cuda.cuMemcpyDtoD(address, address + 3, 4)
    with fails(1, "misaligned"):
        cuda.cuMemsetD32(address + 2, 0, 1)
    with fails(1, "starts no allocation"):
        cuda.cuMemFree(address + 4)


def test_transfers_move_and_count_bytes(cuda):
    address, result = cuda.allocate(12), np.zeros(3, np.int32)
    cuda.cuMemsetD32(address, 7, 2)
    cuda.cuMemcpy(address + 4, np.array([5], np.int32), 4)
    cuda.cuMemcpyDtoD(address + 8, address, 4)
    cuda.cuMemcpy(result, address, 12)
    assert result.tolist() == [7, 5, 7]
    assert (cuda.count("bytes uploaded"), cuda.count("bytes downloaded")) == (4, 12)


def test_pointer_attributes(fails):
    machine = Standin(sm="90,90")
    machine.activate(1)
    memory_type, ordinal, start, size = 2, 9, 11, 12

    def describe(address):
        names, values = np.array([memory_type, ordinal, start, size], np.int32), np.zeros(4, int)
        machine.cuPointerGetAttributes(4, names, values.ctypes.data + 8 * np.arange(4), address)
        return values.tolist()

    device, pinned, pageable = machine.allocate(10), machine.get("cuMemAllocHost", 6), np.zeros(1)
    assert describe(device + 9) == [2, 1, device, 10]
    assert describe(pinned) == [1, 1, pinned, 6]
    assert describe(device + 10)[0] == describe(pageable)[0] == 0
    with fails(1):
        machine.get("cuPointerGetAttribute", memory_type, pageable)
    with fails(1, "not pinned"):
        machine.get("cuMemHostGetDevicePointer", pageable, 0)


@pytest.mark.parametrize(
    ("driver", "ptx", "status"),
    [
        (11080, make_ptx("7.8"), 0),
        (11070, make_ptx("7.8"), 222),
        (13000, make_ptx(target="sm_80"), 0),
        (13000, make_ptx(target="sm_86"), 218),
        (13000, make_ptx().replace("add.s32", "frob.s32"), 218),
    ],
    ids=["newest", "too-new", "own-target", "higher-target", "malformed"],
)
def test_ptx_must_suit_driver_and_device(driver, ptx, status):
    machine = Standin(driver=driver, sm=80)
    machine.activate()
    log = np.ones(16, np.uint8)
    options, values = np.array([5, 6], np.int32), np.array([log.ctypes.data, 12])
    assert machine.status("cuModuleLoadDataEx", np.zeros(1), ptx, 2, options, values) == status
    assert values[1] == log.argmin() == (11 if status else 0)


@pytest.mark.parametrize(
    ("cubin", "verdict"), [(75, "does not suit"), (80, "suits"), (89, "does not suit")]
)
def test_cubin_is_judged_and_refused(cubin, verdict, tmp_path, fails):
    (tmp_path / "ptx").write_text(make_ptx())
    subprocess.run(["ptxas", f"-arch=sm_{cubin}", "ptx", "-o", "cubin"], cwd=tmp_path, check=True)
    machine = Standin(sm=86, log=tmp_path / "log")
    machine.activate()
    with fails(209):
        machine.get("cuModuleLoadData", (tmp_path / "cubin").read_bytes())
    assert f"cubin sm_{cubin} (it {verdict} sm_86" in (tmp_path / "log").read_text()
    with fails(200, "no cubin"):
        machine.get("cuModuleLoadData", Path("/proc/self/exe").read_bytes())


def test_functions_live_with_their_module(cuda, fails):
    module = cuda.get("cuModuleLoadData", make_ptx())
    with fails(500):
        cuda.get("cuModuleGetFunction", module, "subtract")
    add, address = cuda.get("cuModuleGetFunction", module, "add"), cuda.allocate(4)
    cuda.launch(add, 1, 1, address, ONE)
    cuda.cuModuleUnload(module)
    with fails(400, "no function of a loaded module"):
        cuda.launch(add, 1, 1, address, ONE)
    with fails(700, "add: its module was unloaded before it ran"):
        cuda.cuCtxSynchronize()


@pytest.mark.parametrize(
    ("grid", "block", "shared", "reason"),
    [
        (0, 1, 0, "the grid's x is 0"),
        (2**31, 1, 0, "the grid's x"),
        ((1, 65536), 1, 0, "the grid's y"),
        (1, (1, 1, 65), 0, "the block's z"),
        (1, (16, 17), 0, "272 threads, more than 256"),
        (1, 1, 49153, "shared memory"),
    ],
)
def test_launch_limits(cuda, fails, grid, block, shared, reason):
    add = cuda.load(make_ptx(directives=".maxntid 256, 1, 1"), "add")
    with fails(1, reason):
        cuda.launch(add, grid, block, cuda.allocate(4), ONE, shared=shared)


def test_parameter_limit(cuda, fails):
    more = "".join(f", .param .u32 n{i}" for i in range(1022))
    add = cuda.load(make_ptx().replace(".u32 n)", f".u32 n{more})"), "add")
    with fails(1, "4100 bytes of parameters"):
        cuda.launch(add, 1, 1, cuda.allocate(4), *[ONE] * 1023)


@pytest.mark.parametrize(("offset", "status"), [(4, 700), (-4, 700), (1, 716)])
def test_fault_is_late_and_sticky(cuda, fails, offset, status):
    address = cuda.allocate(7)
    cuda.launch(cuda.load(make_ptx(), "add"), 1, 1, address + offset, ONE)
    with fails(status, "add"):
        cuda.cuStreamSynchronize(None)
    with fails(status):
        cuda.allocate(4)
    with fails(status):
        cuda.cuMemFree(address)
    assert (cuda.count("allocations"), cuda.count("violations")) == (0, 1)
    cuda.cuDevicePrimaryCtxRelease(0)
    cuda.activate()
    cuda.allocate(4)


def test_kernel_cannot_reach_another_device(fails):
    machine = Standin(sm="90,90")
    machine.activate(0)
    address = machine.allocate(4)
    machine.activate(1)
    machine.launch(machine.load(make_ptx(), "add"), 1, 1, address, ONE)
    with fails(700, "add"):
        machine.cuCtxSynchronize()


def test_threads_share_a_context(cuda):
    add = cuda.load(make_ptx(), "add")

    def count_to(goal):
        cuda.activate()
        address = cuda.upload(np.int32(0))
        for _ in range(goal):
            cuda.launch(add, 1, 1, address, ONE, stream=2)
            cuda.cuMemFree(cuda.allocate(8))
        return cuda.download(address, np.int32, ()).item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count_to, range(100, 104))) == [100, 101, 102, 103]
