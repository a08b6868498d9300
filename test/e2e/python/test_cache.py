"""The cache of compiled models, and the report of a compile's progress."""

import os
import shutil
import signal
import time

import numpy as np
import onnx
import pytest

import lapidary_onnx as ort
from e2e.python.samples import AFFINE, X, Y, finish, open_session, serialize, start_program
from lapidary_onnx import _cache, _digests, _progress, errors
from support import harness


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """The user's folder in an empty cache."""
    monkeypatch.setenv("LAPIDARY_ONNX_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / f"user-{os.geteuid()}"


def adding(constant):
    return f"g (float[2, 3] x) => (float[2, 3] y) <float c = {{{constant}}}> {{ y = Add (x, c) }}"


def evaluate(model, options=None):
    return ort.InferenceSession(model, options).run(None, {"x": X})[0][0, 0]


def save_with_data(folder, constant, location="weights; v1.bin"):
    model = harness.parse(adding(0))
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(np.float32(constant), "c"))
    folder.mkdir()
    onnx.save(
        model, folder / "m.onnx", save_as_external_data=True, location=location, size_threshold=0
    )
    return folder / "m.onnx"


def test_the_content_is_the_key(tmp_path, compiles):
    path = harness.save(adding(1), tmp_path)
    assert evaluate(path) == evaluate(shutil.copy(path, tmp_path / "copy")) == 1
    assert evaluate(path.read_bytes()) == 1
    assert len(compiles) == 1
    before = path.stat()
    harness.save(adding(2), tmp_path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert evaluate(path) == 2


def test_external_data_is_part_of_the_key(tmp_path, compiles):
    first, second = (save_with_data(tmp_path / str(value), value) for value in (1, 2))
    assert first.read_bytes() == second.read_bytes()
    assert [evaluate(model) for model in (first, second, first, second)] == [1, 2, 1, 2]
    assert len(compiles) == 2
    data = first.with_name("weights; v1.bin")
    data.write_bytes(np.float32(3).tobytes())
    assert evaluate(first) == 3
    data.unlink()
    for model in (first, first.read_bytes()):
        with pytest.raises(ort.CompileError, match="data file"):
            evaluate(model)


def test_flags_and_the_release_are_part_of_the_key(compiles, monkeypatch):
    options, model = ort.SessionOptions(), serialize(adding(1))
    evaluate(model)
    options.intra_op_num_threads = 1
    evaluate(model, options)
    assert len(compiles) == 1
    options.compiler_flags = ["--rounding=wide"]
    evaluate(model, options)
    for part in ("_describe_compiler", "_describe_cpu"):
        monkeypatch.setattr(_cache, part, lambda: "another")
        evaluate(model)
    assert len(compiles) == 4


def test_the_compilers_first_page_has_a_digest_of_it():
    with ort._compiler.find_compiler().open("rb") as file:
        # The type of the note, NT_GNU_BUILD_ID, and its owner.
        assert b"\3\0\0\0GNU\0" in file.read(4096 - 32)


def test_each_byte_of_a_large_file_counts(tmp_path):
    content, path = bytearray(2 * _digests._CHUNK_BYTES + 5), tmp_path / "large"
    seen = set()
    for position in (0, _digests._CHUNK_BYTES - 1, _digests._CHUNK_BYTES, -1):
        content[position] = 1
        path.write_bytes(content)
        assert _digests.digest(path) == _digests.digest(bytes(content))
        seen.add(_digests.digest(path))
    assert len(seen) == 4


@pytest.mark.parametrize("edited", ["m.onnx", "data"])
def test_a_file_that_changes_during_a_compile_leaves_no_entry(edited, tmp_path, cache, monkeypatch):
    path, original = save_with_data(tmp_path / "model", 1, "data"), _cache.run_compiler

    def compile_and_edit(*arguments):
        library = original(*arguments)
        with path.with_name(edited).open("ab") as file:
            file.write(b"\x28\x01")
        return library

    monkeypatch.setattr(_cache, "run_compiler", compile_and_edit)
    assert evaluate(path) == 1
    assert list(cache.glob("*.entry")) == []


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("library.so", flip_a_bit),
        ("library.so", lambda path: os.truncate(path, 3000)),
        ("library.so", os.unlink),
        ("record.json", lambda path: path.write_bytes(b"\xff")),
        ("record.json", lambda path: path.write_text("[]")),
        ("record.json", os.unlink),
    ],
)
def test_a_damaged_entry_is_rebuilt(name, damage, cache, compiles):
    model = serialize(adding(1))
    evaluate(model)
    damage(*cache.glob(f"*.entry/{name}"))
    assert evaluate(model) == evaluate(model) == 1
    assert len(compiles) == 2


