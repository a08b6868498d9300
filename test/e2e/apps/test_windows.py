"""Libraries for Windows, linked by MinGW's tools and by LLD, and run under Wine."""

import math
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from e2e.apps.networks import PROGRAMS, check_evaluation, classifier, save_huge_table, with_weights
from e2e.runtime import apps
from e2e.runtime.apps import WARNINGS, declared_functions, execute
from e2e.runtime.samples import CACHE, DIVIDE, HELPER_PRONE, TEXTUAL, with_metadata
from support.harness import ROOT, lapidary, scratch_directory

EVALUATE = PROGRAMS / "evaluate.c"

# Each of its kinds of number, text and function has code of its own on Windows.
ROUND_TRIP = """g (float[1000] x) => (float[1000] y) {
    texts = Cast<to = 8>(x)
    wide = Cast<to = 11>(texts)
    sine = Sin(wide)
    error = Erf(sine)
    y = Cast<to = 1>(error)
}"""


@pytest.fixture(scope="module")
def wine():
    with scratch_directory() as prefix:
        environment = {"WINEPREFIX": str(prefix), "WINEDEBUG": "-all,err+all", "LC_ALL": "C.UTF-8"}
        environment["WINEDLLOVERRIDES"] = "mscoree,mshtml,winemenubuilder.exe="
        # Debian's Wine has no preloader, so it cannot start when the brk heap, which is placed at
        # random, covers 0x7ffe0000. With this setting malloc makes no such heap.
        environment["MALLOC_MMAP_THRESHOLD_"] = "0"
        # Its background processes would hold a pipe open, so they are started without one.
        quietly = {"env": os.environ | environment, "stdout": subprocess.DEVNULL, "check": True}
        subprocess.run(["wineserver", "--persistent"], stderr=subprocess.DEVNULL, **quietly)
        subprocess.run(["wine", "wineboot", "--init"], stderr=subprocess.DEVNULL, **quietly)
        yield lambda *command, **more: execute("wine", *command, **environment | more)
        subprocess.run(["wineserver", "--kill"], **quietly)


def compile_library(model, folder, name, emit="static", *options):
    """Returns the file to link with."""
    apps.compile_library(model, folder, name, emit, "--os", "windows", *options)
    return folder / (f"{name}.lib" if emit == "static" else f"{name}.dll.lib")


def link(folder, *inputs):
    flags = [*WARNINGS, "-O1", "-Wl,--fatal-warnings", f"-I{ROOT}/runtime/include", f"-I{folder}"]
    execute("x86_64-w64-mingw32-gcc", *flags, *inputs, "-o", folder / "app.exe")
    return folder / "app.exe"


@pytest.mark.parametrize("options", ["", "threads=3;cpu=x86-64-v2", "cpu=x86-64-v3;profile=1"])
@pytest.mark.parametrize("emit", ["static", "shared"])
def test_a_network(wine, tmp_path, emit, options):
    program = link(tmp_path, EVALUATE, compile_library(classifier(), tmp_path, "net", emit))
    check_evaluation(classifier(), tmp_path, lambda *files: wine(program, options, *files))


@pytest.mark.parametrize("emit", ["static", "shared"])
def test_texts_and_the_math_library(wine, tmp_path, emit):
    program = link(tmp_path, EVALUATE, compile_library(ROUND_TRIP, tmp_path, "net", emit))
    x = np.random.default_rng(0).normal(size=1000).astype(np.float32) ** 3
    x.tofile(tmp_path / "x")
    wine(program, "", tmp_path / "x", tmp_path / "y")
    expected = [math.erf(math.sin(float(str(value)))) for value in x]
    np.testing.assert_allclose(np.fromfile(tmp_path / "y", np.float32), expected, rtol=2e-7)


def test_a_tie_is_printed_as_on_linux(wine, tmp_path):
    model = """g (float[2] x) => (float[2] y) {
        t = Cast<to = 8>(x)  d = Cast<to = 11>(t)
        w = Cast<to = 11>(x)  e = Sub(d, w)  y = Cast<to = 1>(e)
    }"""
    np.float32([2097152.25, 2097152.75]).tofile(tmp_path / "x")
    program = link(tmp_path, EVALUATE, compile_library(model, tmp_path, "net"))
    wine(program, "", tmp_path / "x", tmp_path / "y")
    np.testing.assert_allclose(np.fromfile(tmp_path / "y", np.float32), [-0.05, 0.05], rtol=1e-5)


