"""Options and providers, and compiling and loading in two steps."""

import shutil
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import onnxruntime
import pytest

import lapidary_onnx as ort
from e2e.python.samples import AFFINE, COUNT, X, Y, open_session, serialize
from lapidary_onnx import errors
from support import harness

CPU = "CPUExecutionProvider"


@pytest.mark.parametrize("kind", ["SessionOptions", "RunOptions"])
def test_has_each_of_the_peers_fields_with_its_default(kind):
    ours, theirs = getattr(ort, kind)(), getattr(onnxruntime, kind)()
    fields = [x for x in dir(theirs) if not x.startswith("_") and not callable(getattr(theirs, x))]
    assert "logid" in fields
    for name in fields:
        default = getattr(theirs, name)
        assert getattr(ours, name) == getattr(default, "value", default), name
        setattr(ours, name, getattr(ours, name))
    with pytest.raises(AttributeError, match="threads"):
        ours.threads = 1


def test_ranges_and_typical_sizes():
    options = ort.SessionOptions(dimension_ranges={"n": (2, 4)}, typical_sizes={"n": 3})
    session = open_session(AFFINE, options)
    assert (session.run(None, {"x": X})[0] == Y).all()
    with pytest.raises(errors.InvalidArgument, match=r"'n' is below the range 2\.\.4"):
        session.run(None, {"x": X[:1]})
    assert len(open_session(AFFINE).run(None, {"x": X[:1]})[0]) == 1

    options.typical_sizes["n"] = 5
    with pytest.raises(errors.InvalidArgument, match="outside the range"):
        open_session(AFFINE, options)
    with pytest.raises(TypeError, match="a pair"):
        open_session(AFFINE, ort.SessionOptions(dimension_ranges={"n": range(2)}))
    # Only an override may have a name that the model lacks.
    options = ort.SessionOptions(dimension_ranges={"m": (1, 2)})
    options.add_free_dimension_override_by_name("k", 1)
    with pytest.raises(errors.InvalidArgument, match="no symbolic dimension 'm'"):
        open_session(AFFINE, options)


def test_options_that_change_no_result_are_accepted():
    options, run_options = ort.SessionOptions(), ort.RunOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.execution_mode = ort.ExecutionMode.ORT_PARALLEL
    options.intra_op_num_threads = options.inter_op_num_threads = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    run_options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    providers = [(CPU, {"arena_extend_strategy": "kSameAsRequested"})]
    session = open_session(AFFINE, options, providers, disabled_optimizers=["ConstantFolding"])
    assert (session.run(None, {"x": X}, run_options)[0] == Y).all()
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("add_initializer", lambda o: o.add_initializer("bias", None)),
        ("register_custom_ops_library", lambda o: o.register_custom_ops_library("ops.so")),
        ("denormal", lambda o: o.add_session_config_entry("session.set_denormal_as_zero", "1")),
        ("acme.key", lambda o: o.add_session_config_entry("acme.key", "1")),
        ("acme.key", lambda o: ort.RunOptions().add_run_config_entry("acme.key", "1")),
        ("optimized_model_filepath", lambda o: setattr(o, "optimized_model_filepath", "m.onnx")),
        ("--emit", lambda o: o.compiler_flags.append("--emit=static")),
        ("speed", lambda o: open_session(AFFINE, o, [CPU], [{"speed": 11}])),
        ("colour", lambda o: open_session(AFFINE, colour="red")),
    ],
)
def test_other_options_are_refused_by_name(name, use):
    options = ort.SessionOptions()
    with pytest.raises(errors.NotImplemented, match=name):
        use(options)
        open_session(AFFINE, options)


def test_an_override_fixes_a_dimension_if_the_model_has_it():
    options = ort.SessionOptions()
    options.add_free_dimension_override_by_name("n", 2)
    options.add_free_dimension_override_by_name("of another model", 5)
    assert open_session(AFFINE, options).get_inputs()[0].shape == [2, 3]


