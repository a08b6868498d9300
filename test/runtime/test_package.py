"""What `compile` writes: the library's symbols and bytes, and the header's text."""

import re

import pytest
from onnx import TensorProto, helper

from harness import lapidary, make_model, save
from runtime.apps import DIVIDE, WARNINGS, compile_library, execute, link, perceptron

# What the linker defines, and what the runtime and generated code call.
COMMON = {
    *("_GLOBAL_OFFSET_TABLE_", "__tls_get_addr"),
    *("free", "madvise", "posix_memalign"),
    *("snprintf", "strcmp", "strcspn", "strlen", "strncmp", "strspn", "vsnprintf"),
    *("memcpy", "memmove", "memset"),
}
X86 = {
    *("clock_gettime", "close", "open", "read", "syscall"),
    *("pthread_create", "pthread_join", "pthread_sigmask", "sigfillset"),
    *("sched_getaffinity", "sched_yield"),
    *("cos", "cosf", "erf", "erfc", "exp", "fmod", "fmodf", "log", "pow", "sin", "sinf", "tanh"),
}
CUDA = {"bcmp", "dlerror", "dlopen", "dlsym", "pthread_mutex_lock", "pthread_mutex_unlock"}
ALLOWED = {"x86-64": COMMON | X86, "cuda": COMMON | CUDA}
NEEDED = {"x86-64": {"libm.so.6"}, "cuda": {"libdl.so.2"}}

# Conversions and math for which LLVM would call the helpers of a compiler's runtime.
HELPER_PRONE = """
g (float16[n] h, bfloat16[n] b, double[n] d, int64[n] i, float[n, 64] m)
    => (float16[n] h2, bfloat16[n] b2, float16[n] h3, double[n] d2, int64[n] i2, float[n, 64] m2) {
    h2 = Mul(h, h)
    b2 = Add(b, b)
    h3 = Cast<to = 10>(d)
    d2 = Erf(d)
    i2 = Div(i, i)
    m2 = Softmax(m)
}"""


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
    declared = re.findall(r"\b(lapidary_\w+)\(", (tmp_path / "lapidary.h").read_text())
    exported = symbols(library, "--dynamic", "--defined-only")
    assert exported == {"net_model", "lapidary_thread_error", *declared}

    for symbol in symbols(library, "--dynamic", "--undefined-only"):
        name, version = symbol.split("@GLIBC_2.")
        assert name in ALLOWED[kind] and float(version) <= 28
    headers = execute("llvm-readelf", "--dynamic", "--program-headers", library)
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", headers))
    assert needed == {"libc.so.6", "libpthread.so.0", "ld-linux-x86-64.so.2", *NEEDED[kind]}
    assert "TEXTREL" not in headers
    assert re.search(r"GNU_STACK .* RW  ", headers)


@pytest.mark.parametrize(
    ("emit", "kind"), [("static", "x86"), ("shared", "x86"), ("shared", "cuda")]
)
def test_the_same_input_gives_the_same_bytes(tmp_path, monkeypatch, emit, kind):
    # With no PATH, no C compiler or linker can be called either.
    monkeypatch.setenv("PATH", "")
    results = []
    for folder in (tmp_path / "one", tmp_path / "another folder"):
        folder.mkdir()
        options = ["--emit", emit, "--target", kind]
        lapidary("compile", save(perceptron(), folder), "-o", folder / "out", *options)
        results.append(contents(folder / "out"))
    library = "libmodel.a" if emit == "static" else "libmodel.so"
    assert set(results[0]) == {library, "model.h", "lapidary.h"}
    assert results[0] == results[1]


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


ODD_NAMES = ["*/ x /*", "a??/", "a\\", "line\n#error", "int", "class", "a.b", "a/b", "a_b_2"]
ODD_NAMES += ["session", "status", "NULL", "%n{0}", "\N{RIGHT-TO-LEFT OVERRIDE}", "\N{SNOWMAN}"]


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
