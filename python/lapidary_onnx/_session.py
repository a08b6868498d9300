"""InferenceSession."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from threading import Thread
from typing import Any

from . import _providers
from ._binding import IOBinding
from ._cache import obtain_library
from ._compiler import Model, StrPath, as_model
from ._description import ModelMetadata, NodeArg, describe
from ._library import open_library
from ._native import Library, Runner
from ._options import RunOptions, SessionOptions, choose_seed, refuse
from ._providers import CPU, CUDA, Provider, ProviderOptions, Providers
from ._values import OrtValue
from .errors import InvalidArgument

# ONNX Runtime's constructor takes these too. They steer its optimizer, and its choice of provider.
_IGNORED_KEYWORDS = ("disabled_optimizers", "enable_fallback")


class InferenceSession:
    """A model, which is compiled on first use and then comes from the cache.

    Any number of threads may run it at once.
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
            if keyword not in _IGNORED_KEYWORDS and value is not None:
                refuse(f"the argument {keyword!r}", "to ignore it could change results")
        self._model: Model | None = as_model(path_or_bytes)
        self._sess_options = sess_options or SessionOptions()
        self.set_providers(providers, provider_options)

    @property
    def _model_path(self) -> str | None:
        """ONNX Runtime's name, which Optimum and others read."""
        return str(self._model) if isinstance(self._model, Path) else None

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        """Moves to the first of `providers` that this machine has, or else to the CPU."""
        if self._model is None:
            refuse("set_providers on a library", "its target was chosen when it was compiled")
        provider = _providers.choose(_providers.list_requests(providers, provider_options))
        flags = [*provider.to_flags(), *self._sess_options._to_flags()]
        library = obtain_library(self._model, flags, self._sess_options._shows_progress())
        self._open(library, provider)

    def _open(self, library: Library, provider: Provider, weights: StrPath | None = None) -> None:
        settings: dict[str, object] = dict(provider.to_session_options())
        if self._sess_options.intra_op_num_threads > 0:
            settings["threads"] = self._sess_options.intra_op_num_threads
        if weights is not None:
            settings["weights"] = Path(weights).absolute()
            if '"' in str(settings["weights"]):
                raise InvalidArgument("the path of the weights cannot hold a double quote")
        text = ";".join(f'{key}="{value}"' for key, value in settings.items())
        # Each thread's session has a seed of its own, or all would draw the same numbers.
        template = os.fsencode(text).replace(b"%", b"%%") + b";seed=%d"
        options = map(template.__mod__, itertools.count(choose_seed()))
        runner = Runner(library, options, provider.get_stream())
        name = CPU if runner.device() < 0 else CUDA
        self._provider = provider if provider.name == name else Provider(name)
        self._library, self._runner = library, runner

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

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(**self._library.metadata())

    def get_providers(self) -> list[str]:
        return list(self.get_provider_options())

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        if self._provider.name == CPU:
            return {CPU: dict(self._provider.options)}
        return {CUDA: {"device_id": str(self._runner.device()), **self._provider.options}, CPU: {}}

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def disable_fallback(self) -> None:
        """A run never falls back to another provider."""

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
    provider = _providers.choose(_providers.list_requests(providers, provider_options))
    session = InferenceSession.__new__(InferenceSession)
    session._model, session._sess_options = None, sess_options or SessionOptions()
    session._open(open_library(Path(library)), provider, weights)
    return session
