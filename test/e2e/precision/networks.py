"""Small networks with each kind of layer, their samples, and how far two results differ."""

import json

import numpy as np

from e2e.tuned.graphs import RUNS, Graph, convert
from e2e.tuned.layers import attention, conv, gelu, layer_norm, linear, same_conv, silu, split_heads
from support import harness


def residual_network():
    """Three channels, a MaxPool, a residual, a depthwise layer and a classifier."""
    g = Graph()
    x = g.input((2, 1, 3), 3, (18, 13, 22), (21, 16, 12))
    x = g.MaxPool(g.Relu(same_conv(g, x, 16, 7)), kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
    x = g.Relu(g.Add(x, same_conv(g, g.Relu(same_conv(g, x, 16)), 16)))
    x = g.Clip(same_conv(g, g.Clip(conv(g, x, 40, [1, 1]), 0.0, 6.0), 40, group=40), 0.0, 1.0)
    g.output(x, linear(g, g.Flatten(g.GlobalAveragePool(x)), 10))
    return g


def signed_network():
    """Its windows are padded with zero points, and its channels are joined, odd and grouped."""
    g = Graph()
    x = silu(g, same_conv(g, g.input((2, 1, 3), 5, 9, (11, 7, 14)), 18))
    _, half = g.Split(x, axis=1, num_outputs=2, results=2)
    joined = g.Concat(x, g.Add(half, silu(g, same_conv(g, half, 9))), axis=1)
    y = same_conv(g, same_conv(g, joined, 24), 24, 5, group=24)
    g.output(same_conv(g, y, 12, group=3), conv(g, joined, 7, [1, 1], pads=[1] * 4, strides=[2, 2]))
    return g


def transformer():
    g = Graph()
    x = g.input((2, 1, 1), (24, 1, 37), 48)
    mixed = attention(g, *(split_heads(g, linear(g, x, 48), 3) for _ in "qkv"))
    x = layer_norm(g, g.Add(x, linear(g, mixed, 48)))
    g.output(g.Add(x, linear(g, gelu(g, linear(g, x, 100)), 48)))
    return g


def recurrent_network():
    """Its products are in a loop, behind a convolution of one dimension."""
    g = Graph()
    x = g.Transpose(g.Relu(conv(g, g.input(2, 6, (40, 3, 25)), 20, [3])), perm=[2, 0, 1])
    weights = g.weights(1, 96, 20, depth=20), g.weights(1, 96, 24, depth=24)
    g.output(g.LSTM(x, *weights, hidden_size=24))
    return g


def perceptron(rows=32):
    g = Graph()
    x = g.input(rows, 64)
    g.output(linear(g, g.Relu(linear(g, g.Relu(linear(g, x, 128)), 96)), 16))
    return g


NETWORKS = residual_network, signed_network, transformer, recurrent_network


def draw(graph, count, seed=1, dtype=np.float32):
    """Inputs by name, at the sizes of the first run, that `Graph.data` never gives."""
    rng = np.random.default_rng([seed, RUNS])
    return [
        {
            x.name: convert(rng.standard_normal(like.shape), dtype)
            if like.dtype.kind == "f"
            else like
            for x, like in zip(graph.inputs, graph.data(0), strict=True)
        }
        for _ in range(count)
    ]


def save_samples(folder, samples):
    folder.mkdir(exist_ok=True)
    for index, sample in enumerate(samples):
        np.savez(folder / f"{index}.npz", **sample)
    return folder


def get_error(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    expected = expected.astype(float)
    return np.linalg.norm(actual.astype(float) - expected) / np.linalg.norm(expected)


def compile_with_report(model, folder, *options):
    """Returns the shared library's path, and what `--json` says of it."""
    folder.mkdir(exist_ok=True)
    arguments = harness.save(model, folder), "-o", folder, "--name", "m", "--emit", "shared"
    process = harness.lapidary("compile", *arguments, "--json", *options)
    return folder / "libm.so", json.loads(process.stdout)
