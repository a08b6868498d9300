"""Element types, OrtValue, DLPack and IOBinding, on the host."""

import gc
import itertools

import numpy as np
import pytest
from onnx import TensorProto, helper

import lapidary_onnx as ort
from e2e.python.samples import AFFINE, X, Y, open_session
from lapidary_onnx import errors

CODES = sorted(set(TensorProto.DataType.values()) - {TensorProto.UNDEFINED, TensorProto.STRING})


class Foreign:
    """A tensor of a framework of which only DLPack is known."""

    def __init__(self, source):
        self.__dlpack__, self.__dlpack_device__ = source.__dlpack__, source.__dlpack_device__


def test_every_element_type_goes_in_and_out():
    """The casts show that the model sees each element in its place."""
    nodes, inputs, outputs, feed = [], [], [], {}
    values = np.float32([[1, 0, 1], [1, 1, 0], [0, 0, 1]])
    for code in CODES:
        dtype = helper.tensor_dtype_to_np_dtype(code)
        feed[f"x{code}"] = (values + (code == TensorProto.FLOAT8E8M0)).astype(dtype)
        inputs.append(helper.make_tensor_value_info(f"x{code}", code, ["n", 3]))
        outputs += [inputs[-1], helper.make_empty_tensor_value_info(f"y{code}")]
        cast = {} if dtype.kind == "c" else {"to": TensorProto.FLOAT}
        op = "Cast" if cast else "Identity"
        nodes.append(helper.make_node(op, [f"x{code}"], [f"y{code}"], **cast))
    model = helper.make_model(helper.make_graph(nodes, "g", inputs, outputs))
    session = ort.InferenceSession(model.SerializeToString())
    results = session.run(None, feed)
    for x, same, y in zip(feed.values(), results[::2], results[1::2], strict=True):
        assert (same.dtype, same.tobytes()) == (x.dtype, x.tobytes())
        assert y.tolist() == x.astype(y.dtype).tolist()
    for code, other in itertools.permutations(CODES, 2):
        with pytest.raises(errors.InvalidArgument, match=f"'x{code}'"):
            session.run(None, feed | {f"x{code}": feed[f"x{other}"]})
    names = [TensorProto.DataType.Name(code).lower() for code in CODES]
    assert [port.type for port in session.get_inputs()] == [f"tensor({name})" for name in names]


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "spell",
    [
        np.asfortranarray,
        misaligned,
        np.ndarray.tolist,
        np.ma.array,
        Foreign,
        ort.OrtValue.ortvalue_from_numpy,
        lambda x: x.astype(">f4"),
        lambda x: np.repeat(x, 2, 1)[:, ::2],
        lambda x: Foreign(np.asfortranarray(x[::-1])[::-1]),
    ],
)
def test_an_input_means_the_same_however_it_is_held(spell):
    assert (open_session(AFFINE).run(None, {"x": spell(X)})[0] == Y).all()


def test_an_empty_tensor():
    for x in (X[:0], Foreign(X[:0])):
        assert open_session(AFFINE).run(None, {"x": x})[0].shape == (0, 3)


def test_strings_keep_any_bytes():
    session = open_session("g (string[n] x) => (string[n] y) { y = Identity (x) }")
    texts = ["", "a\0b", "日本", "\udcff"]
    for x in (texts, np.array(texts, object), [x.encode(errors="surrogateescape") for x in texts]):
        assert session.run(None, {"x": x})[0].tolist() == texts
    for dtype in ("U", "S"):
        assert session.run(None, {"x": np.array(["ab", "c"], dtype)})[0].tolist() == ["ab", "c"]
    with pytest.raises(errors.InvalidArgument, match=r"tensor\(string\)"):
        session.run(None, {"x": X[0]})


def test_an_optional_is_none_when_it_is_absent():
    session = open_session(
        "g (optional(float[3]) x) => (optional(float[3]) y) { y = Identity (x) }"
    )
    assert session.run(None, {"x": X[1]})[0].tolist() == [3, 4, 5]
    assert session.run(None, {"x": None}) == session.run(None, {}) == [None]


