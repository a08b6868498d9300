"""Runs clang-tidy on the given files, on all cores.

Most of the time of a C++ file goes into MLIR's headers. The build's precompiled headers are of no
use to a clang-tidy of another version, so each is made again here with that version's clang. Even
then clang-tidy walks all of it, so files are first checked several at a time, as one. Only if that
finds something, which may be a clash of their private names, are they checked apart.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

OS = ROOT / "runtime" / "os"
# The folders of the runtime that are not for this machine.
CROSS_FLAGS = {
    OS / "windows": ["--target=x86_64-windows-gnu", "-fdeclspec", f"-isystem{OS}/windows/include"],
    OS.parent / "arch" / "arm": ["--target=aarch64-linux-gnu", f"-isystem{OS}/linux/include"],
}
BATCH_SIZE = 8

# The flags that decide how a file is parsed, and those of them whose value is the next word.
KEPT_FLAGS = ("-D", "-I", "-std=", "-pthread", "--embed-dir=", "-Wno-")
KEPT_PAIRS = ("-isystem",)

# The static analyzer is affordable only where there are no templates. The two checks left out ask
# for Annex K, which glibc lacks, and for casts from void *, which C has no need of.
C_CHECKS = (
    "clang-analyzer-*,"
    "-clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling,"
    "-bugprone-multi-level-implicit-pointer-conversion"
)


@dataclass(frozen=True)
class Unit:
    """How the build compiles a file."""

    flags: tuple[str, ...]
    precompiled: Path | None


def read_unit(command: str) -> Unit:
    words = shlex.split(command)
    flags = []
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word in KEPT_PAIRS:
            flags += [word, following]
        elif word.startswith(KEPT_FLAGS):
            flags.append(word)
    header = next((Path(word) for word in words if word.endswith("cmake_pch.hxx")), None)
    return Unit(tuple(flags), header)


def is_application(file: Path) -> bool:
    """Whether it is built for users' machines, and so not as the compiler is."""
    return file.suffix == ".c" or file.parent.name == "programs"


class Tidy:
    def __init__(self, build: Path, tools: Path, libraries: Path) -> None:
        self.tools = tools / "bin"
        self.build = build
        # The build's own clang finds these headers without being told.
        self.system_flags = ["-isystem", str(libraries / "include")]
        self.cuda_headers = libraries / "targets" / "x86_64-linux" / "include"
        entries = json.loads((build / "compile_commands.json").read_text())
        self.units = {Path(entry["file"]): read_unit(entry["command"]) for entry in entries}

    def precompile(self, header: Path) -> None:
        flags = [*self.units[header.with_suffix(".hxx.cxx")].flags, *self.system_flags]
        output = header.with_suffix(".tidy.pch")
        if self.is_current(output, header):
            return
        flags += ["-xc++-header", "-fpch-instantiate-templates", "-w"]
        subprocess.run([self.tools / "clang++", *flags, "-c", header, "-o", output], check=True)

    def is_current(self, output: Path, header: Path) -> bool:
        """Whether `output` is newer than the tools, and than the build's own form of `header`.

        A target that is built only on request, such as the fuzzer, may have none.
        """
        built = header.with_suffix(".hxx.pch")
        if not (output.exists() and built.exists()):
            return False
        return output.stat().st_mtime > max(built.stat().st_mtime, self.tools.stat().st_mtime)

    def arguments(self, file: Path) -> list[str]:
        if is_application(file):
            folders = [f"-I{ROOT}", f"-I{ROOT}/runtime/include", f"-isystem{self.build}/demo"]
            folders.append(f"-isystem{self.cuda_headers}")
            if file.suffix == ".cpp":
                return ["--", "-std=c++17", f"-I{ROOT}/compiler/package/bindings", *folders]
            for folder, flags in CROSS_FLAGS.items():
                if folder in file.parents:
                    folders += [*flags, "-nostdlibinc", f"-isystem{OS}/include"]
            return [f"--checks={C_CHECKS}", "--", "-std=c11", *folders]
        unit = self.units[file]
        arguments = ["--", *unit.flags, *self.system_flags]
        if unit.precompiled:
            arguments += ["-include-pch", str(unit.precompiled.with_suffix(".tidy.pch"))]
        return arguments

    def run(self, file: Path, like: Path) -> subprocess.CompletedProcess[str]:
        # A joined file lies outside the tree, where clang-tidy would find no configuration.
        config = [f"--config-file={ROOT}/.clang-tidy"] * (file != like)
        command = [f"{self.tools}/clang-tidy", "--quiet", *config, str(file), *self.arguments(like)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def check(self, file: Path) -> bool:
        if not is_application(file) and file not in self.units:
            print(f"{file}: error: not part of the build")
            return False
        result = self.run(file, like=file)
        if result.returncode != 0:
            print(result.stdout or result.stderr, end="", flush=True)
        return result.returncode == 0

    def count_clean(self, batch: list[Path]) -> int:
        if len(batch) == 1:
            return self.check(batch[0])
        with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
            joined.writelines(file.read_text() for file in batch)
            joined.flush()
            if self.run(Path(joined.name), like=batch[0]).returncode == 0:
                return len(batch)
        half = len(batch) // 2
        return self.count_clean(batch[:half]) + self.count_clean(batch[half:])

    def make_batches(self, files: list[Path]) -> Iterator[list[Path]]:
        alike: dict[Unit, list[Path]] = defaultdict(list)
        for file in files:
            # The tests have a configuration of their own.
            if file in self.units and file.suffix == ".cpp" and ROOT / "test" not in file.parents:
                alike[self.units[file]].append(file)
            else:
                yield [file]
        for group in alike.values():
            yield from (group[i : i + BATCH_SIZE] for i in range(0, len(group), BATCH_SIZE))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="a finished build")
    parser.add_argument("--tools", type=Path, required=True, help="the prefix of clang-tidy")
    parser.add_argument("--libraries", type=Path, required=True, help="the prefix of MLIR")
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()

    tidy = Tidy(args.build, args.tools, args.libraries)
    # A header is checked with the files that include it.
    files = [file.resolve() for file in args.files if file.suffix not in (".h", ".hpp")]
    # llama.cpp's headers are there only once a benchmark has fetched them.
    files = [file for file in files if file.parent != ROOT / "bench" / "llama_cpp"]
    headers = {tidy.units[file].precompiled for file in files if file in tidy.units}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(tidy.precompile, filter(None, headers)))
        clean = sum(pool.map(tidy.count_clean, tidy.make_batches(files)))
    print(f"clang-tidy: {clean} of {len(files)} files are clean")
    return int(clean != len(files))


if __name__ == "__main__":
    sys.exit(main())
