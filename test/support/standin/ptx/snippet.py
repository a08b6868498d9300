"""Runs a few lines of PTX as the body of a kernel. ptxas must accept whatever is run."""

import subprocess
from string import Template

import numpy as np

from support.harness import scratch_directory
from support.standin.machine import MAX_DYNAMIC_SHARED

# %t is the thread's index. %x and %y are the input and the output, and %s is 1 KiB of shared
# memory. %xt, %yt and %st point to the thread's own item in each.
KERNEL = Template("""
.version 8.0
.target sm_$sm
.address_size 64
$declarations
.visible .entry snippet(.param .u64 x, .param .u64 y) $directives {
  .reg .pred %p<4>;
  .reg .b16 %h<8>;
  .reg .b32 %r<16>, %t, %s, %st;
  .reg .b64 %d<8>, %x, %y, %xt, %yt;
  .shared .align 16 .b8 tile[1024];
  ld.param.u64 %x, [x];
  ld.param.u64 %y, [y];
  mov.u32 %t, %tid.x;
  mov.u32 %s, tile;
  mad.wide.u32 %xt, %t, $x_item, %x;
  mad.wide.u32 %yt, %t, $y_item, %y;
  mad.lo.u32 %st, %t, $x_item, %s;
  $body
  ret;
}
""")
REGISTERS = {2: "%h", 4: "%r", 8: "%d"}


def make_module(body, sm=80, declarations="", directives="", x_item=4, y_item=4):
    return KERNEL.substitute(locals())


def assemble(text, sm=80):
    with scratch_directory() as directory:
        (directory / "in.ptx").write_text(text)
        command = ["ptxas", "-O0", f"-arch=sm_{sm}", "in.ptx"]
        return subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)


def run(cuda, body, x=None, *, threads=32, blocks=1, dtype=np.int32, width=None, **module):
    """Returns the output: an element for each thread, or a row of `width`.

    The input has an element or a row for each thread too, by default the thread's index.
    """
    x = np.arange(threads, dtype=np.int32) if x is None else x
    y = np.zeros((len(x), width) if width else len(x), dtype)
    shared = module.pop("shared", 0)
    text = make_module(body, x_item=x[0].nbytes, y_item=y[0].nbytes, **module)
    assembly = assemble(text, "90a" if module.get("sm") in (90, "90a") else 80)
    assert assembly.returncode == 0, assembly.stderr
    output = cuda.upload(y)
    kernel = cuda.load(text, "snippet")
    cuda.cuFuncSetAttribute(kernel, MAX_DYNAMIC_SHARED, shared)
    cuda.launch(kernel, blocks, len(x), cuda.upload(x), output, shared=shared)
    return cuda.download(output, dtype, y.shape)


def evaluate(cuda, instruction, dtype, *operands):
    """Applies one instruction to arrays, an element a thread. A `bool` is a predicate."""
    x = np.zeros((len(operands[0]), len(operands)), np.uint64)
    lines, names = [], []
    for index, operand in enumerate(operands):
        size = operand.itemsize
        x[:, index] = operand.view(f"u{size}")
        names.append(f"{REGISTERS[size]}{index + 1}")
        lines.append(f"ld.global.b{8 * size} {names[-1]}, [%xt+{8 * index}];")
    size = np.dtype(dtype).itemsize
    result = REGISTERS.get(size, "%h") + "0"
    if dtype is bool:
        lines.append(f"{instruction} %p0, {', '.join(names)}; selp.b16 {result}, 1, 0, %p0;")
    else:
        lines.append(f"{instruction} {result}, {', '.join(names)};")
    lines.append(f"st.global.b{8 * size} [%yt], {result};")
    return run(cuda, "\n".join(lines), x, dtype=dtype)
