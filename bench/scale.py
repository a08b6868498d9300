"""Measures how compile time and memory grow with the number of nodes, widths and inputs."""

import argparse
import tempfile
from collections.abc import Callable
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from models import Model
from tables import markdown_table
from toolchain import measure_lapidary

HEADER = '<ir_version: 8, opset_import: ["" : 17]>'
WIDTH = 16


def chain(i: int) -> str:
    return f"a{i} = Mul(t{i}, b{i})  c{i} = Tanh(a{i})  t{i + 1} = Add(c{i}, t{i})"


def transformer(i: int) -> str:
    return f"""
        n{i} = LayerNormalization(t{i}, b{i})  q{i} = MatMul(n{i}, w{i})
        k{i} = Transpose<perm = [0, 1, 3, 2]>(n{i})  s{i} = MatMul(q{i}, k{i})  p{i} = Softmax(s{i})
        m{i} = MatMul(p{i}, n{i})  h{i} = Shape(t{i})  r{i} = Reshape(m{i}, h{i})
        t{i + 1} = Add(t{i}, r{i})"""


def residual(i: int) -> str:
    return f"c{i} = Conv(t{i}, f{i}, b{i})  r{i} = Relu(c{i})  t{i + 1} = Add(r{i}, t{i})"


def ensemble(i: int) -> str:
    return f"m{i} = MatMul(t0, w{i})  r{i} = Relu(m{i})  t{i + 1} = Add(r{i}, t{i})"


def branches(i: int) -> str:
    return f"""t{i + 1} = If<then_branch = y{i} () => (u{i}) {{ u{i} = Mul(t{i}, b{i}) }},
        else_branch = n{i} () => (v{i}) {{ v{i} = Neg(t{i}) }}>(flag)"""


# Each gives layer `i`, from `t{i}` to the next, and has so many nodes.
FAMILIES: dict[str, tuple[Callable[[int], str], int]] = {
    "elementwise": (chain, 3),
    "transformer": (transformer, 9),
    "residual": (residual, 3),
    "ensemble": (ensemble, 3),
    "branches": (branches, 3),
}
WEIGHTS = {"b": (WIDTH,), "w": (WIDTH, WIDTH), "f": (WIDTH, WIDTH, 1, 1)}


def save_model(family: str, nodes: int, path: Path) -> None:
    layer, size = FAMILIES[family]
    count = nodes // size
    ports = f"(float[batch, {WIDTH}, rows, {WIDTH}] t0, bool flag) => (t{count})"
    model = onnx.parser.parse_model(
        f"{HEADER} g {ports} {{ {' '.join(map(layer, range(count)))} }}"
    )
    random = np.random.default_rng(0)
    for i in range(count):
        for prefix, shape in WEIGHTS.items():
            if f" {prefix}{i}" in layer(i):
                weight = random.standard_normal(shape, np.float32)
                model.graph.initializer.append(numpy_helper.from_array(weight, f"{prefix}{i}"))
    onnx.save(model, path)


def measure_nodes(args: argparse.Namespace, scratch: Path) -> str:
    model, rows = scratch / "model.onnx", []
    for family in args.only or FAMILIES:
        row = [family]
        for nodes in args.nodes:
            save_model(family, nodes, model)
            usage = measure_lapidary("compile", model, "-o", scratch, "--target", args.target)
            row.append(f"{usage.seconds:.1f} s, {usage.peak_bytes / 1e6:.0f} MB")
        rows.append(row)
    return markdown_table(["model", *(f"{nodes:,} nodes" for nodes in args.nodes)], rows)


# Each has the taps of its filter along an axis, or 0, and the most channels that a layer has.
PRUNED = {"Gemm": (0, 256), "1x1 Conv": (1, 256), "3x3 Conv": (3, 96)}


