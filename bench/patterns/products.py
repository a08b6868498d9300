"""Convolutions, matrix products, recurrent layers and Fourier transforms."""

from patterns.pattern import Pattern, constant, floats, normal, weight

HALF = 2e-3
WINDOWS = normal("n=64 3 49 32")


def convolution(
    shape: str,
    outputs: int,
    size: int,
    stride: int = 1,
    groups: int = 1,
    dilation: int = 1,
    dtype: str = "float32",
) -> Pattern:
    _, inputs, *sides = shape.split()
    rank, pad = len(sides), dilation * (size // 2) if stride < size else 0
    notes = {f"in {groups} groups": groups > 1, "dilated": dilation > 1, dtype: dtype != "float32"}
    name = f"Conv {'x'.join([str(size)] * rank)}/{stride}, {inputs} to {outputs}"
    return Pattern(
        ", ".join([name, *(note for note, holds in notes.items() if holds)]),
        f"""y = Conv<group={groups}, strides={[stride] * rank}, pads={[pad] * 2 * rank},
        dilations={[dilation] * rank}>(x, w, b)""",
        tolerance=HALF if dtype == "float16" else 1e-4,
        x=normal(shape, dtype),
        w=weight(f"{outputs} {int(inputs) // groups} {f'{size} ' * rank}", dtype),
        b=weight(f"{outputs}", dtype),
    )


def transposed(shape: str, outputs: int, size: int, stride: int) -> Pattern:
    _, inputs, *sides = shape.split()
    rank, pad = len(sides), (size - stride) // 2
    return Pattern(
        f"ConvTranspose {'x'.join([str(size)] * rank)}/{stride}, {inputs} to {outputs}",
        f"y = ConvTranspose<strides={[stride] * rank}, pads={[pad] * 2 * rank}>(x, w)",
        x=normal(shape),
        w=weight(f"{inputs} {outputs} {f'{size} ' * rank}"),
    )


def recurrent(op: str, batch: int, width: int, directions: int) -> Pattern:
    rows = width * {"LSTM": 4, "GRU": 3}[op]
    direction = ("forward", "bidirectional")[directions - 1]
    return Pattern(
        f"{op} of {width}, {direction}, batch {batch}",
        f'y = {op}<hidden_size={width}, direction="{direction}">(x, w, r, b)',
        x=normal(f"t=100 n={batch} {width}"),
        w=weight(f"{directions} {rows} {width}"),
        r=weight(f"{directions} {rows} {width}"),
        b=weight(f"{directions} {2 * rows}"),
    )


def matmul(name: str, left: str, right: str, dtype: str = "float32") -> Pattern:
    """The right factor is a constant, unless it has a size that may be dynamic."""
    b = normal(right, dtype) if "=" in right else weight(right, dtype)
    return Pattern(f"MatMul {name}", "y = MatMul(a, b)", a=normal(left, dtype), b=b)


PATTERNS = [
    convolution("n=1 3 h=224 w=224", 64, 7, stride=2),
    convolution("n=1 3 h=224 w=224", 768, 16, stride=16),
    convolution("n=1 64 h=56 w=56", 64, 3),
    convolution("n=1 64 h=56 w=56", 64, 3, dtype="float16"),
    convolution("n=1 128 h=56 w=56", 256, 3, stride=2),
    convolution("n=1 128 h=33 w=33", 128, 3, dilation=6),
    convolution("n=1 256 h=56 w=56", 64, 1),
    convolution("n=1 64 h=128 w=128", 3, 3),
    convolution("n=1 32 h=128 w=128", 3, 9),
    convolution("n=1 32 h=256 w=256", 1, 1),
    convolution("n=1 1 h=480 w=640", 1, 5),
    convolution("n=1 8 h=128 w=128", 8, 3),
    convolution("n=1 128 h=56 w=56", 128, 3, groups=32),
    convolution("n=1 256 h=28 w=28", 256, 3, groups=32),
    convolution("n=1 144 h=56 w=56", 144, 3, groups=144),
    convolution("n=1 96 h=56 w=56", 96, 7, groups=96),
    convolution("n=1 3 h=256 w=256", 3, 11, groups=3),
    convolution("n=1 1 t=32000", 512, 10, stride=5),
    convolution("n=1 128 t=2000", 128, 7, dilation=3),
    convolution("n=1 32 t=32000", 1, 7),
    convolution("n=1 256 t=500", 256, 31, groups=256),
    convolution("n=1 32 16 h=28 w=28", 64, 3),
    transposed("n=1 128 h=32 w=32", 64, 2, 2),
    transposed("n=1 128 h=32 w=32", 64, 4, 2),
    transposed("n=1 64 h=128 w=128", 3, 4, 2),
    transposed("n=1 256 t=200", 128, 16, 8),
    matmul("of tokens", "n=1 t=128 768", "768 3072"),
    matmul("of one row", "n=1 2048", "2048 2048"),
    matmul("to 2 columns", "n=4096 768", "768 2"),
    matmul("by a vector", "n=10000 384", "384"),
    matmul("of two inputs", "m=512 512", "512 k=512"),
    matmul("of small matrices", "n=10000 4 4", "n=10000 4 4"),
    matmul("of points", "n=100000 3", "3 3"),
    matmul("in float64", "n=256 512", "512 512", "float64"),
    Pattern(
        "Gemm of similarities",
        "y = Gemm<transB=1>(a, b)",
        a=normal("m=8 384"),
        b=normal("n=5000 384"),
    ),
    Pattern(
        "Einsum of masks",
        'y = Einsum<equation="bqc,bchw->bqhw">(a, b)',
        a=normal("n=1 100 256"),
        b=normal("n=1 256 h=64 w=64"),
    ),
    Pattern(
        "attention in windows",
        """t = Transpose<perm=[0,1,3,2]>(k) s = MatMul(q, t) m = Mul(s, scale) a = Add(m, bias)
        p = Softmax(a) y = MatMul(p, v)""",
        q=WINDOWS,
        k=WINDOWS,
        v=WINDOWS,
        scale=floats(0.177),
        bias=weight("3 49 49"),
    ),
    recurrent("LSTM", 1, 256, directions=1),
    recurrent("LSTM", 1, 256, directions=2),
    recurrent("LSTM", 16, 128, directions=2),
    recurrent("GRU", 1, 256, directions=2),
    Pattern("DFT", "y = DFT(x)", x=normal("n=64 1024 2")),
    Pattern(
        "STFT",
        "y = STFT(x, step, window)",
        x=normal("n=1 t=48000 1"),
        step=constant(160),
        window=weight("512"),
    ),
]
