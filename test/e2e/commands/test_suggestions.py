"""`check` lists the states, and suggests `--state` where names pair up."""

import json
import shlex

import pytest
from onnx import TensorProto, helper

from e2e.runtime.samples import STEPS
from support.harness import lapidary, make_model, save


def passing(pairs, others=()):
    """A model in which each output is the negative of its input."""

    def declare(name):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [2, 4])

    nodes = [helper.make_node("Neg", [x], [y]) for x, y in {"x": "y", **pairs}.items()]
    inputs, outputs = map(declare, ["x", *pairs, *others]), map(declare, ["y", *pairs.values()])
    return make_model(helper.make_graph(nodes, "g", list(inputs), list(outputs)))


def layers(*patterns):
    pairs = (pattern.replace("#", str(n)) for n in (0, 1, 10) for pattern in patterns)
    return dict(pair.split("=") for pair in pairs)


def cache(*parts):
    return layers(*(f"past_key_values.#.{part}=present.#.{part}" for part in parts))


def suggest(model, folder):
    return json.loads(lapidary("check", save(model, folder), "--json").stdout)["suggested_state"]


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        (cache("key", "value"), ["past_key_values.*=present.*"]),
        (layers("past_key_#=present_key_#", "past_value_#=present_value_#"), ["past_*=present_*"]),
        (
            cache("decoder.key", "decoder.value", "encoder.key", "encoder.value"),
            [
                "past_key_values.*.decoder.key=present.*.decoder.key",
                "past_key_values.*.decoder.value=present.*.decoder.value",
            ],
        ),
        (
            layers("past_key_self_#=present_key_self_#", "past_key_cross_#=present_key_cross_#"),
            ["past_key_self_*=present_key_self_*"],
        ),
        ({"past": "present"}, ["past=present"]),
        ({"state": "stateN"}, ["state=stateN"]),
        ({"h": "hn", "c": "cn"}, ["h=hn", "c=cn"]),
        ({"h_0": "h_n"}, ["h_0=h_n"]),
        (layers("cached_key_#=new_cached_key_#"), ["cached_key_*=new_cached_key_*"]),
        ({"state_in": "state_out", "image_in": "image_out"}, ["state_in=state_out"]),
        ({"input": "output", "hidden_states": "hidden_states_out"}, []),
    ],
)
def test_names_that_pair_up(tmp_path, pairs, expected):
    assert suggest(passing(pairs), tmp_path) == expected


def test_a_pattern_matches_no_input_that_lacks_an_output(tmp_path):
    model = passing(layers("past_#=present_#"), others=["past_length"])
    assert suggest(model, tmp_path) == [
        "past_0=present_0",
        "past_1=present_1",
        "past_10=present_10",
    ]


@pytest.mark.parametrize(
    "node", ["Cast <to = 7> (past)", "ReduceSum <keepdims = 0> (past)", "Transpose (past)"]
)
def test_types_and_shapes_must_match(tmp_path, node):
    model = f"g (float[2, 4] past) => (present) {{ present = {node} }}"
    assert suggest(model, tmp_path) == []
    assert "--state" not in lapidary("check", save(model, tmp_path)).stdout


def test_the_flags_can_be_pasted(tmp_path):
    path = save(passing(cache("key") | {"it's state": "it's stateN"}), tmp_path)
    line = lapidary("check", path).stdout.splitlines()[-1]
    assert "--state 'past_key_values.*=present.*'" in line
    flags = shlex.split(line)
    assert flags[2:] == ["--state", "it's state=it's stateN"]
    report = json.loads(lapidary("check", path, "--json", *flags).stdout)
    assert len(report["states"]) == 4 and report["suggested_state"] == []


def test_the_states_are_listed(tmp_path):
    arguments = "check", save(STEPS, tmp_path), "--state", "past=present"
    line = "state 0 'past', from 'present': float32[2, n], grows along axis 1"
    assert line in lapidary(*arguments).stdout
    report = json.loads(lapidary(*arguments, "--json").stdout)
    assert [x["name"] for x in report["inputs"]] == ["token", "count"]
    assert report["states"] == [
        {
            "name": "past",
            "dtype": "float32",
            "shape": [2, "n"],
            "output": "present",
            "growing_axis": 1,
        }
    ]
