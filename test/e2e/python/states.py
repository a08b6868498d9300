"""What both the Python API and the generated module must do with the state of samples.STEPS."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest


def step(session, value, *options):
    return session.run(None, {"token": np.float32([[value], [10 * value]])}, *options)[0].ravel()


def check_state(session, other, errors):
    """The two sessions are new. `errors` are the exceptions for a wrong argument."""
    assert [x.name for x in (*session.get_inputs(), *session.get_outputs())] == ["token", "sum"]
    assert [(x.name, x.type, x.shape, x.growing_axis) for x in session.get_states()] == [
        ("past", "tensor(float)", [2, None], 1),
        ("count", "tensor(int64)", [1], None),
    ]
    assert session.get_state("past").shape == (2, 0)
    assert [step(session, value).tolist() for value in (1, 2)] == [[1, 10], [3, 30]]
    past = session.get_state("past")
    assert (session.get_state_length(), other.get_state_length()) == (2, 0)

    other.set_state("past", np.asfortranarray(past))
    other.set_state("count", [7])
    other.truncate_state(1)
    assert step(other, 4).tolist() == [5, 50] and other.get_state("count").tolist() == [8]

    for fault, text in [
        (lambda: session.get_state("present"), "no state is named 'present'"),
        (lambda: session.set_state("past", np.zeros((2, 1))), "'past'"),
        (lambda: session.set_state("past", np.zeros((3, 1), np.float32)), "'past'"),
        (lambda: session.truncate_state(-1), "negative"),
        (lambda: session.run(None, {"token": np.zeros((3, 1), np.float32)}), "'token'"),
        (lambda: session.run(None, {"token": past[:, :1], "past": past}), "no input is named"),
    ]:
        with pytest.raises(errors, match=text):
            fault()
    assert step(session, 4).tolist() == [7, 70]

    session.reset_state()
    with ThreadPoolExecutor(4) as pool:
        sums = sorted(pool.map(lambda _: step(session, 1)[0], range(200)))
    assert sums == list(range(1, 201)) and session.get_state("count").tolist() == [200]
    assert past.tolist() == [[1, 2], [10, 20]]
