"""Runs `lapidary verify` on values that a test gives."""

import json

from support import values
from support.harness import lapidary, save, scratch_directory


def write_data(folder, inputs, expected=()):
    for noun, group in ("input", inputs), ("output", expected):
        for index, value in enumerate(group):
            if value is not None:
                path = folder / f"{noun}_{index}.pb"
                path.write_bytes(values.to_proto(value, "").SerializeToString())


def verify_text(model, inputs, expected=(), *options, status=1, environment=None):
    with scratch_directory() as folder:
        write_data(folder, inputs, expected)
        data = ["--data", folder] if inputs else []
        arguments = save(model, folder), *data, "--cpu", "native", *options
        output = lapidary("verify", *arguments, status=status, environment=environment).stdout
        return output.replace(str(folder), "DIR")


def verify(model, inputs, expected=(), *options, status=1, environment=None):
    arguments = model, inputs, expected, "--json", *options
    report = json.loads(verify_text(*arguments, status=status, environment=environment))
    assert report["ok"] == (status == 0)
    return report


def summary(report):
    """Returns the kind of the cause, the names of its nodes, and the remedy."""
    cause = report["cause"]
    return cause["kind"], [node["name"] for node in cause["nodes"]], cause["remedy"]
