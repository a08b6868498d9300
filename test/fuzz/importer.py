"""Fuzzes the importer, from the small models of ONNX's backend suite and of the lit tests.

The arguments are the build folder, for the corpus and the findings, and libFuzzer's options.
"""

import os
import sys
from pathlib import Path

from e2e.conformance.suite import CASES
from support.harness import ROOT

MOST_BYTES = 6000
LIMITS = f"-max_len={MOST_BYTES}", "-timeout=20", "-rss_limit_mb=4096", "-max_total_time=600"
# LLVM, MLIR and protobuf are not instrumented, and would not undo the marks that headers make.
ASAN_OPTIONS = "allow_user_poisoning=0:detect_container_overflow=0:detect_leaks=0"


def main(build, *options):
    folder = Path(build) / "fuzz"
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    seeds = {case.name: case.model.SerializeToString() for case in CASES}
    seeds |= {path.name: path.read_bytes() for path in ROOT.glob("test/**/*.onnxtxt")}
    for name, seed in seeds.items():
        if len(seed) <= MOST_BYTES:
            (corpus / name).write_bytes(seed)
    program = Path(build) / "bin" / "lapidary-fuzz-importer"
    arguments = program, *LIMITS, f"-artifact_prefix={folder}/", *options, corpus
    os.execve(program, arguments, os.environ | {"ASAN_OPTIONS": ASAN_OPTIONS})


if __name__ == "__main__":
    main(*sys.argv[1:])
