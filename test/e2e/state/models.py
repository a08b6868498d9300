"""Models that give a cache back, and the same steps through ONNX Runtime, fed by hand."""

from dataclasses import dataclass

import numpy as np

from support import harness
from support.numerics import real
from support.peer import open_peer

HEADER = '<ir_version: 10, opset_import: ["" : 24, "com.microsoft" : 1]>\n'
FLAG = "--state", "past_*=present_*"


@dataclass(frozen=True)
class Decoder:
    """Its inputs `past_*` are fed its outputs `present_*`, and are at first zeros of `first`."""

    text: str
    first: tuple[int, ...]
    steps: list[list[np.ndarray]]

    @property
    def model(self):
        return HEADER + self.text

    def feed_by_hand(self, steps=None):
        """Returns, for each step, the other outputs and the states."""
        model = harness.parse(self.model)
        peer = open_peer(model)
        inputs = [value.name for value in model.graph.input]
        outputs = [value.name for value in model.graph.output]
        states = {x: np.zeros(self.first, np.float32) for x in inputs if x.startswith("past_")}
        results = []
        for step in steps or self.steps:
            feeds = dict(zip([x for x in inputs if x not in states], step, strict=True))
            named = dict(zip(outputs, peer.run(None, feeds | states), strict=True))
            states = {x: named.pop(x.replace("past_", "present_")) for x in states}
            results.append((list(named.values()), list(states.values())))
        return results


def chunks(*shape, lengths=(5, 1, 1, 9, 1, 40, 1)):
    """An input for each step, with one of `lengths` for the size None."""
    sizes = [[length if size is None else size for size in shape] for length in lengths]
    return [real(*size, seed=seed) for seed, size in enumerate(sizes)]


# As Optimum exports it. The states lie among the other ports, and the head size is left open.
CONCAT = Decoder(
    """g (float[batch, 2, past, size] past_key, float[batch, new, 16] x,
          float[batch, 2, past, 8] past_value)
      => (float[batch, 2, total, 8] present_value, float[batch, 2, new, 8] y,
          float[batch, 2, total, 8] present_key) <int64[4] heads = {0, 0, 2, 8}> {
        split = Reshape(x, heads)
        q = Transpose<perm = [0, 2, 1, 3]>(split)
        k = Sin(q)
        present_key = Concat<axis = 2>(past_key, k)
        present_value = Concat<axis = -2>(past_value, q)
        turned = Transpose<perm = [0, 1, 3, 2]>(present_key)
        scores = MatMul(q, turned)
        weights = Softmax(scores)
        y = MatMul(weights, present_value)
    }""",
    (2, 2, 0, 8),
    [[x] for x in chunks(2, None, 16)],
)

ATTENTION = Decoder(
    """g (float[batch, new, 16] x, float[batch, 2, past, 8] past_key,
          float[batch, 2, past, 8] past_value)
      => (float[batch, new, 16] y, float[batch, 2, total, 8] present_key,
          float[batch, 2, total, 8] present_value) {
        k = Sin(x)
        y, present_key, present_value = Attention<
            q_num_heads = 2, kv_num_heads = 2, is_causal = 1>(x, k, x, , past_key, past_value)
    }""",
    (2, 2, 0, 8),
    CONCAT.steps,
)

# `row` fails a run after the caches have been written.
GROUP_QUERY_TEXT = """
    g (float[batch, new, 128] x, int32[batch] lasts, int32 total, int64 row,
       float[batch, 2, {0}, size] past_key, float[batch, 2, {0}, size] past_value)
   => (float[new, 64] y, float[batch, new, 64] all, float[batch, 2, ?, size] present_key,
       float[batch, 2, ?, size] present_value) {{
        all, present_key, present_value = com.microsoft.GroupQueryAttention<
            num_heads = 4, kv_num_heads = 2, local_window_size = {1}>(
            x, , , past_key, past_value, lasts, total)
        y = Gather(all, row)
    }}"""


def group_query_steps(*series):
    """Each of `series` is the number of new tokens, and the lengths that they lead to."""
    return [
        [
            real(len(lengths), new, 128, seed=seed),
            np.int32(lengths) - 1,
            np.array(max(lengths), np.int32),
            np.array(0),
        ]
        for seed, (new, lengths) in enumerate(series)
    ]


GROUP_QUERY = Decoder(
    GROUP_QUERY_TEXT.format("past", -1),
    (1, 2, 0, 16),
    group_query_steps((5, [5]), (1, [6]), (7, [13]), (1, [14]), (30, [44]), (1, [45])),
)
PADDED_STEPS = group_query_steps((7, [7, 2, 5]), *((1, [8 + i, 3 + i, 6 + i]) for i in range(6)))
PADDED = Decoder(GROUP_QUERY_TEXT.format("past", 4), (3, 2, 0, 16), PADDED_STEPS)
# The cache is as long as it will ever be.
ROOMY = Decoder(GROUP_QUERY_TEXT.format(20, -1), (3, 2, 20, 16), PADDED_STEPS)

SCATTER_TEXT = """
    g (float[batch, 2, new, 8] x, int64[batch] starts, int64 row, float[batch, 2, 12, 8] past_rows)
   => (float[2, new, 8] y, float[batch, 2, 12, 8] present_rows) {{
        present_rows = TensorScatter<mode = "{}">(past_rows, x, starts)
        all = Attention(x, present_rows, present_rows)
        y = Gather(all, row)
    }}"""


def scatter_steps(*series):
    return [
        [real(2, 2, new, 8, seed=seed), np.int64(starts), np.array(1)]
        for seed, (new, starts) in enumerate(series)
    ]


