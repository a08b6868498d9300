"""Ops that write at indices from the data."""

import numpy as np
import pytest

from support import cases, harness
from support.cases import graph, node
from support.numerics import FLOATS, Tolerance, info_of, narrow, sample, specials, widen

MERGES = {
    "none": lambda _, update: update,
    "add": np.add,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}


def draw(size, *shape):
    """Returns indices into an axis of `size`, from both ends and with repeats."""
    return np.random.default_rng(shape).integers(-size, size, shape)


def accumulator(x, reduction):
    """A copy of `x`. A sum of floats is rounded only at its end."""
    return x.astype(np.float64 if reduction == "add" and x.dtype in FLOATS else x.dtype)


def scatter_nd(x, indices, reduction="none"):
    updates = sample(x.dtype, *indices.shape[:-1], *x.shape[indices.shape[-1] :], seed=1)
    y = accumulator(x, reduction)
    for i in np.ndindex(indices.shape[:-1]):
        at = tuple(indices[i])
        y[at] = MERGES[reduction](y[at], updates[i])
    return node("ScatterND", [x, indices, updates], y.astype(x.dtype), reduction=reduction)


def scatter_elements(x, indices, axis, reduction="none"):
    updates = sample(x.dtype, *indices.shape, seed=1)
    y = accumulator(x, reduction)
    for i in np.ndindex(indices.shape):
        at = list(i)
        at[axis] = indices[i]
        y[tuple(at)] = MERGES[reduction](y[tuple(at)], updates[i])
    y = y.astype(x.dtype)
    return node("ScatterElements", [x, indices, updates], y, axis=axis, reduction=reduction)


def test_updates_are_applied_in_order(check_shapes):
    x = sample(np.float32, 5, 3, 19)
    x[0, 0, 0] = np.nan
    check_shapes(
        [
            *(scatter_nd(x, draw(5, 4, 3, 1), reduction) for reduction in MERGES),
            scatter_nd(x, draw(3, 200, 3)),
            scatter_nd(x, draw(3, 2)),
            scatter_nd(x, draw(3, 0, 2)),
            scatter_nd(x, draw(3, 2, 0), "add"),
            scatter_nd(sample(np.float16, 4, 2), draw(4, 90, 1), "add"),
            scatter_nd(sample(np.dtype(bool), 9), draw(9, 12, 1), "add"),
            scatter_elements(x, draw(3, 4, 7, 18), -2),
            scatter_elements(x, draw(5, 150, 2, 3).astype(np.int32), 0, "add"),
            scatter_elements(sample(np.uint8, 2, 7), draw(7, 2, 99), 1, "mul"),
        ]
    )


def test_chunks_of_updates_run_apart_only_if_they_cannot_meet(check_shapes):
    x = sample(np.float32, 2, 400)
    # In the second row, the first two chunks share a position.
    indices = np.stack([np.arange(300), np.arange(300) - (np.arange(300) >= 64)])
    check_shapes([scatter_elements(x, indices, 1), scatter_nd(x[0], indices[0, :, None], "add")])


def test_a_scatter_leaves_its_operand_to_other_readers(check_shapes):
    x, updates = sample(np.float32, 3), np.float32([7])
    body = "t = Neg (x0) y0 = ScatterElements (t, x1, x2) y1 = Abs (t) y2 = Identity (x0)"
    y = np.float32([-x[0], 7, -x[2]])
    check_shapes([graph(body, [x, np.int64([1]), updates], [y, abs(x), x])])


def scatter_means(x, updates):
    """Returns the cases of both operators. Integers are exact, and rounded down."""
    indices = draw(len(x) - 1, len(updates)) % (len(x) - 1)
    y = x.copy()
    for i in range(len(x)):
        group = [x[i], *updates[indices == i]]
        if x.dtype.kind in "iu":
            y[i] = sum(map(int, group)) // len(group)
        else:
            y[i] = narrow(np.mean(np.longdouble(widen(np.array(group)))), x.dtype)
    options = {"tolerance": Tolerance(ulps=1), "reduction": "mean"}
    return [
        node("ScatterElements", [x, indices, updates], y, **options),
        node("ScatterND", [x, np.int32(indices[:, None]), updates], y, **options),
    ]


def test_a_mean_does_not_overflow(check_shapes):
    means = []
    for dtype in map(np.dtype, ["int8", "int32", "uint32", "int64", "uint64"]):
        means += scatter_means(specials(dtype)[::-2], np.resize(specials(dtype), 70))
    for dtype in FLOATS:
        large = narrow(float(info_of(dtype).max) * np.array([1, 0.5, 0.75, 0.25]), dtype)
        means += scatter_means(large, np.resize(large, 9))
        means += scatter_means(
            narrow([np.inf, -np.inf, 1, np.nan], dtype), narrow([np.inf] * 9, dtype)
        )
    check_shapes(means)


def test_bools_have_no_mean():
    x = np.array([True])
    case = node("ScatterElements", [x, [0], x], x, reduction="mean")
    assert "no meaning for bools" in harness.rejection(cases.join([case]))


def test_max_unpool_counts_output_shape_wherever_its_indices_come_from(check_shapes):
    x = np.arange(50, dtype=np.float32).reshape(1, 2, 5, 5)
    y = np.zeros_like(x)
    y[..., 1::2, 1::2] = x[..., 1::2, 1::2]
    window = "<kernel_shape = [2, 2], strides = [2, 2]>"
    pool = f"p, i = MaxPool {window} (x0)  j = Identity (i)  s = Shape (x0)"
    peaks = x[..., 1::2, 1::2]
    operands = [peaks, np.int64(peaks), list(x.shape)]
    check_shapes(
        [
            *(graph(f"{pool}  y0 = MaxUnpool {window} (p, {i}, s)", [x], y) for i in "ij"),
            node("MaxUnpool", operands, y, kernel_shape=[2, 2], strides=[2, 2]),
        ]
    )


def test_max_unpool(check_shapes):
    x = sample(np.float32, 2, 3, 3, 3)
    # The middle of each window of a pooling of 6 x 6 pixels, padded by 1.
    indices = np.arange(2 * 3 * 36).reshape(2, 3, 6, 6)[..., ::2, ::2]
    y = np.zeros((2, 3, 6, 6), np.float32)
    y[..., ::2, ::2] = x
    window = {"kernel_shape": [3, 3], "strides": [2, 2]}
    check_shapes(
        [
            node("MaxUnpool", [x, indices], y, pads=[1, 1, 0, 0], **window),
            node("MaxUnpool", [x, indices, np.int64(y.shape)], y, pads=[1] * 4, **window),
        ]
    )


@pytest.mark.parametrize("index", [4, -5])
def test_an_index_out_of_range_fails_the_run(back_end, index):
    x = sample(np.float32, 4, 2)
    case = node("ScatterND", [x, np.int64([[0], [index]]), x[:2]], x)
    with pytest.raises(harness.LapidaryError, match="out of range"):
        cases.run([case], back_end)
