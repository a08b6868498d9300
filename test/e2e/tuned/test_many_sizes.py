"""Models with many inputs whose sizes have nothing to do with each other."""

import numpy as np

from support import harness
from support.targets import BEST_LEVEL


def test_concatenation_of_many_unrelated_sizes(tmp_path):
    """Its stride is a sum of all their symbols, which the parts' one kernel takes as one."""
    names = [f"x{i}" for i in range(100)]
    ports = ", ".join(f"float[3, ?] {name}" for name in names)
    model = f"g ({ports}) => (y) {{ y = Concat <axis = 1> ({', '.join(names)}) }}"
    random = np.random.default_rng(0)
    parts = [random.standard_normal((3, i % 7), np.float32) for i in range(len(names))]
    [joined] = harness.run(model, parts, "--dump-dir", tmp_path)
    assert np.array_equal(joined, np.concatenate(parts, axis=1))
    assert (tmp_path / "3-plan.mlir").read_text().count("exec.kernel") == 1


def test_arena_for_many_unrelated_sizes():
    """The temporaries take turns in one slot, which must hold the largest, wherever it comes."""
    count = 100
    ports = ", ".join(f"float[?, 1] x{i}" for i in range(count))
    nodes = " ".join(
        f"e{i} = Exp (x{i})  t{i} = Transpose (e{i})  y{i} = MatMul (t{i}, e{i})"
        for i in range(count)
    )
    model = f"g ({ports}) => ({', '.join(f'y{i}' for i in range(count))}) {{ {nodes} }}"
    library = BEST_LEVEL.load(model)
    for largest in (0, 70, count - 1):
        inputs = [
            np.zeros((300_000 if i == largest else i + 1, 1), np.float32) for i in range(count)
        ]
        assert [y.item() for y in library.run(inputs)] == [len(x) for x in inputs]
