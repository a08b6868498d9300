"""Functions, arithmetic and casts."""

from patterns.pattern import Pattern, constant, flags, floats, integers, normal, uniform, weight

TOKENS = "n=1 t=128 3072"
FEATURES = "n=1 64 h=112 w=112"
IMAGE = "n=1 3 h=512 w=512"
HALF = 2e-3

ANYWHERE = (
    "Relu Sigmoid Tanh Erf Gelu HardSwish Mish Softplus Elu Exp Sin Cos Atan Sinh Asinh Round"
)
DOMAINS = {
    **dict.fromkeys(ANYWHERE.split(), (-6.0, 6.0)),
    **dict.fromkeys(("Log", "Sqrt", "Reciprocal", "Acosh"), (1.0, 100.0)),
    **dict.fromkeys(("Tan", "Asin", "Atanh"), (-0.99, 0.99)),
}

PATTERNS = [
    *(Pattern(op, f"y = {op}(x)", x=uniform(TOKENS, *ends)) for op, ends in DOMAINS.items()),
    *(
        Pattern(f"{op}, float64", f"y = {op}(x)", x=uniform(TOKENS, *DOMAINS[op], "float64"))
        for op in ("Tanh", "Exp", "Log", "Sigmoid", "Sin")
    ),
    *(
        Pattern(f"Pow with {e}", "y = Pow(x, e)", x=uniform(IMAGE, 0, 1), e=floats(e))
        for e in (0.5, 2, 2.4)
    ),
    Pattern("Pow of tensors", "y = Pow(x, e)", x=uniform(TOKENS, 0.5, 2), e=normal(TOKENS)),
    Pattern("Add", "y = Add(a, b)", a=normal(FEATURES), b=normal(FEATURES)),
    Pattern("Add of a bias", "y = Add(x, b)", x=normal(TOKENS), b=weight("3072")),
    Pattern(
        "Add, float16",
        "y = Add(a, b)",
        tolerance=HALF,
        a=normal(TOKENS, "float16"),
        b=normal(TOKENS, "float16"),
    ),
    Pattern("Mul by channel", "y = Mul(x, s)", x=normal(FEATURES), s=normal("n=1 64 1 1")),
    Pattern("Sub of all pairs", "y = Sub(a, b)", a=normal("m=300 1 4"), b=normal("1 k=900 4")),
    Pattern("PRelu", "y = PRelu(x, s)", x=normal(FEATURES), s=weight("64 1 1")),
    Pattern("Div, int64", "y = Div(x, d)", x=integers("n=200000", 10**6), d=constant(91)),
    Pattern("Mod, int64", "y = Mod(x, d)", x=integers("n=200000", 10**6), d=constant(91)),
    Pattern("Mod of floats", "y = Mod<fmod=1>(x, d)", x=uniform(TOKENS, 0, 500), d=floats(6.28)),
    Pattern("Greater", "y = Greater(x, t)", x=normal(FEATURES), t=floats(0.5)),
    Pattern(
        "Where with a mask",
        "y = Where(m, x, low)",
        m=flags("1 1 t=256 t=256"),
        x=normal("n=1 12 t=256 t=256"),
        low=floats(-1e4),
    ),
    Pattern("Cast to float16", "y = Cast<to=10>(x)", tolerance=HALF, x=normal(FEATURES)),
    Pattern("Cast to int64", "y = Cast<to=7>(x)", x=uniform(TOKENS, -1e4, 1e4)),
    Pattern(
        "QuantizeLinear",
        "y = QuantizeLinear(x, s, z)",
        x=normal(FEATURES),
        s=floats(1 / 32),
        z=constant(128, "uint8"),
    ),
    Pattern(
        "a photograph to a tensor",
        "f = Cast<to=1>(x) c = Sub(f, mean) s = Div(c, scale) y = Transpose<perm=[0,3,1,2]>(s)",
        x=integers("n=1 h=640 w=640 3", 256, "uint8"),
        mean=floats([124, 116, 104]),
        scale=floats([58, 57, 57]),
    ),
    Pattern(
        "a tensor to a photograph",
        "t = Transpose<perm=[0,2,3,1]>(x) c = Clip(t, low, high) y = Cast<to=2>(c)",
        x=uniform(IMAGE, -20, 280),
        low=floats(0),
        high=floats(255),
    ),
]
