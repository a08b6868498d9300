"""RNN, GRU and LSTM."""

import numpy as np
import pytest

from support import harness
from support.cases import Const, Input, check, join, node, run
from support.numerics import FLOATS, narrow, sample, widen
from support.peer import NEAR, run_peer

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def layer(op, dtype=np.float32, steps=4, hidden=5, lengths=None, plain=False, layout=0, **options):
    """The case of a layer with all its inputs, or with none of the optional ones if `plain`."""
    directions, rows = 1 + (options.get("direction") == "bidirectional"), GATES[op] * hidden
    states = 1 + (op == "LSTM")

    def weights(*shape):
        return Const(narrow(widen(sample(dtype, directions, *shape)) / 2, dtype))

    operands = [sample(dtype, steps, 3, 7), weights(rows, 7), weights(rows, hidden)]
    initial = []
    if not plain:
        operands += [weights(2 * rows), None if lengths is None else np.int32(lengths)]
        initial = [sample(dtype, directions, 3, hidden, seed=seed) for seed in range(states)]
    peepholes = [weights(3 * hidden)] if op == "LSTM" and not plain else []
    options["hidden_size"] = hidden
    y, *last = run_peer(op, operands + initial + peepholes, 1 + states, **options)

    # The peer has only the one layout.
    if layout:
        operands[0], y = operands[0].swapaxes(0, 1), y.transpose(2, 0, 1, 3)
        initial, last = ([x.swapaxes(0, 1) for x in part] for part in (initial, last))
    operands[0] = Input(operands[0], (0, 1))
    operands += [Input(x, (1 - layout,)) for x in initial] + peepholes
    expected = [narrow(x, dtype) for x in (y, *last)]
    return node(op, operands, expected, NEAR, layout=layout, **options)


@pytest.mark.parametrize("op", GATES)
@pytest.mark.products
def test_both_directions_of_unequal_lengths(op, check_shapes):
    check_shapes([layer(op, direction="bidirectional", lengths=[4, 0, 2], layout=int(op != "RNN"))])


def test_options_of_the_cells(back_end):
    cases = [
        layer("RNN", direction="reverse", clip=0.75, activations=["Relu"]),
        layer("GRU", linear_before_reset=1, clip=0.5, hidden=19),
        layer("LSTM", input_forget=1, clip=0.5, direction="reverse"),
        layer("LSTM", plain=True, direction="bidirectional", hidden=16),
    ]
    check(cases, back_end)


def test_activations_take_their_parameters_in_order(back_end):
    names = ["HardSigmoid", "Elu", "Softsign", "sigmoid", "LeakyRelu", "ScaledTanh"]
    options = {"activation_alpha": [0.25, 0.5, 0.125, 1.5], "activation_beta": [0.375, 0.75]}
    cases = [layer("LSTM", steps=2, direction="bidirectional", activations=names, **options)]
    for name in ("Affine", "ThresholdedRelu", "Softplus"):
        options = {"activations": [name], "activation_alpha": [0.25], "activation_beta": [0.5]}
        cases.append(layer("RNN", steps=1, plain=True, **options))
    check(cases, back_end)


def test_states_are_rounded_once(back_end):
    others = [dtype for dtype in FLOATS if dtype != np.float32]
    check([layer(op, dtype, steps=9) for op, dtype in zip(GATES, others, strict=True)], back_end)


def test_one_step_and_none(check_shapes):
    check_shapes([layer("LSTM", steps=1), layer("RNN", steps=0)])


@pytest.mark.parametrize("length", [-1, 5])
def test_length_beyond_the_steps_fails_the_run(length, back_end):
    case = layer("RNN", lengths=[4, 4, 4])
    case.inputs[1].array[2] = length
    with pytest.raises(harness.LapidaryError, match="out of range"):
        run([case], back_end)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"direction": "bidirectional"}, "'W' has another size on axis 0"),
        ({"hidden_size": 3}, "'hidden_size' differs from that of 'R' (3 and 2)"),
        ({"activations": ["Gelu"]}, "the activation is 'Gelu'"),
    ],
)
def test_rejections(options, message):
    x = sample(np.float32, 1, 2, 2)
    assert message in harness.rejection(join([node("RNN", [x, x, x], x, **options)]))