def test_a_copy_of_the_cache_serves(cache, tmp_path, compiles, monkeypatch):
    evaluate(serialize(adding(1)))
    monkeypatch.setenv("LAPIDARY_ONNX_CACHE", str(shutil.copytree(cache.parent, tmp_path / "copy")))
    assert (evaluate(serialize(adding(1))), len(compiles)) == (1, 1)


def test_the_entries_that_were_used_last_are_kept(cache, compiles, monkeypatch):
    models = [serialize(adding(value)) for value in range(3)]
    evaluate(models[0])
    size = sum(file.stat().st_size for file in cache.glob("*.entry/*"))
    monkeypatch.setenv("LAPIDARY_ONNX_CACHE_SIZE", f"{5 * size // 2048}K")
    for value in (1, 0, 2, 0):
        # Longer than a tick of the clock that stamps files.
        time.sleep(0.02)
        assert evaluate(models[value]) == value
    assert (len(compiles), len(list(cache.glob("*.entry")))) == (3, 2)


def test_a_model_larger_than_the_cache_still_runs(cache, monkeypatch):
    monkeypatch.setenv("LAPIDARY_ONNX_CACHE_SIZE", "0")
    assert (open_session(AFFINE).run(None, {"x": X})[0] == Y).all()
    assert {path.suffix for path in cache.iterdir()} == {".lock"}
    monkeypatch.setenv("LAPIDARY_ONNX_CACHE_SIZE", "plenty")
    with pytest.raises(errors.InvalidArgument, match="LAPIDARY_ONNX_CACHE_SIZE"):
        open_session(AFFINE)


@pytest.mark.parametrize("opened", [".", ".."])
def test_a_cache_that_others_can_write_to_is_not_used(opened, cache, compiles):
    model = serialize(adding(1))
    evaluate(model)
    assert cache.stat().st_mode & 0o777 == 0o700
    (cache / opened).chmod(0o777)
    with pytest.warns(UserWarning, match="not cached.*LAPIDARY_ONNX_CACHE"):
        assert evaluate(model) == 1
    assert len(compiles) == 2


def test_the_cache_may_be_deleted_during_a_compile(cache, monkeypatch):
    original = _cache.run_compiler
    with monkeypatch.context() as patch:
        patch.setattr(
            _cache, "run_compiler", lambda *x: shutil.rmtree(cache.parent) or original(*x)
        )
        assert evaluate(serialize(adding(1))) == 1
    assert cache.stat().st_mode & 0o777 == 0o700
    assert len(list(cache.glob("*.entry"))) == 1


def test_a_cache_that_cannot_be_made_is_done_without(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.warns(UserWarning, match="not cached"):
        assert evaluate(serialize(adding(1))) == 1


COUNTING_COMPILES = """
    original = ort._cache.run_compiler
    ort._cache.run_compiler = lambda *x: print("compiling", flush=True) or original(*x)
    options = ort.SessionOptions(log_severity_level=3)
    session = ort.InferenceSession(sys.argv[1], options)
    assert session.run(None, {"x": np.zeros((2, 3), np.float32)})[0][0, 0] == 1
"""


def test_processes_that_start_together_compile_once(tmp_path):
    path = harness.save(adding(1), tmp_path)
    programs = [start_program(COUNTING_COMPILES, path) for _ in range(4)]
    assert "".join(map(finish, programs)) == "compiling\n"


def test_a_killed_process_leaves_no_lock_and_no_litter(tmp_path, cache):
    source = """
        import os
        ort._cache._Job.publish = lambda *_: os.kill(os.getpid(), 9)
        ort.InferenceSession(sys.argv[1], ort.SessionOptions(log_severity_level=3))
    """
    program = start_program(source, harness.save(adding(1), tmp_path))
    program.communicate()
    assert program.returncode == -signal.SIGKILL
    assert list(cache.glob("*.tmp/*.so"))
    assert evaluate(serialize(adding(2))) == 2
    assert list(cache.glob("*.tmp")) == []
    assert evaluate(serialize(adding(1))) == 1


def test_only_a_long_compile_shows_progress(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 1e6)
    evaluate(serialize(adding(1)))
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(_progress, "_SECONDS_BETWEEN_LINES", 0)
    evaluate(serialize(adding(2)), ort.SessionOptions(log_severity_level=3))
    assert capsys.readouterr().err == ""
    evaluate(harness.save(adding(3), tmp_path, "net"))
    lines = capsys.readouterr().err.splitlines()
    assert all(line.startswith("Compiling net.onnx [") for line in lines)
    assert any("generate code" in line for line in lines)