def save_pruned(kind: str, layers: int, batch: str, path: Path) -> None:
    """Writes a chain of layers with a ReLU each, whose widths are drawn at random."""
    taps, widest = PRUNED[kind]
    random = np.random.default_rng(0)
    widths = random.integers(32, widest, layers + 1)
    op = f"Conv<pads = {[taps // 2] * 4}>" if taps else "Gemm<transB = 1>"
    nodes = " ".join(f"m{i} = {op}(t{i}, w{i}, b{i})  t{i + 1} = Relu(m{i})" for i in range(layers))
    ports = f"(float[{batch}, {widths[0]}{', 14, 14' if taps else ''}] t0) => (t{layers})"
    model = onnx.parser.parse_model(f"{HEADER} g {ports} {{ {nodes} }}")
    for i, (depth, width) in enumerate(pairwise(widths)):
        shapes = {"w": (width, depth, taps, taps) if taps else (width, depth), "b": (width,)}
        for prefix, shape in shapes.items():
            weight = random.standard_normal(shape, np.float32)
            model.graph.initializer.append(numpy_helper.from_array(weight, f"{prefix}{i}"))
    onnx.save(model, path)


def measure_widths(args: argparse.Namespace, scratch: Path) -> str:
    def compile_seconds(model: Path) -> float:
        return measure_lapidary("compile", model, "-o", scratch, "--target", args.target).seconds

    resnet = compile_seconds(Model("resnet50", "dynamo").fetch().path)
    few, many = args.layers
    model, rows = scratch / "model.onnx", []
    for kind, batch in product(PRUNED, ("1", "batch")):
        save_pruned(kind, few, batch, model)
        first = compile_seconds(model)
        save_pruned(kind, many, batch, model)
        second, check = compile_seconds(model), measure_lapidary("check", model).seconds
        rows.append(
            [
                f"{kind}, {'batch 1' if batch == '1' else 'dynamic batch'}",
                f"{first:.1f} s, {first / resnet:.1f}x",
                f"{second:.0f} s, {second / first:.1f}x",
                f"{check:.0f} s",
            ]
        )
    header = [
        "layers of distinct widths",
        f"{few:,}, and beside ResNet-50's {resnet:.1f} s (goal: 6x)",
        f"{many:,}, and beside {few:,} (goal: 12x)",
        f"`check` of {many:,}",
    ]
    return markdown_table(header, rows)


def measure_inputs(args: argparse.Namespace, scratch: Path) -> str:
    count = 1_000
    names = [f"x{i}" for i in range(count)]
    ports = ", ".join(f"float[?, ?] {name}" for name in names)
    additions = " ".join(f"t{i} = Add(t{i - 1}, x{i})" for i in range(1, count))
    graphs = {
        "Concat": f"y = Concat<axis = 1>({', '.join(names)})",
        "Sum": f"y = Sum({', '.join(names)})",
        "a chain of Add": f"t0 = Relu(x0) {additions} y = Relu(t{count - 1})",
    }
    model, rows = scratch / "model.onnx", []
    for name, nodes in graphs.items():
        onnx.save(onnx.parser.parse_model(f"{HEADER} g ({ports}) => (y) {{ {nodes} }}"), model)
        commands = ("check", model), ("compile", model, "-o", scratch)
        usages = [measure_lapidary(*command, "--target", args.target) for command in commands]
        rows.append([name, *(f"{usage.seconds:.1f} s" for usage in usages)])
    return markdown_table([f"{count:,} inputs of `[?, ?]`", "`check`", "`compile`"], rows)


TABLES = {"nodes": measure_nodes, "widths": measure_widths, "inputs": measure_inputs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=TABLES, action="append", help="may be repeated")
    parser.add_argument("--only", choices=FAMILIES, action="append", help="may be repeated")
    parser.add_argument("--nodes", type=int, nargs="+", default=[2_000, 20_000])
    parser.add_argument("--layers", type=int, nargs=2, default=[500, 5_000])
    parser.add_argument("--target", default="x86-64")
    args = parser.parse_args()
    for table in args.table or (["nodes"] if args.only else TABLES):
        with tempfile.TemporaryDirectory() as scratch:
            print(TABLES[table](args, Path(scratch)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
