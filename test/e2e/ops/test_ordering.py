"""Ops that sort and select, and whose results' sizes the data decides."""

import numpy as np
import pytest

from support import cases, harness
from support.cases import Const, node
from support.numerics import sample, specials
from support.peer import as_peer_in
from support.values import STRING


def top_k(x, k, axis=-1, largest=1):
    # Ranks have no NaN, and can be negated.
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    order = np.argsort(-ranks if largest else ranks, axis, kind="stable")
    indices = order.take(range(k[0]), axis)
    expected = [np.take_along_axis(x, indices, axis), indices]
    return node("TopK", [x, k], expected, axis=axis, largest=largest)


def test_top_k(check_shapes):
    extremes = np.tile(specials(np.dtype("float32")), 2)
    check_shapes(
        [
            top_k(extremes, [len(extremes)]),
            top_k(extremes, np.int64([len(extremes) - 1]), largest=0),
            top_k(specials(np.dtype("uint64")), [4]),
            top_k(sample(np.int8, 2, 30, 3), [7], axis=1),
            top_k(sample(np.float16, 2, 5), np.int64([0])),
            top_k(sample(np.float32, 0, 5), [2]),
        ]
    )


def test_top_k_merges_runs(check_shapes):
    check_shapes(
        [
            top_k(sample(np.float32, 2, 1100), [1100]),
            top_k(sample(np.int8, 3, 65), [40]),
            top_k(sample(np.int32, 3080), np.int64([1300]), largest=0),
        ]
    )


def test_top_k_selects_from_long_rows(check_shapes):
    """Equal keys, sorted rows, and keys as great as those that fill up a block."""
    ramp = np.arange(33001, dtype=np.float32)
    extremes = np.resize(specials(np.dtype("float32")), 700)
    check_shapes(
        [
            top_k(sample(np.float32, 2, 4100), [20]),
            top_k(np.stack([ramp, -ramp, ramp % 3, ramp * 0]), [70]),
            top_k(extremes, [90]),
            top_k(extremes, np.int64([300]), largest=0),
            top_k(np.full(33001, 255, np.uint8), [5], largest=0),
            top_k(np.resize(specials(np.dtype("uint64")), 100), [30]),
            top_k(sample(np.int64, 100), np.int64([0])),
        ]
    )


@pytest.mark.parametrize("k", [-1, 4])
def test_a_bad_k_fails_the_run(back_end, k):
    x = sample(np.float32, 3)
    with pytest.raises(harness.LapidaryError, match="'K' is not from 0"):
        cases.run([node("TopK", [x, np.int64([k])], [x, np.int64([0])])], back_end)


def non_zero(x):
    return node("NonZero", [x], np.argwhere(x).T)


def test_selections(check_shapes):
    x, mask = sample(np.float32, 3, 4, 2), np.array([True, False, True])
    check_shapes(
        [
            non_zero(sample(np.dtype(bool), 5, 70, 4)),
            non_zero(specials(np.dtype("float16"))),
            non_zero(np.complex64([0, 1j, -0.0, 2])),
            non_zero(np.zeros((2, 3), np.int8)),
            non_zero(np.zeros((2, 0), np.int8)),
            non_zero(np.float32(0)),
            node("NonZero", [Const(mask)], np.int64([[0, 2]])),
            node("Compress", [x, mask], np.compress(mask, x)),
            node("Compress", [x, mask], np.compress(mask, x, -2), axis=-2),
            node("Compress", [x, mask & False], x[:0], axis=0),
        ]
    )


def unique(x, axis=None, ascending=1):
    _, firsts, members, counts = np.unique(x, True, True, True, axis)
    order = np.arange(len(firsts)) if ascending else np.argsort(firsts)
    members = np.argsort(order)[members.ravel()]
    expected = [x.take(firsts[order], axis), firsts[order], members, counts[order]]
    return node("Unique", [x], expected, axis=axis, sorted=ascending)


def test_unique(check_shapes):
    slices = sample(np.int8, 2, 40, 2) // 9
    check_shapes(
        [
            unique(np.float32([[2, np.nan, -0.0], [0, np.nan, -np.inf]])),
            unique(slices, axis=-2, ascending=0),
            unique(np.random.default_rng(0).integers(0, 900, 1100)),
            unique(np.complex64([1 + 2j, 1 - 2j, -3j, 1 + 2j])),
            unique(np.zeros((0, 2), np.uint8)),
        ]
    )


def test_unique_sorts_strings_by_their_text(back_end):
    cases.check([unique(np.array(["pear", "", "fig", "pear", "Zest", "é"], STRING))], back_end)


def test_non_max_suppression(check_shapes):
    boxes = sample(np.float32, 2, 60, 4)
    scores = np.round(sample(np.float32, 2, 3, 60), 1)

    def suppress(boxes, scores, *settings, **attributes):
        operands = [boxes, scores, *settings]
        return as_peer_in("NonMaxSuppression", operands, [np.int64], **attributes)

    overlap = np.float32([0.2])
    check_shapes(
        [
            suppress(boxes, scores, [2**63 - 1], overlap, np.float32([0.1])),
            suppress(abs(boxes), scores, np.int64([5]), overlap, center_point_box=1),
            suppress(boxes, scores, np.int64([9])),
            suppress(boxes, scores, [9], overlap, np.float32([9])),
            suppress(boxes, scores),
        ]
    )


def test_non_max_suppression_keeps_several_batches_of_boxes(check_shapes):
    centres, scores = 4 * sample(np.float32, 1, 300, 2), sample(np.float32, 1, 2, 300)
    boxes = np.concatenate([centres, np.ones_like(centres)], axis=2)
    check_shapes(
        [
            as_peer_in(
                "NonMaxSuppression",
                [boxes, scores, [limit], np.float32([0.3])],
                [np.int64],
                center_point_box=1,
            )
            for limit in (32, 33, 300)
        ]
    )
