"""Small files that ask for vast work are refused, or compiled, within caps on time and memory."""

import resource
import signal
import subprocess

import onnx
import pytest

from e2e.runtime.samples import DIVIDE, perceptron
from support.harness import LAPIDARY, lapidary, rejection, save

HEADER = '<ir_version: 10, opset_import: ["" : 21, "f" : 1]>\n'
# Ten times what any of these needs. They stop a runaway, and measure nothing.
CPU_SECONDS, DATA_BYTES = 100, 3 << 30


def chain(count, node, separator=" "):
    return separator.join(node.format(i=i, next=i + 1) for i in range(count))


def functions(count, body):
    function = '<domain: "f", opset_import: ["" : 21, "f" : 1]> F%s (x) => (y) {%s}'
    calls = chain(count, function % ("{next}", "{" + body + "}"))
    return f"g (float[2] x) => (y) {{ y = f.F{count}(x) }} {function % (0, 'y = Neg(x)')} {calls}"


def passed_graphs(count):
    function = '<domain: "f", opset_import: ["" : 21, "f" : 1]> F%s <b> (c) => (y) {{ y = %s(c) }}'
    both = "If<then_branch: graph = @b, else_branch: graph = @b>"
    calls = chain(count, function % ("{next}", "f.F{i}<b = t () => (z) {{ z = " + both + "(c) }}>"))
    first = "b = t () => (z) { z = Not(c) }"
    last = (function % (0, both)).format()
    return f"g (bool c) => (y) {{ y = f.F{count}<{first}>(c) }} {last} {calls}"


def branches(depth):
    nodes = "y0 = Neg(x)"
    for i in range(depth):
        other = f"else_branch = e{i} () => (z{i}) {{ z{i} = Abs(x) }}"
        nodes = f"y{i + 1} = If<then_branch = t{i} () => (y{i}) {{ {nodes} }}, {other}>(c)"
    return f"g (float[2] x, bool c) => (y{depth}) {{ {nodes} }}"


def of_rank(rank):
    return f"g (float[{chain(rank, '1', ',')}] x) => (y) {{ t = Transpose(x)  y = Softmax(t) }}"


def einsum(count):
    terms, inputs = chain(count, "a", ","), chain(count, "x", ",")
    return f'g (float[2] x) => (y) {{ y = Einsum<equation = "{terms}">({inputs}) }}'


def with_list(op):
    return f"g (float[2] x, int64[60000] list) => (y) {{ y = {op}(x, list) }}"


def of_ones(shape, nodes):
    constants = f"int64[{shape.count(',') + 1}] shape = {{{shape}}}, int64[1] five = {{5}}"
    start = "t0 = ConstantOfShape<value = float[1] {1}>(shape)"
    return f"g (float[1] x) => (y) <{constants}> {{ {start}  {nodes}  y = Add(x, c) }}"


REFUSED = {
    "doubling_calls": (functions(60, "t = f.F{i}(x)  y = f.F{i}(t)"), "more than 500000 nodes"),
    "doubling_graphs": (passed_graphs(30), "more than 500000 nodes"),
    "einsum": (einsum(65), "it has 65 inputs, and the limit is 64"),
    "deep_calls": (functions(100, "y = f.F{i}(x)"), "functions nest more than 100 deep"),
    "deep_branches": (branches(65), "subgraphs nest more than 64 deep"),
    "deep_text": (branches(2000), "brackets nest more than 1000 deep"),
    "deep_type": (f"g ({'seq(' * 10**5}float{')' * 10**5} x) => (x) {{}}", "brackets nest"),
    "input_rank": (of_rank(33), "input 'x': it has 33 axes, and the limit is 32"),
    "unsqueeze": (with_list("Unsqueeze"), "axes, and the limit is 32"),
    "reshape": (with_list("Reshape"), "would have 60000 axes"),
    "expand": (with_list("Expand"), "would have 60000 axes"),
    "doubling_rank": (
        f"g (int64[1, 1] t0) => (t30) {{ {chain(30, 't{next} = Gather(t{i}, t{i})')} }}",
        "would have 33 axes",
    ),
    "list": ("g (float[2] x, int64[65537] s) => (y) { y = Reshape(x, s) }", "65536"),
    "sequence_rank": (
        f"""g (float[{chain(9, "1", ",")}] x, int64[9] counts, int64 i) => (y) {{
                t = Tile(x, counts)  s = SequenceConstruct(x, t)  y = SequenceAt(s, i) }}""",
        "the highest rank is 8",
    ),
    "input_size": ("g (float[4294967296, 4294967296] x) => (x) {}", "is too large"),
    "result_size": (of_ones("100000000, 100000000", "c = Neg(t0)"), f"fewer than {2**48} elements"),
}

