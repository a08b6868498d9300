"""Transposes, slices, gathers and scatters."""

from patterns.pattern import Pattern, constant, distinct, floats, integers, normal

FEATURES = "n=1 64 h=112 w=112"


def transpose(name: str, shape: str, order: str, dtype: str = "float32") -> Pattern:
    x = integers(shape, 256, dtype)
    return Pattern(f"Transpose {name}", f"y = Transpose<perm=[{order}]>(x)", x=x)


def pad(mode: str) -> Pattern:
    pads = constant([0, 0, 3, 3] * 2)
    return Pattern(f"Pad, {mode}", f'y = Pad<mode="{mode}">(x, p)', x=normal(FEATURES), p=pads)


PATTERNS = [
    transpose("of a matrix", "h=1024 w=1024", "1,0"),
    transpose("to channels last", FEATURES, "0,2,3,1"),
    transpose("to channels first", "n=1 h=112 w=112 64", "0,3,1,2"),
    transpose("of heads", "n=1 t=512 12 64", "0,2,1,3"),
    transpose("of keys", "n=1 t=512 12 64", "0,2,3,1"),
    transpose("of boxes", "n=1 84 b=8400", "0,2,1"),
    transpose("of a photograph, uint8", "h=720 w=1280 3", "2,0,1", "uint8"),
    transpose("of a matrix, float16", "h=1024 w=1024", "1,0", "float16"),
    Pattern("DepthToSpace", 'y = DepthToSpace<blocksize=2, mode="CRD">(x)', x=normal(FEATURES)),
    Pattern("SpaceToDepth", "y = SpaceToDepth<blocksize=2>(x)", x=normal("n=1 3 h=640 w=640")),
    Pattern(
        "Concat of channels", "y = Concat<axis=1>(a, b)", a=normal(FEATURES), b=normal(FEATURES)
    ),
    Pattern(
        "Concat of short rows",
        "y = Concat<axis=-1>(a, b)",
        a=normal("n=100000 2"),
        b=normal("n=100000 2"),
    ),
    Pattern("Split", "y, z = Split<axis=-1, num_outputs=2>(x)", "y, z", x=normal("n=512 3072")),
    Pattern(
        "Slice with steps",
        "y = Slice(x, b, e, a, s)",
        x=normal(FEATURES),
        b=constant([0, 1]),
        e=constant([9999, 9999]),
        a=constant([2, 3]),
        s=constant([2, 2]),
    ),
    Pattern(
        "Slice that flips",
        "y = Slice(x, s, e, s, s)",
        x=normal(FEATURES),
        s=constant([-1]),
        e=constant([-9999]),
    ),
    *map(pad, ("constant", "reflect", "edge")),
    Pattern("Tile", "y = Tile(x, r)", x=normal("n=1 64 h=28 w=28"), r=constant([1, 1, 4, 4])),
    Pattern(
        "Expand", "y = Expand(x, s)", x=normal("n=1 4 1 t=512 64"), s=constant([1, 1, 4, 1, 1])
    ),
    Pattern("Trilu", "y = Trilu(x)", x=normal("t=1024 t=1024")),
    Pattern(
        "OneHot",
        "y = OneHot(i, d, v)",
        i=integers("n=1024", 1000),
        d=constant(1000),
        v=floats([0, 1]),
    ),
    Pattern(
        "Gather of rows",
        "y = Gather(x, i)",
        x=normal("30000 384", is_sparse=True),
        i=integers("n=1 t=512", 30000),
    ),
    Pattern(
        "Gather of columns",
        "y = Gather<axis=1>(x, i)",
        x=normal("n=256 4096"),
        i=integers("k=1024", 4096),
    ),
    Pattern(
        "GatherElements",
        "y = GatherElements<axis=1>(x, i)",
        x=normal("n=512 1024"),
        i=integers("n=512 512", 1024),
    ),
    Pattern("GatherND", "y = GatherND(x, i)", x=normal("128 128 64"), i=integers("k=10000 2", 128)),
    Pattern(
        "ScatterND of rows",
        "y = ScatterND(x, i, u)",
        x=normal("n=4096 256"),
        i=distinct("k=1024 1", 4096),
        u=normal("k=1024 256"),
    ),
    Pattern(
        "ScatterND of elements",
        "y = ScatterND(x, i, u)",
        x=normal("n=500000"),
        i=distinct("k=50000 1", 500000),
        u=normal("k=50000"),
    ),
    Pattern(
        "ScatterElements that adds messages",
        's = Shape(u) e = Expand(i, s) y = ScatterElements<reduction="add">(x, e, u)',
        x=normal("n=2708 64"),
        i=integers("k=10556 1", 2708),
        u=normal("k=10556 64"),
    ),
    Pattern(
        "ScatterElements along rows",
        "y = ScatterElements<axis=1>(x, i, u)",
        x=normal("n=64 8192"),
        i=distinct("n=64 128", 8192),
        u=normal("n=64 128"),
    ),
]
