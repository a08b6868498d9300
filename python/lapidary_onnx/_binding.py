"""IOBinding: inputs and outputs that stay set from run to run."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _cuda, _marshal, _tensors
from ._description import TENSOR
from ._dtypes import STRING, Array, find_dtype
from ._native import Cancellation, Library, Port, RawTensor, Runner
from ._tensors import Tensor
from ._values import OrtValue, find_device
from .errors import InvalidArgument


def _at_address(
    element_type: Any, shape: Sequence[int], address: int, device: int | None
) -> Tensor:
    dtype = find_dtype(element_type)
    raw = _tensors.make_raw(dtype, shape, address, device, None)
    if raw.nbytes and not address:
        raise InvalidArgument("'buffer_ptr' is 0")
    if device is not None:
        return raw
    if dtype.is_packed:
        raise InvalidArgument(f"a {dtype} on the host must be bound as an array or an OrtValue")
    return _tensors.unpack(dtype, shape, _tensors.view_bytes(address, raw.nbytes))


def _may_be_on_gpu(port: Port) -> bool:
    return port.kind == TENSOR and port.dtype != STRING.code


def _is_within_reach(port: Port, place: Tensor | int | None, device: int) -> bool:
    """Whether a session on `device` can put an output there itself. If not, it is copied."""
    if place is None or port.dimensions is None or not _may_be_on_gpu(port):
        return False
    if isinstance(place, np.ndarray):
        return not _tensors.dtype_of(place).is_packed
    return device == (place if isinstance(place, int) else place.device)


class IOBinding:
    """From `InferenceSession.io_binding`. It is for one thread at a time."""

    def __init__(self, session: Any) -> None:
        self._session = session
        library: Library = session._library
        self._input_ports = {port.name: port for port in library.inputs()}
        self._output_ports = {port.name: port for port in library.outputs()}
        self._inputs: dict[str, Any] = {}
        # The tensor to write to, or else where to make one: a GPU's number, or None.
        self._outputs: dict[str, Tensor | int | None] = {}
        self._results: dict[str, Any] = {}

    def _bind_input(self, name: str, value: object) -> None:
        if name not in self._input_ports:
            _marshal.refuse_name("input", name, self._input_ports)
        self._inputs[name] = value

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        self._bind_input(name, arr_on_cpu)

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._bind_input(name, ortvalue._value)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """The caller keeps the memory alive for as long as it is bound."""
        device = find_device(device_type, device_id)
        self._bind_input(name, _at_address(element_type, shape, buffer_ptr, device))

    def _bind_output(self, name: str, place: Tensor | int | None) -> None:
        if name not in self._output_ports:
            _marshal.refuse_name("output", name, self._output_ports)
        port = self._output_ports[name]
        if isinstance(place, np.ndarray | RawTensor):
            if port.kind != TENSOR or _tensors.dtype_of(place).code != port.dtype:
                raise InvalidArgument(f"output {name!r} is no {_tensors.dtype_of(place)}")
            if isinstance(place, np.ndarray) and not place.flags.writeable:
                raise InvalidArgument(f"the array for output {name!r} is read-only")
        elif not _may_be_on_gpu(port):
            place = None
        self._outputs[name] = place
        self._results.pop(name, None)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """With no `buffer_ptr`, each run makes a new value on the device."""
        device = find_device(device_type, device_id)
        if buffer_ptr is None:
            return self._bind_output(name, device)
        if element_type is None or shape is None:
            raise ValueError("a 'buffer_ptr' needs an 'element_type' and a 'shape'")
        return self._bind_output(name, _at_address(element_type, shape, buffer_ptr, device))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._bind_output(name, ortvalue._tensor)

    def _run(self, runner: Runner, cancellation: Cancellation | None) -> None:
        if not self._outputs:
            raise InvalidArgument("no output is bound; call bind_output()")
        self._results = {}
        direct = {
            name: True if isinstance(place, int) else place
            for name, place in self._outputs.items()
            if _is_within_reach(self._output_ports[name], place, runner.device())
        }
        results = runner.run(list(self._outputs), self._inputs, cancellation, direct)
        for index, (name, place) in enumerate(self._outputs.items()):
            if name in direct or place is None or results[index] is None:
                continue
            if isinstance(place, int):
                results[index] = _tensors.copy_to(place, results[index])
            else:
                _tensors.assign(place, results[index])
                results[index] = place
        self._results = dict(zip(self._outputs, results, strict=True))

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were first bound. One with no buffer needs a run."""
        return [
            OrtValue(self._results.get(name, None if isinstance(place, int) else place))
            for name, place in self._outputs.items()
        ]

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [
            _tensors.copy_to(None, value._tensor) if value.is_tensor() else value._value
            for value in self.get_outputs()
        ]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results = {}

    def synchronize_inputs(self) -> None:
        """Waits for all work on the GPUs of the inputs, on whatever stream."""
        for device in {x.device for x in self._inputs.values() if isinstance(x, RawTensor)}:
            assert device is not None
            _cuda.synchronize(device)

    def synchronize_outputs(self) -> None:
        """A run has waited for its outputs already."""