PLUG_IN = """
#include "net.h"
static lapidary_session *session;
static float x[3 * 224 * 224], y[1000];
__declspec(dllexport) int start(void) {
  return lapidary_session_create(net_model(), "threads=3", &session) || net_run(session, x, y);
}
__attribute__((destructor)) static void stop(void) { lapidary_session_destroy(session); }
"""
HOST = """
#include <windows.h>
#include <tlhelp32.h>
static int countThreads(void) {
  HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
  THREADENTRY32 entry = {.dwSize = sizeof entry};
  int count = 0;
  for (BOOL more = Thread32First(snapshot, &entry); more; more = Thread32Next(snapshot, &entry))
    count += entry.th32OwnerProcessID == GetCurrentProcessId();
  CloseHandle(snapshot);
  return count;
}
int main(int argc, char **argv) {
  HMODULE module = LoadLibraryA("plug.dll");
  FARPROC start = GetProcAddress(module, "start");
  if (argc != 2 || start()) return 2;
  if (*argv[1] != 'u') return 0;
  if (!FreeLibrary(module)) return 3;
  // The workers of a static library keep the plug-in loaded. Those of a DLL end, and release it.
  while (!GetModuleHandleA("plug.dll") && countThreads() != 1) Sleep(1);
  return GetModuleHandleA("net.dll") ? 4 : 0;
}
"""


@pytest.mark.parametrize("emit", ["static", "shared"])
def test_a_plug_in_destroys_its_session_as_it_goes(wine, tmp_path, emit):
    (tmp_path / "plug.c").write_text(PLUG_IN)
    (tmp_path / "host.c").write_text(HOST)
    library = compile_library(classifier(), tmp_path, "net", emit)
    link(tmp_path, "-shared", tmp_path / "plug.c", library).rename(tmp_path / "plug.dll")
    host = link(tmp_path, tmp_path / "host.c")
    # The workers may be starting, working or asleep by then.
    for ending in ["unload", "exit"] * 20:
        wine(host, ending)


def test_a_large_frame_probes_the_stack(wine, tmp_path):
    text = "g (float[200, 9000] x) => (float[200, 64] y) { y = MatMul(x, w) }"
    model = with_weights(text, w=(1, 9000, 64))
    library = compile_library(model, tmp_path, "net", "static", "--dump-dir", tmp_path)
    assert "lapidary_probe_stack" in (tmp_path / "6-x86-64-v3.s").read_text()
    program = link(tmp_path, EVALUATE, library)
    check_evaluation(model, tmp_path, lambda *files: wine(program, "threads=4", *files))


@pytest.mark.parametrize(
    "kinds", [("static", "static"), ("static", "shared"), ("shared", "shared")]
)
def test_two_models_in_any_order(wine, tmp_path, kinds):
    libraries = [compile_library(CACHE, tmp_path, "cache", kinds[0])]
    libraries.append(compile_library(DIVIDE, tmp_path, "divide", kinds[1]))
    for order in (libraries, libraries[::-1]):
        wine(link(tmp_path, apps.PROGRAMS / "two_models.c", *order))


def test_two_releases_in_any_order(wine, tmp_path):
    libraries = [
        compile_library(CACHE, tmp_path, "cache"),
        compile_library(DIVIDE, tmp_path, "divide"),
    ]
    apps.disguise_release(libraries[0])
    for order in (libraries, libraries[::-1]):
        wine(link(tmp_path, apps.PROGRAMS / "two_models.c", *order))


@pytest.mark.parametrize(
    ("emit", "kind"), [("static", "x86"), ("shared", "x86"), ("shared", "cuda")]
)
def test_metadata(wine, tmp_path, emit, kind):
    library = compile_library(with_metadata(DIVIDE), tmp_path, "divide", emit, "--target", kind)
    wine(link(tmp_path, apps.PROGRAMS / "metadata.c", library))


