"""The three engines behind one interface, each at its best settings for latency.

Inputs are bound once and outputs stay in the engine's memory, so a timed call copies nothing in
Python. The peers are imported late: a process loads only the engine that it times.
"""

import importlib
import os
import sys
from pathlib import Path
from typing import Any, Protocol

from support.binding import LoadedLibrary, Session
from tensors import Tensors


class Engine(Protocol):
    def __init__(self, file: Path, inputs: Tensors, threads: int) -> None: ...

    def run(self) -> None: ...

    def outputs(self, names: list[str]) -> Tensors: ...


def import_engine(name: str) -> Any:
    """A peer's package, with its reports of use turned off. Lapidary has none."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # OpenVINO and NNCF report on import, unless their telemetry package cannot be imported.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    return None if name == "lapidary" else importlib.import_module(name)


def onnxruntime_session(
    model: Path | bytes,
    threads: int = 0,
    optimize: bool = True,
    exact_bytes: bool = False,
    fold_weights: bool = False,
) -> Any:
    """Without `exact_bytes`, its int8 products saturate on a CPU that has no VNNI.

    With `fold_weights`, it dequantizes constants once and not in each run, but fuses no QDQ pairs.
    """
    onnxruntime = import_engine("onnxruntime")
    levels = onnxruntime.GraphOptimizationLevel
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = levels.ORT_ENABLE_ALL if optimize else levels.ORT_DISABLE_ALL
    options.log_severity_level = 3
    options.add_session_config_entry("session.x64quantprecision", str(int(exact_bytes)))
    options.add_session_config_entry("session.disable_quant_qdq", str(int(fold_weights)))
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Reference:
    """The outputs that Lapidary has to match: ONNX Runtime's."""

    def __init__(self, file: Path | bytes) -> None:
        self._session = onnxruntime_session(file, exact_bytes=True)

    def __call__(self, inputs: Tensors) -> Tensors:
        names = [output.name for output in self._session.get_outputs()]
        return dict(zip(names, self._session.run(names, inputs), strict=True))


class Lapidary(Session):
    def __init__(self, file: Path, inputs: Tensors, threads: int) -> None:
        super().__init__(LoadedLibrary(file), f"threads={threads}".encode())
        self.bind(inputs)

    def bind(self, inputs: Tensors) -> None:
        self.set_inputs(*inputs.values())

    def outputs(self, names: list[str]) -> Tensors:
        return {name: self.output(index) for index, name in enumerate(names)}


class OnnxRuntime:
    def __init__(self, file: Path, inputs: Tensors, threads: int) -> None:
        self._session = onnxruntime_session(file, threads)
        self.bind(inputs)

    def bind(self, inputs: Tensors) -> None:
        self._binding = self._session.io_binding()
        self._borrowed = inputs
        # Strings cannot be bound, so they are converted in each call.
        self._has_strings = any(array.dtype == object for array in inputs.values())
        for name, array in () if self._has_strings else inputs.items():
            self._binding.bind_cpu_input(name, array)
        for output in self._session.get_outputs():
            self._binding.bind_output(output.name)

    def run(self) -> None:
        if self._has_strings:
            self._session.run(None, self._borrowed)
        else:
            self._session.run_with_iobinding(self._binding)

    def outputs(self, names: list[str]) -> Tensors:
        return dict(zip(names, self._binding.copy_outputs_to_cpu(), strict=True))


class OpenVino:
    """With no `precision` it has its default, which is bf16 on a CPU that has that."""

    def __init__(
        self,
        file: Path,
        inputs: Tensors,
        threads: int,
        precision: str | None = "f32",
        only_avx2: bool = False,
    ) -> None:
        if only_avx2:
            os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
        self._openvino = import_engine("openvino")
        settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
        settings |= {"INFERENCE_PRECISION_HINT": precision} if precision else {}
        core = self._openvino.Core()
        model = core.compile_model(file, "CPU", settings)
        # The latency hint caps the threads at the physical cores, which the others do not.
        if model.get_property("INFERENCE_NUM_THREADS") < threads:
            model = core.compile_model(file, "CPU", settings | {"ENABLE_HYPER_THREADING": True})
        self._model, self._request = model, model.create_infer_request()
        self.bind(inputs)

    def bind(self, inputs: Tensors) -> None:
        for name, array in inputs.items():
            self._request.set_tensor(name, self._openvino.Tensor(array.copy()))

    def float_precision(self) -> str:
        """That of the layers which the model has in float32."""
        name: str = self._model.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        return {"f32": "float32", "f16": "float16"}.get(name, name)

    def run(self) -> None:
        self._request.infer(share_outputs=True)

    def outputs(self, names: list[str]) -> Tensors:
        return {name: self._request.get_tensor(name).data for name in names}


ENGINES: dict[str, type[Engine]] = {
    "lapidary": Lapidary,
    "onnxruntime": OnnxRuntime,
    "openvino": OpenVino,
}
