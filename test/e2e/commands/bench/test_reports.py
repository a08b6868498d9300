"""The tables, the limits and the trace. No test expects a time, only how they relate."""

import json
import re
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pytest

from e2e.commands.bench.steps import noise, with_weights
from e2e.runtime.samples import ODD_NAMES, perceptron
from e2e.runtime.sessions import assert_fails
from support.binding import STATE, Session
from support.harness import LEVELS, Library, lapidary, parse, save
from support.targets import STANDIN_ENVIRONMENT

ROW = re.compile(
    r" *(?P<time>[\d.]+) (?P<unit>[um])s +(?P<share>[\d.]+)% +(?P<flops>[\d.]+) +(?P<bytes>[\d.]+)"
    r"(?: +(?P<limit>\d+)%  (?P<bound>\w*))? +(?P<launches>\d+)  (?P<name>.*)"
)
HALVINGS = """g (int64 count, float[4] x) => (y) {
    [first] start = Neg(x)
    y = Loop(count, "", start) <body = step (int64 i, bool go, float[4] h) => (on, next) {
        on = Identity(go)
        [again] next = Sqrt(h)
    }>
}"""


def bench(model, folder, *options, **keywords):
    return lapidary("bench", save(model, folder), "--runs", 3, *options, **keywords).stdout


def read_table(text, title):
    lines = text.partition(f"\n{title}:\n")[2].partition("\n\n")[0].splitlines()
    return [ROW.fullmatch(line).groupdict() for line in lines[1:]]


def microseconds(row):
    return float(row["time"]) * (1000 if row["unit"] == "m" else 1)


def read_limits(text):
    return {name: float(rate) for name, rate in re.findall(r"^  (.+): ([\d.]+) G", text, re.M)}


def test_totals_and_the_costliest_kernels_come_first(tmp_path):
    text = bench(perceptron([16] * 20), tmp_path, "--cpu", "native", "--steps")
    titles = re.findall(r"^(\w[\w ,-]*):$", text, re.M)
    assert titles[:3] == ["by operator", "costliest kernels", "all steps, in order"]
    totals, costliest, steps = (read_table(text, title) for title in titles[:3])
    assert [(row["name"], row["launches"]) for row in totals] == [("MatMul", "19"), ("total", "19")]
    assert [row["name"].split()[1] for row in steps] == [f"product{i}," for i in range(19)]
    assert costliest.pop()["name"] == "8 others"
    times = sorted(map(microseconds, steps), reverse=True)
    assert list(map(microseconds, costliest)) == times[:11]
    assert microseconds(totals[-1]) == pytest.approx(sum(times), abs=0.1, rel=0.02)


@pytest.mark.parametrize(
    ("name", "kind", "op", "dtype"),
    [
        ("float32", "float", "MatMul", np.float32),
        ("float64", "double", "MatMul", np.float64),
        ("int8", "uint8", "MatMulInteger", np.int8),
    ],
)
def test_a_share_is_of_the_peak_of_the_kernels_own_type(tmp_path, name, kind, op, dtype):
    text = f"g ({kind}[256, 256] x) => (y) {{ [product] y = {op}(x, w) }}"
    model = with_weights(text, w=noise(256, 256, dtype=dtype))
    report = bench(model, tmp_path, "--cpu", "x86-64-v2", "--threads", 1, "--profile")
    [row] = read_table(report, "costliest kernels")
    assert (row["name"], row["bound"]) == (f"{op}: product", name)
    assert "limits of 1 thread with x86-64-v2," in report and "all steps" not in report
    share = 100 * float(row["flops"]) / read_limits(report)[name]
    assert int(row["limit"]) == pytest.approx(share, abs=1, rel=0.02)


def test_bands_are_one_kernel(tmp_path):
    text = """g (float[4096, 16] x) => (y) { [up] h = MatMul(x, v)  [down] y = MatMul(h, w) }"""
    model = with_weights(text, v=noise(16, 256), w=noise(256, 16))
    report = bench(model, tmp_path, "--cpu", "native", "--steps")
    kernels = {row["name"]: int(row["launches"]) for row in read_table(report, "costliest kernels")}
    assert kernels == {"MatMul: up": 4, "MatMul: down": 4}


