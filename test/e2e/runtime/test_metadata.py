"""What a model says of itself, through the C API and `check`."""

import json
from ctypes import byref, c_int32, c_int64, c_void_p, string_at
from itertools import permutations, product

import onnxruntime
import pytest

from e2e.runtime.apps import PROGRAMS, compile_library, execute, link, make_older
from e2e.runtime.samples import CACHE, DIVIDE, METADATA_FIELDS, with_metadata
from e2e.runtime.sessions import assert_fails
from support.binding import ARGUMENT
from support.harness import Library, lapidary, parse, save


def read(library):
    """Returns the six texts, the version, and the pairs of a key and a value."""

    def texts(function, number, count):
        places = [(c_void_p(), c_int64()) for _ in range(count)]
        library.call(function, library.model, number, *(byref(x) for p in places for x in p))
        return tuple(string_at(text, length.value) for text, length in places)

    version, count = c_int64(), library.api.lapidary_metadata_count(library.model)
    library.call("get_model_version", library.model, byref(version))
    fields = [texts("get_model_text", field, 1)[0] for field in range(1, 7)]
    return fields, version.value, [texts("get_metadata", i, 2) for i in range(count)]


@pytest.mark.parametrize("kind", ["x86", "cuda"])
def test_every_field_keeps_its_bytes(kind):
    fields, version, pairs = read(Library(with_metadata(DIVIDE), "--target", kind))
    assert fields == [
        b"maker",
        b"1.2",
        b"main",
        b"org.example",
        b"h\xc3\xa9llo\0!",
        b"of the graph",
    ]
    assert version == -(2**40)
    assert pairs == [(b"labels", b"cat\ndog"), (b"raw\0key", b"a\0\xffz"), (b"", b"")]


@pytest.mark.parametrize("version", [None, 0])
def test_it_is_what_onnxruntime_reads(version):
    model = parse(DIVIDE)
    if version is not None:
        model.model_version = version
        model.metadata_props.add(key="table", value="\N{SNOWMAN}\n" * 2**20)
        for i in range(3000):
            model.metadata_props.add(key=str(i % 1000), value=str(i))
    theirs = onnxruntime.InferenceSession(model.SerializeToString()).get_modelmeta()
    fields, ours, pairs = read(Library(model))
    assert fields == [b"", b"", theirs.graph_name.encode(), b"", b"", b""]
    assert ours == theirs.version
    assert len(pairs) == len(theirs.custom_metadata_map)
    assert {key.decode(): value.decode() for key, value in pairs} == theirs.custom_metadata_map


def test_mistakes_are_named():
    library, index = Library(with_metadata(DIVIDE)), byref(c_int32())
    for text, function, *arguments in [
        ("no field 0", "get_model_text", 0, None, None),
        ("no field 7", "get_model_text", 7, None, None),
        ("is NULL", "get_model_version", None),
        ("no entry -1", "get_metadata", -1, None, None, None, None),
        ("no entry 3", "get_metadata", 3, None, None, None, None),
        ("no key 'label'", "find_metadata", b"label", index),
        ("is NULL", "find_metadata", None, index),
        ("is NULL", "find_metadata", b"labels", None),
    ]:
        assert_fails(ARGUMENT, text, library.call, function, library.model, *arguments)
        assert_fails(ARGUMENT, "the model or", library.call, function, None, *arguments)
    assert library.api.lapidary_metadata_count(None) == -1


def test_beside_a_release_that_had_none(tmp_path):
    model = with_metadata(DIVIDE)
    newer = [compile_library(model, tmp_path, "divide", emit) for emit in ("static", "shared")]
    older = [compile_library(CACHE, tmp_path, "cache"), tmp_path / "libcache.so"]
    make_older(older[0])
    link(tmp_path, "-shared", "-Wl,-u,cache_model,-u,lapidary_run", older[0]).rename(older[1])
    header, guard, _ = (tmp_path / "lapidary.h").read_text().partition("#endif // LAPIDARY_H")
    (tmp_path / "older.h").write_text(header + guard)
    flags = "-DWITH_OLDER", f"-include{tmp_path}/older.h", f"-Wl,-rpath,{tmp_path}"
    for pair in product(older, newer):
        for files in permutations(pair):
            execute(link(tmp_path, PROGRAMS / "metadata.c", *files, *flags))


def test_check_shows_it(tmp_path):
    model = with_metadata(DIVIDE)
    model.metadata_props.add(key="table", value="x" * 2500)
    path = save(model, tmp_path)
    assert lapidary("check", path).stdout.splitlines()[4:10] == [
        "  producer: maker 1.2",
        "  version: -1099511627776",
        r"  metadata 'labels': 'cat\x0adog'",
        r"  metadata 'raw\x00key': 'a\x00\xffz'",
        "  metadata '': ''",
        "  metadata 'table': 2.5 kB",
    ]
    pairs = {"labels": "cat\ndog", "raw\0key": "a\0\ufffdz", "": "", "table": "x" * 2500}
    assert json.loads(lapidary("check", path, "--json").stdout)["metadata"] == {
        **METADATA_FIELDS,
        "properties": [{"key": key, "value": value} for key, value in pairs.items()],
    }
    path = save(DIVIDE, tmp_path)
    assert json.loads(lapidary("check", path, "--json").stdout)["metadata"]["version"] is None
