"""The command line: help, exit statuses, tensor files and reports."""

import json
import os
import pty
import re
import signal
import subprocess
import time
from contextlib import suppress

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal
from onnx import TensorProto, helper, numpy_helper

from e2e.runtime.machines import LAYERS
from e2e.runtime.samples import DIVIDE, perceptron
from support.harness import LAPIDARY, LapidaryError, lapidary, parse, run, save
from support.targets import STANDIN_ENVIRONMENT

X, Y = np.float32([6, 8]), np.float32([2, 4])
REJECTED = "g (float[1] x) => (float[1] y) { [odd] y = Nonsense(x) }"
NEGATE = "g (float[a, b, c] x) => (float[a, b, c] y) { y = Neg(x) }"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test runs in a folder of its own, which holds model.onnx."""
    monkeypatch.chdir(tmp_path)
    save(DIVIDE, tmp_path)
    return tmp_path


def first_output():
    return numpy_helper.to_array(onnx.load_tensor("out/output_0.pb"))


@pytest.mark.parametrize("command", ["compile", "check", "run", "verify", "bench"])
def test_help(command):
    assert command in lapidary("--help").stdout
    text = lapidary(command, "--help").stdout
    assert f"  lapidary {command} " in text.partition("EXAMPLES")[2]
    assert "--rounding" in text and len(text.splitlines()) < 60
    assert max(map(len, text.splitlines())) <= 80


def test_version():
    assert re.match(
        r"lapidary \d+\.\d+\.\d+ \(LLVM 21.*, ONNX 1.*up to 29\)", lapidary("--version").stdout
    )


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("", "USAGE"),
        ("build", "unknown command 'build'"),
        ("compile -o out", "no model"),
        ("compile model.onnx", "-o DIR"),
        ("compile model.onnx -o", "-o needs a value"),
        ("compile model.onnx b.onnx -o out", "expected one model"),
        ("compile absent.onnx -o out", "absent.onnx"),
        ("compile model.onnx -o model.onnx/out", "model.onnx/out"),
        ("compile model.onnx -o out --emti shared", "did you mean '--emit'"),
        ("compile model.onnx -o out --steps", "unknown option '--steps'"),
        ("compile model.onnx -o out --emit=dll", "static or shared"),
        ("compile model.onnx -o out --name a-b", "such as 'a_b'"),
        ("compile model.onnx -o out --name lapidary", "such as 'model_lapidary'"),
        ("check model.onnx --print-after-all", "unknown option"),
        ("check model.onnx --target arm", "x86-64, x86, aarch64 or cuda"),
        ("check model.onnx --cpu pentium9", "pentium9"),
        ("check model.onnx --target cuda --cpu native", "--cpu is only for --target x86-64"),
        ("check model.onnx --gpu sm_80", "--gpu is only for --target cuda"),
        ("check model.onnx --cublas off", "--cublas is only for --target cuda"),
        ("check model.onnx --target cuda --cublas on", "auto, off or required"),
        ("check model.onnx --target cuda --gpu sm_70 --gpu sm_80", "from sm_75 on"),
        ("check model.onnx --target cuda --gpu 80", "as in sm_80,sm_90"),
        ("check model.onnx --target cuda --gpu sm_80,", "as in sm_80,sm_90"),
        ("check model.onnx --target cuda --gpu sm_80,sm_77", "cannot assemble for sm_77"),
        ("compile model.onnx -o out --target cuda --gpu sm_77", "cannot assemble for sm_77"),
        ("check model.onnx --target cuda --gpu sm_80 --ptxas absent", "'absent' is no program"),
        ("check model.onnx --rounding fast", "strict or wide"),
        ("check model.onnx --dim n", "NAME=SIZE"),
        ("check model.onnx --dim n=-1", "batch=1"),
        ("check model.onnx --dim n=1 --dim n=2", "only once"),
        ("check model.onnx --dim bacth=1", "bacth"),
        ("check model.onnx --dim n=1..", "length=1..512"),
        ("check model.onnx --dim n=..4", "length=1..512"),
        ("check model.onnx --dim n=1...4", "length=1..512"),
        ("check model.onnx --dim n=4..1", "least size first"),
        ("check model.onnx --typical n", "NAME=SIZE"),
        ("check model.onnx --typical n=1..4", "length=128"),
        ("run model.onnx --outputs out --dim n=2..4 --typical n=1", "outside the range 2..4"),
        ("check model.onnx --shape x=1,2", "1x3x224x224"),
        ("run model.onnx --inputs .", "--outputs DIR"),
        ("run model.onnx --inputs absent --outputs out", "absent"),
        ("run model.onnx --input x=absent.npy --outputs out", "absent.npy"),
        ("bench model.onnx --threads 0", "a positive number"),
        ("bench model.onnx --threads 5000", "1 to 1024"),
        ("bench model.onnx --session device=0 --session threads=1", "--target cuda"),
    ],
)
def test_wrong_usage_and_file_errors(folder, words, text):
    process = lapidary(*words.split(), status=2)
    assert text in process.stderr
    assert not process.stdout and not (folder / "out").exists()


@pytest.mark.parametrize("words", ["compile -o out", "check", "run --outputs out", "bench"])
def test_a_rejected_model(folder, words):
    process = lapidary(*words.split(), save(REJECTED, folder), status=1)
    assert "node 'odd' (Nonsense" in process.stderr
    assert not (folder / "out").exists()


def test_check():
    text = lapidary("check", "model.onnx", "--target", "x86").stdout
    assert "input 1 'y': float32[n]" in text and "output 0 'z': float32[n]" in text
    assert "output 0 'z': float32[5]" in lapidary("check", "model.onnx", "--shape", "x=5").stdout


def test_check_escapes_names(folder):
    model = parse(DIVIDE)
    model.graph.output[0].name = model.graph.node[0].output[0] = "z\x1b[2J\n"
    path = save(model, folder)
    assert "\x1b" not in lapidary("check", path).stdout
    report = json.loads(lapidary("check", path, "--json").stdout)
    assert report["outputs"][0]["name"] == "z\x1b[2J\n"


def test_check_as_json(folder):
    report = json.loads(lapidary("check", "model.onnx", "--json").stdout)
    assert report["ok"] and report["diagnostics"] == []
    assert report["inputs"][0] == {
        "name": "x",
        "dtype": "float32",
        "shape": ["n"],
        "required": True,
    }

    report = json.loads(lapidary("check", save(perceptron(), folder), "--json").stdout)
    assert report["weight_bytes"] >= 4 * 6400 and report["arena_bytes"] > 0

    report = json.loads(lapidary("check", save(REJECTED, folder), "--json", status=1).stdout)
    assert not report["ok"] and report["diagnostics"][0]["node"] == "odd"


@pytest.mark.parametrize("inputs", [[X, Y], {"y": Y, "x": X}, {"other": X, "y": Y}])
def test_inputs_go_by_name_or_else_by_position(inputs):
    assert_array_equal(run(DIVIDE, inputs, "--threads", 2)[0], X / Y)


def test_typed_fields_and_an_override(folder):
    for index in range(2):
        onnx.save_tensor(helper.make_tensor("", TensorProto.FLOAT, [2], X), f"input_{index}.pb")
    onnx.save_tensor(numpy_helper.from_array(Y, "x"), "y.pb")
    lapidary("run", "model.onnx", "--inputs", ".", "--input", "y=y.pb", "--outputs", "out")
    assert_array_equal(first_output(), X / Y)
    assert onnx.load_tensor("out/output_0.pb").name == "z"
    assert [file.name for file in (folder / "out").iterdir()] == ["output_0.pb"]


@pytest.mark.parametrize(
    ("inputs", "text"),
    [
        ([X], "input 'y' (float32[n]) was not given"),
        ([X, Y, Y], "is for input 2, but the model takes only 'x', 'y'"),
        ({"y": X, "": Y}, "the second file for input 'y'"),
        ([X, Y.astype(np.float64)], "input 'y' is float64[2]"),
        ([X, np.tile(Y, 2)], "the sizes of the inputs do not broadcast"),
    ],
)
def test_rejected_inputs(inputs, text):
    with pytest.raises(LapidaryError, match=f"status 1: .*{re.escape(text)}"):
        run(DIVIDE, inputs)


@pytest.mark.parametrize(("dtype", "order"), [("<f4", "C"), (">f4", "C"), (">f4", "F")])
def test_npy_in_any_byte_order_and_layout(folder, dtype, order):
    x = np.arange(24).reshape(2, 3, 4).astype(dtype, order=order)
    np.save("x.npy", x)
    lapidary("run", save(NEGATE, folder), "--input", "x=x.npy", "--outputs", "out")
    assert_array_equal(first_output(), -x)


def test_npy_scalars_and_other_dtypes(folder):
    model = "g (bool c, int64[0] a, float16 h) => (int64[0] y, float16 z) {\n"
    model += "y = Where(c, a, a)\n z = Neg(h) }"
    options = []
    for name, value in {"c": np.bool_(True), "a": np.int64([]), "h": np.float16(1.5)}.items():
        np.save(name, value)
        options += ["--input", f"{name}={name}.npy"]
    lapidary("run", save(model, folder), *options, "--outputs", "out")
    assert numpy_helper.to_array(onnx.load_tensor("out/output_1.pb")) == -1.5


@pytest.mark.parametrize(
    ("value", "damage", "text"),
    [
        (np.longdouble([1]), lambda data: data, "dtype '<f16' is not supported"),
        (np.zeros(1, "f4,f4"), lambda data: data, "plain array"),
        (X, lambda data: data[:-1], "7 bytes of data do not match its shape (2,)"),
        (X, lambda data: data[:20], "ends inside its header"),
        (X, lambda data: data[1:], "neither an ONNX TensorProto nor a .npy file"),
    ],
)
def test_unreadable_tensor_files(folder, value, damage, text):
    path = folder / "x.npy"
    np.save(path, value)
    path.write_bytes(damage(path.read_bytes()))
    process = lapidary("run", "model.onnx", "--input", "x=x.npy", "--outputs", "out", status=1)
    assert "x.npy" in process.stderr and text in process.stderr


def test_bench_profiles_under_the_nodes_names(folder):
    path = save(perceptron(), folder)
    text = lapidary("bench", path, "--threads", 2, "--runs", 7, "--profile").stdout
    assert "threads: 2" in text and re.search(r"latency: [\d.]+ us \(median of 7 runs", text)
    assert re.search(r"GFLOP/s +GB/s", text) and re.search(r"% +[\d.]+ +[\d.]+ .*product1", text)


def test_bench_seeds_an_input_to_match_those_given():
    np.save("x.npy", X)
    text = lapidary("bench", "model.onnx", "--input", "x=x.npy", "--runs", 1).stdout
    assert "input 'y': float32[2]" in text


def test_check_says_where_a_cuda_model_runs(folder):
    def check(model, *options):
        return lapidary("check", save(model, folder), "--target", "cuda", *options).stdout

    text = check(LAYERS)
    assert "target: cuda\n  cuBLASLt: may compute 1 of the steps\n  on the host: no node" in text
    assert "cuBLASLt: never loaded" in check(LAYERS, "--cublas", "off")

    model = """g (float[1] x, float[1] f) => (float[m] y) {
        [round] n = Cast<to = 7>(f)
        [grow] y = Expand(x, n)
    }"""
    assert "'grow', which waits for the device" in check(model)
    report = json.loads(check(model, "--json"))
    assert report["target"] == "cuda" and report["cublas_steps"] == 0
    assert {"name": "grow", "waits": True} in report["host_nodes"]


@pytest.fixture
def standin(monkeypatch):
    for name, value in STANDIN_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


@pytest.mark.usefixtures("standin")
def test_run_and_bench_on_emulated_cuda(folder):
    assert_array_equal(run(DIVIDE, [X, Y], "--target", "cuda", "--threads", 2)[0], X / Y)
    options = ["--target", "cuda", "--session", "device=1", "--runs", 3, "--profile"]
    text = lapidary("bench", save(LAYERS, folder), *options).stdout
    assert re.search(r"device 1: .*\(sm_75\), PTX for sm_75, cuBLASLt", text)
    assert "x86" not in text and re.search(r"% +[\d.]+ +[\d.]+ .*second", text)


@pytest.mark.usefixtures("standin")
def test_a_machine_that_cannot_run_the_model(monkeypatch):
    monkeypatch.setenv("LAPIDARY_STANDIN_SM", "")
    assert "no GPU" in lapidary("bench", "model.onnx", "--target", "cuda", status=1).stderr


def compile_slowly(folder, stderr):
    """Makes a compile long on any machine, by keeping it stopped for most of the first seconds."""
    command = [LAPIDARY, "compile", save(perceptron(range(20, 40)), folder), "-o", "out"]
    process = subprocess.Popen(command, stderr=stderr, env={"TERM": "xterm"})
    for _ in range(20):
        time.sleep(0.02)
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.1)
        process.send_signal(signal.SIGCONT)
    messages = process.communicate(timeout=120)[1]
    assert process.returncode == 0
    return messages


def test_a_long_compile_shows_progress_on_a_terminal(folder):
    screen, terminal = pty.openpty()
    compile_slowly(folder, terminal)
    os.close(terminal)
    shown = b""
    # The end of a terminal's text comes as an error.
    with os.fdopen(screen, "rb", buffering=0) as reader, suppress(OSError):
        while chunk := reader.read(4096):
            shown += chunk
    assert b" s] packaging" in shown and shown.endswith(b"\r\x1b[K")


def test_a_long_compile_is_silent_in_a_log(folder):
    assert compile_slowly(folder, subprocess.PIPE) == b""


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("\x1b[2J", r"\x1b[2J"),
        ("\N{RIGHT-TO-LEFT OVERRIDE}", r"\xe2\x80\xae"),
        ("\N{LINE SEPARATOR}", r"\xe2\x80\xa8"),
        ("\N{SNOWMAN}", "\N{SNOWMAN}"),
    ],
)
def test_errors_and_reports_show_a_name_alike(folder, name, shown):
    model = parse(DIVIDE)
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    path = save(model, folder)
    assert f"input '{shown}'" in lapidary("run", path, "--outputs", "out", status=1).stderr
    assert f"input 0 '{shown}'" in lapidary("check", path).stdout
