"""Links a program with a runtime that is compiled from its sources, under sanitizers."""

import re
import subprocess

from e2e.runtime.apps import LIBRARIES, execute
from support.harness import ROOT

SANITIZERS = ["address,undefined", "thread"]
PARTS = ["", "api", "arch/x86", "core", "cpu", "cuda", "ops", "os", "os/linux"]


class SanitizedRuntime:
    def __init__(self, sanitizer, folder):
        self.flags = [f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all", "-O1", "-g"]
        self.flags += [f"-I{ROOT}", f"-I{ROOT}/runtime/include"]
        self.objects = []
        for part in PARTS:
            objects = folder / f"objects-{part.replace('/', '-')}"
            objects.mkdir()
            sources = sorted((ROOT / "runtime" / part).glob("*.c"))
            subprocess.run(["clang", *self.flags, "-c", *sources], cwd=objects, check=True)
            self.objects += sorted(objects.iterdir())

    def link(self, folder, *inputs):
        """The libraries among `inputs` give their models, and none of their own runtime."""
        archives = [path for path in inputs if str(path).endswith(".a")]
        for archive in archives:
            members = execute("llvm-ar", "t", archive).split()
            execute("llvm-ar", "d", archive, *(m for m in members if m.startswith("lapidary-")))
        wanted = execute("llvm-nm", "--undefined-only", *archives)
        names = set(re.findall(r"(lapidary_runtime_[\d_]+_[\da-f]{8}_(\w+))", wanted))
        aliases = [f"-Wl,--defsym={prefixed}={name}" for prefixed, name in sorted(names)]
        libraries = "-fuse-ld=lld", *LIBRARIES
        program = folder / "app"
        execute("clang", *self.flags, *inputs, *self.objects, *aliases, *libraries, "-o", program)
        return program
