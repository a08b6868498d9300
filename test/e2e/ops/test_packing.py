"""Pack, Unpack and DequantizePacked."""

import numpy as np
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS

from support import harness
from support.cases import Const, check, join, node, run
from support.values import type_code


def pack_row(codes, radix, size, word):
    """Works on one integer that holds the whole row."""
    width, groups = (radix**size - 1).bit_length(), -(-len(codes) // size)
    stream = sum(int(x) * radix ** (i % size) << i // size * width for i, x in enumerate(codes))
    words = -(-groups * width // (8 * word.itemsize))
    return np.frombuffer(stream.to_bytes(words * word.itemsize, "little"), word)


def there_and_back(shape, axis, word, **spelling):
    radix = spelling.get("radix") or 2 ** spelling["bits"]
    x = np.random.default_rng(radix).integers(radix, size=shape).astype(np.uint8)
    size, word = spelling.get("group_size", 1), np.dtype(word)
    words = np.apply_along_axis(pack_row, axis, x, radix, size, word)
    return [
        node("Pack", [x], words, axis=axis, output_type=type_code(word), **spelling),
        node("Unpack", [words, np.int64(shape[axis])], x, axis=axis, **spelling),
    ]


@pytest.mark.parametrize("word", ["uint8", "uint32"])
def test_pack_and_unpack(word, check_shapes):
    cases = there_and_back((2, 0), 1, word, bits=3)
    for bits in range(1, 9):
        cases += there_and_back((2, 37), -1, word, bits=bits)
    for radix, size in (3, 5), (3, 39), (2, 62), (2, 32), (256, 7), (5, 13), (7, 1):
        cases += there_and_back((131, 3), 0, word, radix=radix, group_size=size)
    check_shapes(cases)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({}, "either 'bits', or both"),
        ({"bits": 2, "radix": 4, "group_size": 1}, "either 'bits', or both"),
        ({"bits": 9}, "'bits' is 9"),
        ({"radix": 1, "group_size": 1}, "'radix' is 1"),
        ({"radix": 2, "group_size": 63}, "'group_size' is 63"),
    ],
)
def test_a_wrong_grouping_is_rejected(attributes, message):
    x = np.uint8([1])
    assert message in harness.rejection(join([node("Unpack", [x, np.int64(1)], x, **attributes)]))


def test_a_wrong_count_fails_the_run(back_end):
    x = np.uint8([1, 2])
    with pytest.raises(harness.LapidaryError, match="another number of words"):
        run([node("Unpack", [x, np.int64(9)], x, bits=2)], back_end)


def dequantized(name, kind=np.asarray, blocks=64):
    """Random bytes make scales of every kind: subnormal, infinite and NaN."""
    elements, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[name]]
    x = np.random.default_rng(size).integers(256, size=(blocks, size)).astype(np.uint8)
    x[:4] = np.uint8([0, 1, 127, 255])[:, None]
    attributes = {"format": name, "shape": [2, blocks // 2 * elements]}
    evaluator = ReferenceEvaluator(helper.make_node("DequantizePacked", ["x"], ["y"], **attributes))
    [y] = evaluator.run(None, {"x": x.ravel()})
    return node("DequantizePacked", [kind(x.ravel())], y, **attributes)


def test_every_gguf_format(target):
    check(map(dequantized, GGUF_FORMATS), target)


def test_constant_blocks(back_end):
    check([dequantized(name, Const, 4) for name in ("gguf:q4_k", "gguf:iq1_m")], back_end)


@pytest.mark.parametrize(
    ("name", "shape", "message"),
    [
        ("gguf:q4_2", [32], "format: gguf:q4_2"),
        ("gguf:q4_0", [2, 16], "a multiple of the quantization block size"),
        ("gguf:q4_0", [64], "'x' has another size"),
    ],
)
def test_blocks_must_suit_their_format(name, shape, message):
    x = np.zeros(18, np.uint8)
    case = node("DequantizePacked", [x], np.float32(x), format=name, shape=shape)
    assert message in harness.rejection(join([case]))
