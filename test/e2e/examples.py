"""Builds and runs the image examples, and checks what they print against a model's outputs."""

import re
import shutil

import numpy as np

from e2e.runtime.apps import CC, execute
from support.harness import ROOT, lapidary

EXAMPLES = ROOT / "examples"
# The environment's linker is for its own glibc, and not for the system's compilers.
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


def configure(source, build, prefix, *options, generator="Ninja"):
    maker = shutil.which("ninja" if generator == "Ninja" else "make")
    flags = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_MAKE_PROGRAM={maker}", *options]
    # A toolchain file's own compiler overrides it.
    flags.append(f"-DCMAKE_C_COMPILER={CC}")
    cmake("-S", source, "-B", build, "-G", generator, *flags)


def cmake(*arguments):
    return execute(shutil.which("cmake"), *arguments, PATH=SYSTEM_PATH)


def compile_csharp(program, *sources):
    execute("mcs", "-warnaserror", "-nologo", *sources, f"-out:{program}")
    return "mono", program


def compile_pascal(source, folder, *options):
    """The unit and its library are in `folder`. Warnings are errors, and ranges are checked."""
    paths = [f"-{flag}{folder}" for flag in ("Fu", "Fl", "FE")]
    execute("fpc", "-Sew", "-Cr", "-Co", *paths, *options, source, PATH=SYSTEM_PATH)
    return folder / source.stem


def save_image(path, size):
    """Writes a picture of patches, and returns it as a model's input in [0, 1]."""
    patches = np.random.default_rng(0).integers(0, 256, (size // 8, size // 8, 3), np.uint8)
    pixels = patches.repeat(8, 0).repeat(8, 1)
    path.write_bytes(f"P6\n{size} {size}\n255\n".encode() + pixels.tobytes())
    return pixels.transpose(2, 0, 1)[None] / np.float32(255)


def numbers(text):
    return np.float64([re.findall(r"-?[\d.]+", line) for line in text.splitlines()])


def check_classify(model, oracle, prefix, folder):
    configure(EXAMPLES / "classify", folder / "build", prefix, f"-DMODEL={model}")
    cmake("--build", folder / "build")
    image = save_image(folder / "image.ppm", 224)
    mean, deviation = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    odds = np.exp(oracle((image - mean) / deviation)[0].astype(np.float64))
    expected = [(i, odds[i] / odds.sum()) for i in np.argsort(-odds)[:3]]
    printed = execute(folder / "build" / "classify", folder / "image.ppm")
    np.testing.assert_allclose(numbers(printed), expected, atol=1e-4)


def suppress(output):
    """The ten best boxes that overlap no better one: class, score, centre and size."""
    boxes, scores = output[0, :4].T, output[0, 4:].max(axis=0)
    low, high = boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2
    areas, kept = boxes[:, 2] * boxes[:, 3], []
    while len(kept) < 10 and scores[best := scores.argmax()] > 0.25:
        kept.append([output[0, 4:, best].argmax(), scores[best], *boxes[best]])
        both = (np.minimum(high, high[best]) - np.maximum(low, low[best])).clip(0).prod(axis=1)
        scores[both > 0.45 * (areas + areas[best] - both)] = 0
    return np.float64(kept)


def build_detect_with_mono(folder):
    return compile_csharp(folder / "Detect.exe", EXAMPLES / "detect/Detect.cs", folder / "yolo.cs")


def check_detect(
    model, oracle, folder, target="x86", options="threads=2", build=build_detect_with_mono, **more
):
    flags = ["--name", "yolo", "--bindings", "csharp,pascal", "--target", target]
    lapidary("compile", model, "-o", folder, *flags)
    expected = suppress(oracle(save_image(folder / "image.ppm", 640)))
    assert len(expected) > 1
    pascal = compile_pascal(EXAMPLES / "detect/detect.pas", folder)
    environment = more | {"LD_LIBRARY_PATH": str(folder)}
    for command in (build(folder), [pascal]):
        found = numbers(execute(*command, folder / "image.ppm", options, **environment))
        np.testing.assert_allclose(found[:, :2], expected[:, :2], atol=1e-3)
        np.testing.assert_allclose(found[:, 2:], expected[:, 2:], atol=0.1)