def test_metadata_beside_a_release_that_had_none(wine, tmp_path):
    newer = compile_library(with_metadata(DIVIDE), tmp_path, "divide")
    older, imports = compile_library(CACHE, tmp_path, "cache"), tmp_path / "cache.dll.lib"
    apps.make_older(older)
    exports = ["-shared", "-Wl,-u,cache_model,-u,lapidary_run", f"-Wl,--out-implib,{imports}"]
    execute("x86_64-w64-mingw32-gcc", *exports, older, "-o", tmp_path / "cache.dll")
    for order in ([older, newer], [newer, older], [imports, newer], [newer, imports]):
        wine(link(tmp_path, "-DWITH_OLDER", apps.PROGRAMS / "metadata.c", *order))


def test_the_callers_float_state(wine, tmp_path):
    library = compile_library(DIVIDE, tmp_path, "divide", "shared")
    wine(link(tmp_path, apps.PROGRAMS / "float_state.c", library))


def test_lld_links_a_static_library(wine, tmp_path):
    library = compile_library(classifier(), tmp_path, "net")
    (tmp_path / "ld.lld").symlink_to(shutil.which("ld.lld"))
    program = link(
        tmp_path, f"-B{tmp_path}", "-fuse-ld=lld", "-fno-use-linker-plugin", EVALUATE, library
    )
    check_evaluation(classifier(), tmp_path, lambda *files: wine(program, "", *files))


@pytest.mark.parametrize("emit", ["static", "shared"])
def test_external_weights(wine, tmp_path, emit):
    folder = tmp_path / "a földer"
    folder.mkdir()
    library = compile_library(classifier(), folder, "net", emit, "--weights", "external")
    program = link(folder, EVALUATE, library)
    check_evaluation(classifier(), tmp_path, lambda *files: wine(program, "", *files))

    moved = (folder / "net.weights").rename(tmp_path / "moved")
    assert "földer\\net.weights': File not found" in wine(program, "", "x", "y")
    check_evaluation(
        classifier(), tmp_path, lambda *files: wine(program, f"weights={moved}", *files)
    )
    os.truncate(moved, 1000)
    assert "has 1000 bytes" in wine(program, f"weights={moved}", "x", "y")


@pytest.mark.parametrize("emit", ["static", "shared"])
def test_cuda_without_a_driver(wine, tmp_path, emit):
    library = compile_library(classifier(), tmp_path, "net", emit, "--target", "cuda")
    message = wine(link(tmp_path, EVALUATE, library), "", "x", "y")
    assert "cannot load the CUDA driver: nvcuda.dll: " in message


def test_the_driver_is_not_taken_from_the_current_directory(wine, tmp_path, monkeypatch):
    library = compile_library(DIVIDE, tmp_path, "net", "static", "--target", "cuda")
    app, folder = link(tmp_path, EVALUATE, library), tmp_path / "current"
    folder.mkdir()
    (folder / "empty.c").write_text("int unused;")
    execute("x86_64-w64-mingw32-gcc", "-shared", folder / "empty.c", "-o", folder / "nvcuda.dll")
    monkeypatch.chdir(folder)

    def is_loaded(path):
        message = wine(app, "", "x", "y", WINEPATH=path)
        assert ("nvcuda.dll lacks" in message) != ("cannot load the CUDA driver" in message)
        return "nvcuda.dll lacks" in message

    assert not is_loaded(".;;..\\current")
    assert is_loaded("C:\\absent;Z:" + str(folder).replace("/", "\\"))
    shutil.copy(folder / "nvcuda.dll", tmp_path)
    assert is_loaded("")


@pytest.mark.parametrize("kind", ["x86", "cuda"])
@pytest.mark.parametrize("model", [HELPER_PRONE, TEXTUAL], ids=["numbers", "texts"])
def test_a_dll_needs_only_the_system_and_exports_only_the_api(tmp_path, model, kind):
    compile_library(model, tmp_path, "net", "shared", "--target", kind)

    def names(table):
        return set(re.findall(r"Name: (\S+)", execute("llvm-readobj", table, tmp_path / "net.dll")))

    assert names("--coff-imports") == {"kernel32.dll", "ucrtbase.dll"}
    assert names("--coff-exports") == {"net_model", *declared_functions(tmp_path)}


def test_weights_that_cannot_link_name_the_flag(tmp_path):
    path = save_huge_table(500_000_000, tmp_path)
    assert "--weights external" in lapidary("check", path, "--os", "windows", status=1).stderr
    lapidary("check", path, "--os", "windows", "--weights", "external")
