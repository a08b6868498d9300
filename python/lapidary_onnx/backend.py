"""Lapidary as an `onnx.backend`. It needs the package `onnx`.

import lapidary_onnx.backend as backend

outputs = backend.prepare(model, "CPU").run([x])
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from ._compiler import StrPath
from ._options import SessionOptions
from ._providers import CPU, CUDA, get_available_providers
from ._session import InferenceSession
from .errors import InvalidArgument

_PROVIDERS = {"CPU": CPU, "CUDA": CUDA}


def _from_proto(value: Any) -> Any:
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


class BackendRep(base.BackendRep):
    def __init__(self, session: InferenceSession) -> None:
        self.session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a dict by name, a list in the model's order, or the one input.

        The outputs may be indexed by number or by name.
        """
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            ports = self.session.get_inputs() + self.session.get_overridable_initializers()
            if len(values) > len(ports):
                raise InvalidArgument(f"the model takes {len(ports)} inputs, not {len(values)}")
            inputs = {port.name: value for port, value in zip(ports, values, strict=False)}
        outputs = self.session.run(None, {name: _from_proto(x) for name, x in inputs.items()})
        names = [port.name for port in self.session.get_outputs()]
        return base.namedtupledict("Outputs", names)(*outputs)


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        provider = _PROVIDERS.get(device.partition(":")[0])
        return provider == CPU or provider in get_available_providers()

    @classmethod
    def prepare(
        cls, model: onnx.ModelProto | StrPath | bytes, device: str = "CPU", **kwargs: Any
    ) -> BackendRep:
        """`device` is "CPU", "CUDA" or "CUDA:1". The keywords are those of SessionOptions."""
        if not cls.supports_device(device):
            raise InvalidArgument(f"this machine has no device {device!r}")
        kind, _, number = device.partition(":")
        provider = _PROVIDERS[kind], {"device_id": number} if kind == "CUDA" and number else {}
        source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
        return BackendRep(InferenceSession(source, SessionOptions(**kwargs), [provider]))

    @classmethod
    def run_model(
        cls,
        model: onnx.ModelProto | StrPath | bytes,
        inputs: Any,
        device: str = "CPU",
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        return cls.prepare(model, device, **kwargs).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node on tensors, in the opset `opset_version`, or else the newest."""
        feed = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
        ports = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        newest = onnx.defs.get_schema(node.op_type, node.domain).since_version
        opset = helper.make_opsetid(node.domain, kwargs.pop("opset_version", newest))
        graph = helper.make_graph([node], node.op_type, ports, results)
        return cls.run_model(
            helper.make_model(graph, opset_imports=[opset]), feed, device, **kwargs
        )


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run = run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
