"""The exceptions. But for the first and the last, they have ONNX Runtime's names and uses."""


class LapidaryError(RuntimeError):
    """The base of all that follow."""


class Fail(LapidaryError):
    """A run was terminated or lacks memory, or the machine cannot run the model."""


class EPFail(Fail):
    """The CUDA driver has reported a failure."""


class RuntimeException(LapidaryError):
    """A function of the application's, which the model calls, has failed."""


class InvalidArgument(LapidaryError):
    """A name, a value or an option that does not suit the model."""


class NoSuchFile(LapidaryError, FileNotFoundError):
    """A model, a library or a weights file is missing."""


class InvalidProtobuf(LapidaryError):
    """A file is no model."""


class InvalidGraph(LapidaryError):
    """A model breaks the rules of ONNX."""


class NotImplemented(LapidaryError, NotImplementedError):
    """A feature of ONNX Runtime's that has no counterpart here."""


class CompileError(Fail, InvalidProtobuf, InvalidGraph, NotImplemented):
    """The compiler has rejected a model. A handler for any of ONNX Runtime's reasons catches it."""