def test_the_limits_alone():
    *_, level = (level for level in LEVELS if not level.emulated)
    text = lapidary("bench", "--limits", "--threads", 1).stdout
    assert text.startswith(f"limits of 1 thread with {level}")
    limits = read_limits(text)
    assert {"float32", "float64", "int8", "int32", "reading 1024 MiB"} <= set(limits)
    assert min(limits.values()) > 0


@pytest.mark.parametrize(
    ("options", "text"),
    [
        (["model.onnx", "--limits"], "--limits takes no model"),
        (["--limits", "--target", "cuda"], "--target is only for a model"),
        (["model.onnx", "--trace", ""], "must be a file's path"),
    ],
)
def test_wrong_usage(options, text):
    assert text in lapidary("bench", *options, status=2).stderr


def test_a_gpu_has_no_share_of_a_limit(tmp_path):
    options = "--target", "cuda", "--profile"
    text = bench(perceptron(), tmp_path, *options, environment=STANDIN_ENVIRONMENT)
    assert "limit" not in text and len(read_table(text, "costliest kernels")) == 3


def read_slices(path):
    events = json.loads(path.read_bytes(), parse_float=Decimal)["traceEvents"]
    return [event for event in events if event["ph"] == "X"]


@pytest.mark.parametrize("kind", ["x86", "cuda"])
def test_a_trace_has_each_launch_in_its_place(tmp_path, kind):
    np.save(tmp_path / "count.npy", np.array(5))
    options = "--target", kind, "--input", f"count={tmp_path}/count.npy"
    trace = tmp_path / "trace.json"
    text = bench(HALVINGS, tmp_path, *options, "--trace", trace, environment=STANDIN_ENVIRONMENT)
    assert "by operator" not in text
    run, *slices = read_slices(trace)
    named = [(event["cat"], event["name"].split()[0]) for event in slices]
    assert named[:6] == [("Neg", "first"), *[("Sqrt", "again")] * 5]
    assert (slices[0]["args"]["flops"], slices[0]["args"]["bytes"]) == (4, 32)
    assert run["name"] == "lapidary_run" and run["ts"] == 0 < slices[0]["ts"]
    for before, after in pairwise([*slices, {"ts": run["dur"]}]):
        assert before["ts"] + before["dur"] <= after["ts"]


def test_names_stay_text(tmp_path):
    names = [*ODD_NAMES, '"}],\n\x1b[2J', "@@"]
    model = parse("g (float[2] x) => (y) { y = Neg(x) }")
    model.graph.node[0].name = "".join(names)
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString().replace(b"@@", b"\xff!"))
    text = bench(path, tmp_path, "--steps", "--trace", tmp_path / "trace.json")
    assert "\x1b" not in text and len(read_table(text, "all steps, in order")) == 1
    [_, event] = read_slices(tmp_path / "trace.json")
    assert event["name"] == "".join(names[:-1]) + "\N{REPLACEMENT CHARACTER}!"


def test_a_trace_that_cannot_be_written(tmp_path):
    arguments = save(HALVINGS, tmp_path), "--runs", 1, "--trace", tmp_path / "no" / "trace.json"
    assert str(tmp_path / "no") in lapidary("bench", *arguments, status=2).stderr


def read_launches(session, count):
    session.set_inputs(np.array(count), -np.ones(4, np.float32))
    session.run()
    return session.launches()


def test_the_launches_add_up_to_the_steps(machine):
    for library in Library(HALVINGS), machine.install(HALVINGS):
        with Session(library) as session:
            assert_fails(STATE, "profile=1", session.call, "get_launches", None, None)
        with Session(library, b"profile=1") as session:
            assert len(read_launches(session, 9)) - len(rows := read_launches(session, 4)) == 5
            for index, step in enumerate(session.steps()):
                assert rows[rows[:, 0] == index, 2].sum() == step.nanoseconds


def test_a_long_run_keeps_its_first_launches():
    with Session(Library(HALVINGS), b"profile=1") as session:
        assert len(read_launches(session, 2**20 + 5)) == 2**20
        assert max(step.flops for step in session.steps()) == 4 * (2**20 + 5)
