"""Ops that place elements by a rule of their own, against the spec's pseudocode."""

import numpy as np
import pytest

from support.cases import Const, Input, node
from support.harness import LapidaryError, parse, type_code
from support.numerics import BOOL, sample

X = sample(np.float32, 2, 12, 4, 6)


def test_blocks(check_shapes):
    rows = X.reshape(2, 2, 2, 3, 4, 6).transpose(0, 3, 4, 1, 5, 2).reshape(2, 3, 8, 12)
    depth = X.reshape(2, 3, 2, 2, 4, 6).transpose(0, 1, 4, 2, 5, 3).reshape(2, 3, 8, 12)
    check_shapes(
        [
            node("DepthToSpace", [X], rows, blocksize=2),
            node("DepthToSpace", [X], depth, blocksize=2, mode="CRD"),
            node("SpaceToDepth", [rows], X, blocksize=2),
            node("SpaceToDepth", [depth], X, blocksize=2, mode="CRD"),
            node("SpaceToDepth", [X[:0]], X[:0], blocksize=1),
        ]
    )


def test_center_crop_pad(check_shapes):
    both = np.pad(X[:, 3:8], [(0, 0), (0, 0), (0, 0), (1, 2)])
    check_shapes(
        [
            node("CenterCropPad", [X, [9, 5]], both, axes=[-1, 1]),
            node("CenterCropPad", [X, Input(np.int32([2, 5, 4, 9]))], both),
        ]
    )


def test_ones_among_zeros(check_shapes):
    indices, values = np.array([[0, -1, 5], [-5, -6, 2]]), np.float16([-np.inf, 3])
    hot = (indices[..., None] == np.arange(5)) | (indices[..., None] == np.arange(-5, 0))
    chosen = np.where(hot, values[1], values[0])
    ties = np.float32([[1, 3, 3], [np.nan, 9, np.nan], [-np.inf] * 3])
    check_shapes(
        [
            node("OneHot", [indices, Const(np.array(5)), values], chosen),
            node(
                "OneHot", [indices * 1.01, np.float32([5.5]), values], chosen.swapaxes(1, 2), axis=1
            ),
            node("OneHot", [np.uint64(2**64 - 1), [2], [0, 1]], np.array([0, 0])),
            node("EyeLike", [X[0, 0]], np.eye(4, 6, 1, np.float32), k=1),
            node("EyeLike", [X[0, 0]], np.eye(4, 6, -2, bool), k=-2, dtype=type_code(BOOL)),
            node("Hardmax", [ties], np.eye(3, dtype=np.float32)[[1, 0, 0]]),
            node("Hardmax", [X], (X.max(1, keepdims=True) == X).astype(np.float32), axis=1),
            node("Hardmax", [X[:, :0]], X[:, :0], axis=1),
        ]
    )


def test_reverse_sequence(check_shapes):
    x, lengths = X[0, :3], np.array([4, 0, 3])
    y = np.array(
        [np.concatenate([row[:n][::-1], row[n:]]) for row, n in zip(x, lengths, strict=True)]
    )
    check_shapes(
        [
            node("ReverseSequence", [x, lengths], y, batch_axis=0, time_axis=1),
            node("ReverseSequence", [x.swapaxes(0, 1), lengths], y.swapaxes(0, 1)),
        ]
    )


def test_tensor_scatter(check_shapes):
    def case(length, starts, mode):
        update, y = sample(np.float32, 2, length, 4, 6, seed=1), X.copy()
        for batch, start in enumerate(starts or [0, 0]):
            y[batch, (start + np.arange(length)) % 12] = update[batch]
        return node("TensorScatter", [X, update, starts and np.array(starts)], y, axis=1, mode=mode)

    check_shapes(
        [
            case(5, None, "linear"),
            case(3, [9, 2], "linear"),
            case(0, [12, 0], "linear"),
            case(5, [22, -1], "circular"),
        ]
    )


@pytest.mark.parametrize(
    ("call", "bad"), [("ReverseSequence (x, i)", 4), ("TensorScatter <axis = 1> (x, x, i)", 1)]
)
def test_a_position_out_of_range_is_an_error(call, bad, back_end):
    text = f"g (float[3, 3] x, int64[3] i) => (float[] y) {{ [place] y = {call} }}"
    library = back_end.load(parse(text, opset=24))
    for value in (bad, -1, 2**62):
        with pytest.raises(LapidaryError, match="place"):
            library.run([np.ones((3, 3), np.float32), np.array([0, value, 0])])
