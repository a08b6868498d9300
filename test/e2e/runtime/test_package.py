"""What `compile` writes: the library's symbols and bytes, and the header's text."""

import json
import re

import pytest
from onnx import TensorProto, helper

from e2e.runtime.apps import WARNINGS, compile_library, declared_functions, execute, link
from e2e.runtime.samples import DIVIDE, HELPER_PRONE, ODD_NAMES, TEXTUAL, perceptron
from support.harness import lapidary, make_model, save

# What the linker defines, and what the runtime and generated code call.
COMMON = {
    *("_GLOBAL_OFFSET_TABLE_", "__tls_get_addr"),
    *("clock_gettime", "free", "getpid", "madvise", "posix_memalign", "syscall"),
    *("snprintf", "strcmp", "strcspn", "strlen", "strncmp", "strspn", "vsnprintf"),
    *("bcmp", "memcpy", "memmove", "memset"),
}
X86 = {
    *("close", "open", "read"),
    *("pthread_create", "pthread_join", "pthread_sigmask", "sigfillset"),
    *("sched_getaffinity", "pthread_setaffinity_np", "sched_yield"),
}
CUDA = {"dlerror", "dlopen", "dlsym"}
ALLOWED = {"x86-64": COMMON | X86, "cuda": COMMON | CUDA}
NEEDED = {"x86-64": {"libpthread.so.0"}, "cuda": {"libdl.so.2"}}


def symbols(library, *flags):
    lines = execute("llvm-nm", "--just-symbol-name", *flags, library).split()
    return {line for line in lines if not line.endswith(".o:")}


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("kind", ALLOWED)
def test_a_static_library_needs_only_the_allowed_symbols(tmp_path, kind):
    library = compile_library(HELPER_PRONE, tmp_path, "net", "static", "--target", kind)
    defined = symbols(library, "--defined-only", "--extern-only")
    assert symbols(library, "--undefined-only") - defined <= ALLOWED[kind]
    assert all(name.startswith(("net", "lapidary_")) for name in defined)


@pytest.mark.parametrize("kind", ALLOWED)
def test_a_shared_library_exports_only_the_api(tmp_path, kind):
    library = compile_library(HELPER_PRONE, tmp_path, "net", "shared", "--target", kind)
    exported = symbols(library, "--dynamic", "--defined-only")
    pool = {name for name in exported if kind == "x86-64" and name.endswith("_pool")}
    assert exported - pool == {"net_model", "lapidary_thread_error", *declared_functions(tmp_path)}

    for symbol in symbols(library, "--dynamic", "--undefined-only"):
        name, version = symbol.split("@GLIBC_2.")
        assert name in ALLOWED[kind] and float(version) <= 28
    headers = execute("llvm-readelf", "--dynamic", "--program-headers", library)
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", headers))
    assert needed == {"libc.so.6", "ld-linux-x86-64.so.2", *NEEDED[kind]}
    assert "TEXTREL" not in headers
    assert re.search(r"GNU_STACK .* RW  ", headers)


def test_the_string_functions_add_no_stray_symbols(tmp_path):
    one, two = (compile_library(TEXTUAL, tmp_path, name) for name in ("one", "two"))
    defined = symbols(one, "--defined-only", "--extern-only")
    allowed = ALLOWED["x86-64"] | {"memcmp", "strtod", "strtof", "strtol"}
    assert symbols(one, "--undefined-only") - defined <= allowed
    assert all(name.startswith(("one", "lapidary_")) for name in defined)

    source = tmp_path / "main.c"
    source.write_text("int main(void) { return 0; }")
    link(tmp_path, source, "-Wl,--whole-archive", one, two, "-Wl,--no-whole-archive")
    shared = compile_library(TEXTUAL, tmp_path, "net", "shared")
    assert sum("runtime" in name for name in symbols(shared, "--dynamic")) == 1  # The pool.


@pytest.mark.parametrize(
    ("options", "files"),
    [
        ("", "libmodel.a"),
        ("--emit shared", "libmodel.so"),
        ("--emit shared --target cuda", "libmodel.so"),
        ("--weights external --bindings cpp", "libmodel.a model.weights lapidary.hpp"),
        ("--os windows --bindings rust", "model.lib model.rs"),
        (
            "--os windows --bindings csharp,pascal --bindings python",
            "model.dll model.dll.lib model.cs model_model.pas model.py",
        ),
    ],
)
def test_the_same_input_gives_the_same_bytes(tmp_path, monkeypatch, options, files):
    # With no PATH, no C compiler or linker can be called either.
    monkeypatch.setenv("PATH", "")
    results = []
    for folder in (tmp_path / "one", tmp_path / "another folder"):
        folder.mkdir()
        lapidary("compile", save(perceptron(), folder), "-o", folder / "out", *options.split())
        results.append(contents(folder / "out"))
    assert set(results[0]) == {*files.split(), "model.h", "lapidary.h"}
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--bindings cobol", "one or more of cpp,csharp,pascal,python,rust"),
        ("--bindings python,", "one or more of"),
        ("--bindings pascal --emit static", "shared for --bindings pascal"),
        ("--os macos", "linux or windows"),
        ("--weights none", "embedded or external"),
        ("--os windows --emit shared --extern-op acme.Op=op", "use --emit static"),
    ],
)
def test_a_wrong_option_lists_the_right_ones(tmp_path, options, message):
    arguments = save(DIVIDE, tmp_path), "-o", tmp_path, *options.split()
    assert message in lapidary("compile", *arguments, status=2).stderr