COMPILED = {
    "calls": functions(99, "y = f.F{i}(x)"),
    "branches": branches(64),
    "rank": of_rank(32),
    "long_sum": of_ones("1000000, 1000000", "c = ReduceSum<keepdims = 0>(t0)"),
    "large_constant": of_ones("10000000000", "c = Identity(t0)"),
    "growing_constant": of_ones(
        "1000000", chain(9, "u{i} = Tile(t{i}, five)  t{next} = Softmax(u{i})") + " c = Neg(t9)"
    ),
    "growing_size": f"""g (float[n] x) => (y) {{
        t0 = Shape(x)  {chain(70, "t{next} = Mul(t{i}, t{i})")}  y = Reshape(x, t70)
    }}""",
}


def compile_within_caps(path, folder, **limits):
    def cap():
        for name, amount in ({"CPU": CPU_SECONDS, "DATA": DATA_BYTES} | limits).items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (amount, amount))

    command = LAPIDARY, "compile", path, "-o", folder, "--cpu", "native", "--name", "m"
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)


@pytest.mark.parametrize("name", REFUSED)
def test_refused(tmp_path, name):
    text, message = REFUSED[name]
    (tmp_path / "model.onnxtxt").write_text(HEADER + text)
    process = compile_within_caps(tmp_path / "model.onnxtxt", tmp_path)
    assert (process.returncode, process.stderr.count("error: ")) == (1, 1)
    assert message in process.stderr


@pytest.mark.parametrize("name", COMPILED)
def test_compiled(tmp_path, name):
    (tmp_path / "model.onnxtxt").write_text(HEADER + COMPILED[name])
    process = compile_within_caps(tmp_path / "model.onnxtxt", tmp_path)
    assert process.returncode == 0, process.stderr


def test_a_binary_model_may_nest_beyond_protobufs_default(tmp_path):
    model = onnx.parser.parse_model(HEADER + branches(1))
    outer = model.graph
    for i in range(50):
        node = onnx.parser.parse_model(HEADER + branches(1).replace("y", f"y{i}_")).graph.node[0]
        inner = outer.node[0].attribute[0].g
        inner.node[0].CopyFrom(node)
        inner.output[0].name = node.output[0]
        outer = inner
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    lapidary("check", tmp_path / "model.onnx")


def test_a_binary_model_that_nests_too_deeply_is_not_called_damaged(tmp_path):
    def field(number, content):
        size = bytes(len(content) >> shift & 127 | 128 for shift in (0, 7, 14)) + b"\0"
        return bytes([number << 3 | 2]) + size + content

    graph = b""
    for _ in range(2000):
        graph = field(1, field(5, field(6, graph)))
    (tmp_path / "model.onnx").write_bytes(field(7, graph))
    assert "nest more than 1000 messages deep" in rejection(tmp_path / "model.onnx")


def test_a_file_beyond_protobufs_limit(tmp_path):
    with (tmp_path / "model.onnx").open("wb") as file:
        file.truncate(1 << 31)
    assert "larger than the 2 GiB" in rejection(tmp_path / "model.onnx")


def test_a_sparse_tensor_that_is_vast_once_dense():
    model = onnx.parser.parse_model(HEADER + "g (float[1] x) => (y) { y = Add(x, w) }")
    value = onnx.helper.make_tensor("w", onnx.TensorProto.FLOAT, [1], [1])
    index = onnx.helper.make_tensor("", onnx.TensorProto.INT64, [1], [0])
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(value, index, [1 << 30]))
    assert "more than 2 GiB once dense" in rejection(model)


def test_a_map_with_keys_that_no_operator_takes():
    assert "no operator takes such a map" in rejection("g (map(uint64, float) x) => (x) {}")


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def earlier(tmp_path):
    """The files of an earlier compile, in the folder `out`."""
    assert compile_within_caps(save(DIVIDE, tmp_path), tmp_path / "out").returncode == 0
    return files_of(tmp_path / "out")


@pytest.mark.parametrize("room", [0, 5_000, 100_000, 1_000_000])
def test_a_full_disk_leaves_the_earlier_files(tmp_path, earlier, room):
    model = save(perceptron((600, 600)), tmp_path)
    process = compile_within_caps(model, tmp_path / "out", FSIZE=room)
    assert (process.returncode, process.stderr.count("\n")) == (2, 1), process.stderr
    assert "File too large" in process.stderr
    assert files_of(tmp_path / "out") == earlier
    assert len(list((tmp_path / "out").iterdir())) == len(earlier)


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM])
def test_a_compile_that_is_killed_as_it_writes_leaves_whole_files(tmp_path, earlier, signal_number):
    model, out = save(perceptron((4000, 4000)), tmp_path), tmp_path / "out"
    command = LAPIDARY, "compile", model, "-o", out, "--cpu", "native", "--name", "m"
    with subprocess.Popen(command) as process:
        while process.poll() is None and not any(out.glob(".lapidary*/*")):
            pass
        process.send_signal(signal_number)
    left = files_of(out)
    subprocess.run(command, check=True)
    later = files_of(out)
    assert left.keys() == earlier.keys()
    assert all(content in (earlier[name], later[name]) for name, content in left.items())