def test_flags_reach_the_compiler():
    options = ort.SessionOptions()
    options.compiler_flags = ["--freeze-initializers"]
    assert open_session(AFFINE, options).get_overridable_initializers() == []
    options.compiler_flags = ["--frobnicate"]
    with pytest.raises(errors.InvalidArgument, match="--frobnicate"):
        open_session(AFFINE, options)
    with pytest.raises(ort.CompileError, match=r"(?s)--allow-newer-opset.*compiler_flags"):
        open_session(AFFINE, opset=999)


def test_a_provider_that_is_not_there_is_passed_over():
    with pytest.warns(UserWarning, match="CoreMLExecutionProvider") as warned:
        session = open_session(AFFINE, providers=["CoreMLExecutionProvider", CPU])
    assert session.get_providers() == [CPU] == ort.get_available_providers()[-1:]
    assert warned[0].filename.endswith("samples.py")
    with pytest.raises(ValueError, match="must be a list"):
        open_session(AFFINE, providers=CPU)


def test_compile_and_load_give_the_same_session(tmp_path):
    library = ort.compile(harness.save(AFFINE, tmp_path, "my net"), tmp_path / "new" / "out")
    assert sorted(file.name for file in library.parent.iterdir()) == [
        "lapidary.h",
        "libmy_net.so",
        "my_net.h",
    ]
    session = ort.load(shutil.move(library, tmp_path / "renamed"))
    assert session.get_inputs() == open_session(AFFINE).get_inputs()
    assert (session.run(None, {"x": X})[0] == Y).all()


def test_load_sees_a_library_that_was_compiled_anew(tmp_path):
    sessions = [
        ort.load(ort.compile(serialize(AFFINE.replace("y = Add", f"y = {op}")), tmp_path, name="m"))
        for op in ("Add", "Sub")
    ]
    assert [session.run(None, {"x": X})[0][0, 0] for session in sessions] == [1, -1]


def test_load_finds_external_weights(tmp_path):
    options = ort.SessionOptions()
    options.compiler_flags = ["--weights", "external"]
    library = ort.compile(serialize(AFFINE), tmp_path, options, name="m")
    assert (ort.load(library).run(None, {"x": X})[0] == Y).all()
    moved = shutil.move(tmp_path / "m.weights", tmp_path / "else;where")
    with pytest.raises(errors.Fail, match=r"load\(weights="):
        ort.load(library)
    assert (ort.load(library, weights=moved).run(None, {"x": X})[0] == Y).all()


def test_threads_find_the_weights_that_were_loaded(tmp_path):
    options, stop = ort.SessionOptions(compiler_flags=["--weights=external"]), ort.RunOptions()
    session = ort.load(ort.compile(serialize(COUNT), tmp_path, options, name="m"))
    ort.compile(serialize(AFFINE), tmp_path, options, name="m")
    with ThreadPoolExecutor(2) as pool:
        endless = [pool.submit(session.run, None, {"n": 1 << 62}, stop) for _ in range(2)]
        assert not wait(endless, timeout=0.3).done
        stop.terminate = True
    # The file is not that of a library that has its weights inside.
    ort.load(
        shutil.copy(ort.compile(serialize(AFFINE), tmp_path / "in", name="m"), tmp_path / "in.so")
    )


def test_load_takes_only_the_options_of_the_librarys_target(tmp_path):
    library = ort.compile(serialize(AFFINE), tmp_path)
    session = ort.load(library, providers=[("CUDAExecutionProvider", {"device_id": 1}), CPU])
    assert session.get_providers() == [CPU]
    with pytest.raises(errors.NotImplemented, match="compiler_flags"):
        ort.load(library, ort.SessionOptions(compiler_flags=["--tf32"]))


def test_load_refuses_what_is_no_whole_library(tmp_path):
    whole = ort.compile(serialize(AFFINE), tmp_path).read_bytes()
    for content, reason in [(b"", "no shared library"), (whole[:5000], "cut short")]:
        (tmp_path / "bad.so").write_bytes(content)
        with pytest.raises(errors.Fail, match=rf"bad\.so.*{reason}"):
            ort.load(tmp_path / "bad.so")
    with pytest.raises(errors.Fail, match="no library that Lapidary has compiled"):
        ort.load(np.random.mtrand.__file__)
    with pytest.raises(errors.NoSuchFile):
        ort.load(tmp_path / "missing.so")
