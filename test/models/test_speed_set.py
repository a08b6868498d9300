"""Each model, from each exporter, matches ONNX Runtime at each CPU level."""

import functools

import pytest

import models
import tensors
import toolchain
from engines import Reference
from roofline import cpu_info

V2 = {"cx16", "lahf_lm", "popcnt", "pni", "sse4_1", "sse4_2", "ssse3"}
V3 = V2 | {"abm", "avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "movbe", "xsave"}
V4 = V3 | {"avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"}
LEVELS = {"x86-64-v2": V2, "x86-64-v3": V3, "x86-64-v4": V4}


@functools.cache
def expected_outputs(model):
    return Reference(model.path)(model.inputs())


def class_scores(outputs):
    """YOLO's scores share a tensor with boxes some 700 times larger, which would hide errors."""
    [detections] = outputs.values()
    return {"scores": detections[:, 4:]}


def is_emulated(cpu):
    return not LEVELS[cpu] <= set(cpu_info("flags").split())


@pytest.mark.parametrize("cpu", LEVELS, ids=lambda cpu: cpu + "-emulated" * is_emulated(cpu))
@pytest.mark.parametrize("model", models.select(models.NAMES), ids=str)
def test_matches_onnxruntime(model, cpu, scratch):
    compiler = toolchain.lapidary()
    model.fetch()
    directories = "--inputs", model.data_set, "--outputs", scratch
    emulation = ["--emulate-cpu"] if is_emulated(cpu) else []
    toolchain.run(compiler, "run", model.path, *directories, "--cpu", cpu, *emulation)

    actual, expected = tensors.load(scratch, "output"), expected_outputs(model)
    assert tensors.mismatches(actual, expected) == []
    if model.name == "yolov8n":
        assert tensors.mismatches(class_scores(actual), class_scores(expected)) == []