SCATTER = Decoder(
    SCATTER_TEXT.format("linear"),
    (2, 2, 12, 8),
    scatter_steps((4, [0, 0]), (1, [4, 2]), (3, [5, 3]), (2, [10, 1])),
)
RING = Decoder(
    SCATTER_TEXT.format("circular"),
    (2, 2, 12, 8),
    scatter_steps((9, [0, 0]), (5, [9, 7]), (2, [14, 13]), (3, [23, 15])),
)

# As Optimum merges a decoder: one side starts the cache anew, and the other appends.
MERGED = Decoder(
    """g (float[batch, 2, new, 8] x, float[batch, 2, past, 8] past_key, bool appends, int64 row)
      => (float[2, new, 8] y, float[batch, 2, total, 8] present_key) {
        all, present_key = If(appends) <
            then_branch = later () => (float[?, 2, ?, 8] a, float[?, 2, ?, 8] joined) {
                joined = Concat<axis = 2>(past_key, x)
                a = Attention(x, joined, joined)
            },
            else_branch = first () => (float[?, 2, ?, 8] b, float[?, 2, ?, 8] fresh) {
                fresh = Sin(x)
                b = Attention(x, fresh, fresh)
            }>
        y = Gather(all, row)
    }""",
    (2, 2, 0, 8),
    [
        [x, np.array(appends, bool), np.array(1)]
        for x, appends in zip(chunks(2, 2, None, 8), [0, 1, 1, 0, 1, 1, 1], strict=True)
    ],
)

# No size has a name, as in Silero's detector of speech.
RECURRENT = Decoder(
    """g (float[?, ?, 3] x, float[1, ?, 2] past_h)
      => (float[?, 1, ?, 2] y, float[1, ?, 2] present_h)
       <float[1, 2, 3] w = {0.5, -1, 0.25, 1, 0.5, -0.5}, float[1, 2, 2] r = {0.5, 1, -1, 0.25}> {
        y, present_h = RNN<hidden_size = 2>(x, w, r, , , past_h)
    }""",
    (1, 3, 2),
    [[x] for x in chunks(None, 3, 3)],
)

WINDOW = Decoder(
    """g (float[batch, new, 4] x, float[batch, past, 4] past_rows)
      => (float[batch, 1, 4] y, float[batch, ?, 4] present_rows)
       <int64[1] first = {-8}, int64[1] end = {1000000}, int64[1] axis = {1}> {
        joined = Concat<axis = 1>(past_rows, x)
        y = ReduceMean(joined, axis)
        present_rows = Slice(joined, first, end, axis)
    }""",
    (2, 0, 4),
    [[x] for x in chunks(2, None, 4)],
)

# The past is read after it has moved, and both it and the present are outputs besides.
REREAD = Decoder(
    """g (float[2, new] x, float[2, past] past_rows)
      => (float[2, total] present_rows, float[2, past] old, float[2, total] negated,
          float[2, total] same) {
        half = Concat<axis = 1>(past_rows, x)
        present_rows = Concat<axis = 1>(half, x)
        negated = Neg(present_rows)
        old = Identity(past_rows)
        same = Identity(half)
    }""",
    (2, 0),
    [[x] for x in chunks(2, None)],
)

# Keys and values are one tensor, as in GPT-2, so neither is appended to where it lies.
STACKED = Decoder(
    """g (float[?, new, 4] x, float[2, ?, past, 4] past_both)
      => (float[?, ?, 4] y, float[2, ?, ?, 4] present_both)
       <int64 zero = {0}, int64 one = {1}, int64[1] front = {0}> {
        old_key = Gather(past_both, zero)   old_value = Gather(past_both, one)
        fresh = Sin(x)
        key = Concat<axis = 1>(old_key, fresh)   value = Concat<axis = 1>(old_value, x)
        y = Mul(key, value)
        first = Unsqueeze(key, front)   second = Unsqueeze(value, front)
        present_both = Concat<axis = 0>(first, second)
    }""",
    (2, 2, 0, 4),
    WINDOW.steps,
)

# The state is the latest chunk, whatever its length.
DELAY = Decoder(
    """g (float[batch, new, 4] x, float[batch, past, 4] past_x)
      => (float[batch, ?, 4] y, float[batch, new, 4] present_x) {
        y = Concat<axis = 1>(past_x, x)
        present_x = Identity(x)
    }""",
    (2, 0, 4),
    WINDOW.steps,
)

# The batch and the heads become one axis, as in Whisper.
JOINED_HEADS = Decoder(
    """g (float[batch, 2, new, 8] x, float[batch, 2, past, 8] past_key)
      => (float[?, ?, 1] y, float[batch, 2, total, 8] present_key)
       <int64[1] two = {2}, int64[2] rest = {-1, 8}, int64[1] last = {2}> {
        present_key = Concat<axis = 2>(past_key, x)
        batch = Shape<end = 1>(x)
        heads = Mul(batch, two)
        shape = Concat<axis = 0>(heads, rest)
        keys = Reshape(present_key, shape)
        y = ReduceMax(keys, last)
    }""",
    (2, 2, 0, 8),
    [[x] for x in chunks(2, 2, None, 8)],
)

DECODERS = {
    "concat": CONCAT,
    "attention": ATTENTION,
    "group_query": GROUP_QUERY,
    "padded": PADDED,
    "roomy": ROOMY,
    "scatter": SCATTER,
    "ring": RING,
    "merged": MERGED,
    "recurrent": RECURRENT,
    "window": WINDOW,
    "reread": REREAD,
    "stacked": STACKED,
    "delay": DELAY,
    "joined_heads": JOINED_HEADS,
}