@pytest.mark.parametrize("system", ["linux", "windows"])
@pytest.mark.parametrize("kind", ["x86", "cuda --cublas required"])
def test_check_lists_what_the_library_needs(tmp_path, system, kind):
    options = ["--os", system, "--weights", "external", "--name", "net", "--target", *kind.split()]
    path = save(perceptron(), tmp_path)
    report = json.loads(lapidary("check", path, "--json", *options).stdout)
    needs = report["needs"]
    assert (report["format"], report["os"], needs["files"]) == (1, system, ["net.weights"])
    on_gpu = ("x86-64", "11.8", "sm_75")
    machine = needs["cpu"], needs.get("cuda"), needs.get("gpu")
    assert machine == (("x86-64-v2", None, None) if kind == "x86" else on_gpu)
    assert all(library["required"] for library in needs["libraries"])

    lapidary("compile", path, "-o", tmp_path, "--emit", "shared", *options)
    image = (tmp_path / ("libnet.so" if system == "linux" else "net.dll")).read_bytes()
    named = re.findall(r"[\w-]+\.(?:so\.\d+|dll)", image.decode("latin-1"))
    listed = {name for library in needs["libraries"] for name in library["names"]}
    assert listed - {"libpthread.so.0"} <= set(named) <= listed | {"net.dll"}


def test_a_program_grows_little_beyond_its_weights(tmp_path):
    model = perceptron()
    library = compile_library(model, tmp_path, "net")
    source = tmp_path / "main.c"
    source.write_text("int main(void) { return 0; }")
    empty = link(tmp_path, source).stat().st_size
    source.write_text(
        '#include "net.h"\nint main(void) { return lapidary_input_count(net_model()) != 1; }'
    )
    weights = sum(len(tensor.raw_data) for tensor in model.graph.initializer)
    assert link(tmp_path, source, library).stat().st_size - empty - weights < 100_000


def test_names_stay_text_in_the_header(tmp_path):
    def scalar(name):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [])

    total = helper.make_node("Sum", ODD_NAMES, ["a b"])
    graph = helper.make_graph([total], "g", list(map(scalar, ODD_NAMES)), [scalar("a b")])
    library = compile_library(make_model(graph), tmp_path, "odd")
    source = tmp_path / "main.c"
    source.write_text(f"""
        #include "odd.h"
        #include "odd.h"
        int main(void) {{
          lapidary_session *session;
          float one = 1, sum = 0;
          return lapidary_session_create(odd_model(), NULL, &session) ||
                 odd_run(session, {"&one, " * len(ODD_NAMES)} &sum) || sum != {len(ODD_NAMES)};
        }}""")
    execute(link(tmp_path, "-std=c99", "-pedantic", source, library))
    execute("clang++", *WARNINGS, "-std=c++11", "-pedantic", "-fsyntax-only", "-xc++", source)


def test_the_typed_call_needs_static_shapes(tmp_path):
    compile_library(DIVIDE, tmp_path, "net")
    header = (tmp_path / "net.h").read_text()
    assert "float32[n]" in header and "net_run" not in header
    compile_library(DIVIDE, tmp_path, "net", "static", "--dim", "n=3")
    assert "net_run" in (tmp_path / "net.h").read_text()


@pytest.mark.parametrize(
    ("stem", "name"),
    [
        ("yolo-v8.n", "yolo_v8_n"),
        ("3d", "model_3d"),
        ("lapidary", "model_lapidary"),
        ("features", "model_features"),
        ("string", "model_string"),
        ("int", "int"),
    ],
)
def test_the_default_name_is_a_usable_identifier(tmp_path, stem, name):
    lapidary("compile", save(DIVIDE, tmp_path, stem), "-o", tmp_path, "--dim", "n=1")
    source = tmp_path / "main.c"
    source.write_text(f'#include "{name}.h"\nint main(void) {{ return !{name}_model(); }}')
    execute(link(tmp_path, source, tmp_path / f"lib{name}.a"))


def test_a_rejection_leaves_the_folder_as_it_was(tmp_path):
    rejected = save("g (float[1] x) => (float[1] y) { y = Nonsense(x) }", tmp_path)
    out = tmp_path / "out"
    lapidary("compile", rejected, "-o", out, status=1)
    assert not out.exists()

    lapidary("compile", save(DIVIDE, tmp_path, "good"), "-o", out, "--name", "model")
    before = contents(out)
    lapidary("compile", rejected, "-o", out, status=1)
    assert contents(out) == before