def test_a_value_shares_an_arrays_memory():
    x = X.copy()
    value = ort.OrtValue.ortvalue_from_numpy(x)
    assert (value.data_ptr(), value.shape(), value.device_name()) == (x.ctypes.data, [2, 3], "cpu")
    assert (value.data_type(), value.element_type()) == ("tensor(float)", TensorProto.FLOAT)
    value.update_inplace(Y)
    assert (x == Y).all()
    with pytest.raises(errors.InvalidArgument, match=r"of shape \[3\] to a tensor\(float\)"):
        value.update_inplace(Y[0])


def test_dlpack_shares_memory_and_keeps_it_alive():
    x = X.copy()
    address, value = x.ctypes.data, ort.OrtValue.from_dlpack(x)
    again = np.from_dlpack(ort.OrtValue.from_dlpack(value.__dlpack__()))
    del x, value
    gc.collect()
    assert (again.ctypes.data, again.tolist()) == (address, X.tolist())


def test_dlpack_keeps_a_tensor_read_only():
    x = np.frombuffer(X.tobytes(), np.float32).reshape(X.shape)
    assert (open_session(AFFINE).run(None, {"x": Foreign(x)})[0] == Y).all()
    assert not np.from_dlpack(ort.OrtValue.from_dlpack(x)).flags.writeable
    assert np.from_dlpack(ort.OrtValue.from_dlpack(X)).flags.writeable


def test_dlpack_carries_bfloat16_and_refuses_strings():
    bits = np.uint16([0x3F80, 0xC000])
    value = ort.OrtValue.ortvalue_from_numpy_with_onnx_type(bits, TensorProto.BFLOAT16)
    assert ort.OrtValue.from_dlpack(value).numpy().tolist() == [1, -2]
    with pytest.raises(BufferError, match="string"):
        ort.OrtValue.ortvalue_from_numpy(np.array(["a"])).__dlpack__()


def test_run_with_ort_values():
    feed = {"x": ort.OrtValue.ortvalue_from_numpy(X)}
    outputs = open_session(AFFINE).run_with_ort_values(["twice", "y", "twice"], feed)
    assert [value.numpy().tolist() for value in outputs] == [[2, 4, 6], Y.tolist(), [2, 4, 6]]


def test_a_binding_reads_and_writes_the_callers_memory():
    session, x, y = open_session(AFFINE), X.copy(), np.zeros_like(X)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("twice")
    binding.bind_output("y", "cpu", 0, TensorProto.FLOAT, y.shape, y.ctypes.data)
    assert [value.has_value() for value in binding.get_outputs()] == [False, True]
    session.run_with_iobinding(binding)
    copies = binding.copy_outputs_to_cpu()
    x += 1
    session.run_with_iobinding(binding)
    assert (y == Y + 1).all()
    assert [copy.tolist() for copy in copies] == [[2, 4, 6], Y.tolist()]
    assert binding.get_outputs()[1].data_ptr() == y.ctypes.data

    # A plain run leaves what was bound alone.
    session.run(["twice"], {"x": -X})
    assert (y == Y + 1).all()


def test_a_binding_may_update_its_input_in_place():
    session, value = open_session(AFFINE), ort.OrtValue.ortvalue_from_numpy(X.copy())
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", value)
    binding.bind_ortvalue_output("y", value)
    for _ in range(2):
        session.run_with_iobinding(binding)
    assert (value.numpy() == 2 * Y - X).all()


@pytest.mark.parametrize("shape", [(1, 3), (3, 2), (4, 3)])
def test_a_buffer_of_another_shape_is_refused(shape):
    session = open_session(AFFINE)
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_ortvalue_output("y", ort.OrtValue.ortvalue_from_shape_and_type(shape, np.float32))
    with pytest.raises(errors.InvalidArgument, match="output 'y'"):
        session.run_with_iobinding(binding)


def test_bad_bindings_are_refused():
    session = open_session(AFFINE)
    binding = session.io_binding()
    with pytest.raises(errors.InvalidArgument, match="no input is named 'z'"):
        binding.bind_cpu_input("z", X)
    with pytest.raises(errors.InvalidArgument, match=r"no tensor\(double\)"):
        binding.bind_ortvalue_output("y", ort.OrtValue.ortvalue_from_numpy(X.astype(float)))
    with pytest.raises(errors.InvalidArgument, match="'tpu'"):
        binding.bind_output("y", "tpu")
    with pytest.raises(errors.InvalidArgument, match="bind_output"):
        session.run_with_iobinding(binding)
    with pytest.raises(ValueError, match="another session's"):
        open_session(AFFINE).run_with_iobinding(binding)
