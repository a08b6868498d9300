"""InferenceSession."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from threading import Thread
from typing import Any

from ._binding import IOBinding
from ._cache import obtain_library
from ._compiler import StrPath, as_model
from ._description import ModelMetadata, NodeArg, StateArg, describe, describe_state
from ._dtypes import Array
from ._library import open_library
from ._native import Library, Runner
from ._options import RunOptions, SessionOptions, check_options, refuse
from ._providers import CPU, CUDA, Provider, ProviderOptions, Providers, choose, list_requests
from ._runner import start_runner, start_unknown_runner
from ._samples import open_samples
from ._values import OrtValue

# ONNX Runtime's constructor takes these too. They steer its optimizer, and its choice of provider.
_IGNORED_KEYWORDS = ("disabled_optimizers", "enable_fallback")


class InferenceSession:
    """A model, which is compiled on first use and then comes from the cache.

    Any number of threads may run it at once, or in turn if it has state.
    """

    def __init__(
        self,
        path_or_bytes: StrPath | bytes,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        **kwargs: object,
    ) -> None:
        for keyword, value in kwargs.items():
            if keyword not in _IGNORED_KEYWORDS and value:
                refuse(f"the argument {keyword!r}")
        # These three have ONNX Runtime's names, which Optimum and others read.
        model = as_model(path_or_bytes)
        self._model_path = str(model) if isinstance(model, Path) else None
        self._model_bytes = model if isinstance(model, bytes) else None
        self._sess_options = check_options(sess_options)
        self.set_providers(providers, provider_options)

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        """Moves to the first of `providers` that this machine has, or else to the CPU.

        Any state starts anew.
        """
        model = Path(self._model_path) if self._model_path else self._model_bytes
        if model is None:
            refuse("set_providers on a library", "its target was chosen when it was compiled")
        provider, options = choose(list_requests(providers, provider_options)), self._sess_options
        flags = [*provider.to_flags(), *options._to_flags()]
        with open_samples(options._get_samples()) as samples:
            library, report = obtain_library(model, flags, samples, options._shows_progress())
        runner = start_runner(library, provider, options.intra_op_num_threads)
        self._adopt(library, runner, {provider.name: provider.options})
        self._report = report

    def _adopt(self, library: Library, runner: Runner, requests: dict[str, dict[str, str]]) -> None:
        self._library, self._runner = library, runner
        self._provider_options = {CPU: requests.get(CPU, {})}
        if runner.device() >= 0:
            options = {**requests.get(CUDA, {}), "device_id": str(runner.device())}
            self._provider_options = {CUDA: options, CPU: {}}
        self._providers = list(self._provider_options)

    def run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Returns the named outputs, or all, as values that are the caller's to keep.

        A tensor is an array, a sequence is a list, a map is a dict, and an absent value is None. An
        input may also be an OrtValue, or a tensor of any framework that speaks DLPack.
        """
        cancellation = None if run_options is None else run_options._cancellation
        return self._runner.run(output_names, input_feed, cancellation, None)

    def run_async(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: object,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on a new thread, which calls `callback(outputs, user_data, error_message)`."""
        feed = dict(input_feed)

        def work() -> None:
            try:
                outputs, message = self.run(output_names, feed, run_options), ""
            except Exception as error:
                outputs, message = [], str(error)
            callback(outputs, user_data, message)

        Thread(target=work).start()

    def run_with_ort_values(
        self,
        output_names: Iterable[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """If an input is on a GPU, the outputs stay on the session's."""
        binding, device = self.io_binding(), self._runner.device()
        for name, value in input_dict_ort_values.items():
            binding.bind_ortvalue_input(name, value)
        names = list(output_names or ()) or [port.name for port in self._library.outputs()]
        stays = device >= 0 and any(
            x.device_name() == "cuda" for x in input_dict_ort_values.values()
        )
        for name in names:
            binding.bind_output(name, "cuda" if stays else "cpu", device)
        self.run_with_iobinding(binding, run_options)
        results = dict(zip(dict.fromkeys(names), binding.get_outputs(), strict=True))
        return [results[name] for name in names]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        if iobinding._session is not self:
            raise ValueError("the IOBinding is another session's")
        iobinding._run(self._runner, None if run_options is None else run_options._cancellation)

    def get_inputs(self) -> list[NodeArg]:
        return [describe(port) for port in self._library.inputs() if not port.has_default]

    def get_overridable_initializers(self) -> list[NodeArg]:
        return [describe(port) for port in self._library.inputs() if port.has_default]

    def get_outputs(self) -> list[NodeArg]:
        return [describe(port) for port in self._library.outputs()]

    def get_states(self) -> list[StateArg]:
        """What `SessionOptions.state` has the session keep. The inputs and outputs lack these."""
        return [describe_state(port) for port in self._library.states()]

    def reset_state(self) -> None:
        """Makes every state what it is in a new session."""
        self._runner.reset_state()

    def truncate_state(self, length: int) -> None:
        """Drops what lies past `length` from each state that grows."""
        self._runner.truncate_state(length)

    def get_state_length(self) -> int:
        """That of the longest state that grows."""
        return self._runner.get_state_length()

    def get_state(self, name: str) -> Array:
        """Returns a copy, laid out as the model's input is."""
        return self._runner.get_state(name)

    def set_state(self, name: str, value: object) -> None:
        """Sets a state to a copy of `value`, which is any tensor that `run` would take."""
        self._runner.set_state(name, value)

    def get_precision_report(self) -> str:
        """What the precision "auto" chose. It is empty for any other, and after `load`."""
        return self._report

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(**self._library.metadata())

    def get_providers(self) -> list[str]:
        return self._providers

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return self._provider_options

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def disable_fallback(self) -> None:
        """A run never falls back to another provider."""

    enable_fallback = disable_fallback

    def end_profiling(self) -> str:
        if self._sess_options.enable_profiling:
            refuse("enable_profiling", "use the command `lapidary bench --profile --trace FILE`")
        return ""


def load(
    library: StrPath,
    sess_options: SessionOptions | None = None,
    providers: Providers | None = None,
    provider_options: ProviderOptions | None = None,
    *,
    weights: StrPath | None = None,
) -> InferenceSession:
    """Returns a session of a library from `compile`, or from `lapidary compile --emit shared`.

    Loading runs the library's code, so trust it as you would a program. Its target is the one that
    it was compiled for, and `providers` only gives the options for that. `weights` names the file
    of `--weights external`, if it is not beside the library.
    """
    options, requests = check_options(sess_options), list_requests(providers, provider_options)
    if options._to_flags() or options.calibrate is not None:
        refuse("in load(), an option such as compiler_flags", "give it to compile()")
    path = Path(library)
    opened = open_library(path)
    runner = start_unknown_runner(
        opened,
        Provider(CUDA, requests.get(CUDA, {})),
        options.intra_op_num_threads,
        None if weights is None else Path(weights),
        path.with_name(f"{opened.name}.weights"),
    )
    session = InferenceSession.__new__(InferenceSession)
    session._model_path, session._model_bytes, session._sess_options = None, None, options
    session._adopt(opened, runner, requests)
    session._report = ""
    return session
