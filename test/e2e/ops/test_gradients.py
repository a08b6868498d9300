"""Gradient, against differences of what ONNX's reference evaluator gives in float64."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from support import harness
from support.cases import check, graph, join
from support.numerics import Tolerance, sample

GRADIENT = "ai.onnx.preview.training.Gradient"
STEP, DIFFERENCED = 1e-4, Tolerance(absolute=1e-5, relative=1e-5)


def positive(*shape):
    return abs(sample(np.float64, *shape)) % 0.4 + 0.55


def estimate_slopes(body, operands):
    """Returns the gradients of the sum of y0."""
    model = join([graph(body, operands, np.float64(0))])
    evaluator, names = ReferenceEvaluator(model), [port.name for port in model.graph.input]

    def total(k, index, step):
        moved = [x.copy() for x in operands]
        moved[k][index] += step
        return evaluator.run(None, dict(zip(names, moved, strict=True)))[0].sum()

    return [
        np.reshape([total(k, i, STEP) - total(k, i, -STEP) for i in np.ndindex(x.shape)], x.shape)
        / (2 * STEP)
        for k, x in enumerate(operands)
    ]


def differentiated(body, *operands):
    """`body` computes t from x0, x1... A sine of that makes the gradient of each element differ."""
    xs, ys = ([f"{name}{k}" for k in range(len(operands))] for name in "xy")
    names = str(xs).replace("'", '"')
    back = f'{", ".join(ys)} = {GRADIENT} <xs = {names}, y = "s"> ({", ".join(xs)})'
    slopes = estimate_slopes(f"{body}  y0 = Sin (t)", operands)
    return graph(f"{body}  s = Sin (t)  {back}", operands, slopes, DIFFERENCED)


def test_functions_of_one_operand(back_end):
    x = positive(2, 3)
    anywhere = "Abs Ceil Cos Exp Expm1 Floor Identity Neg Relu Round Sigmoid Sign Softplus Tanh"
    cases = [differentiated(f"t = {op} (x0)", x * [1, -1, 1]) for op in anywhere.split()]
    others = "Flatten Log Log1p LogSoftmax Reciprocal Softmax Sqrt Transpose"
    cases += [differentiated(f"t = {op} (x0)", x) for op in others.split()]
    # The reference evaluator has Erf only in float32.
    slope = 2 / np.sqrt(np.pi) * np.exp(-(x**2))
    body = f't = Erf (x0)  y0 = {GRADIENT} <xs = ["x0"], y = "t"> (x0)'
    check([*cases, graph(body, [x], slope, DIFFERENCED)], back_end)


def test_broadcasts_are_summed(check_shapes):
    a, b = positive(2, 1, 3), positive(4, 1)
    cases = [differentiated(f"t = {op} (x0, x1)", a, b) for op in ("Add", "Sub", "Div", "Pow")]
    check_shapes(
        [
            *cases,
            differentiated("t = Mul (x0, x1)", a, np.array(0.5)),
            differentiated("t = Sum (x0, x1, x0)", a, b),
            differentiated("c = Less (x0, x1)  t = Where (c, x0, x1)", a, b),
        ]
    )


def test_shapes_and_reductions(check_shapes):
    x, axes = positive(2, 3, 4), "a = Constant <value_ints = [1]> ()"
    bodies = [
        "u = Transpose <perm = [1, 2, 0]> (x0)  t = Softmax <axis = 1> (u)",
        f"{axes}  t = ReduceSum <keepdims = 0> (x0, a)",
        "t = ReduceMean (x0)",
        f"{axes}  u = Unsqueeze (x0, a)  v = Squeeze (u, a)  t = Expand (v, a)",
        "a = Constant <value_ints = [0, -1]> ()  u = Reshape (x0, a)  t = CastLike (u, x0)",
    ]
    check_shapes(differentiated(body, x) for body in bodies)


@pytest.mark.products
def test_products(check_shapes):
    shapes = [((2, 1, 3, 4), (2, 4, 2)), ((4,), (2, 4, 3)), ((3, 4), (4,))]
    cases = [differentiated("t = MatMul (x0, x1)", positive(*a), positive(*b)) for a, b in shapes]
    gemm = "t = Gemm <alpha = 0.5, beta = 2.0, transA = 1, transB = 1> (x0, x1, x2)"
    for shape in (4, 3), (4,):
        cases.append(differentiated(gemm, positive(*shape), positive(2, 4), positive(2)))
    check_shapes(cases)


def test_at_other_values_and_of_second_order(check_shapes):
    x, other = positive(3), positive(2, 3)
    cube = "h = Mul (x0, x0)  c = Mul (h, x0)"
    again = f'd = {GRADIENT} <xs = ["x0"], y = "c"> (x0)'
    again += f'  y0 = {GRADIENT} <xs = ["x0"], y = "d"> (x0)'
    inner = f'y0 = {GRADIENT} <xs = ["h"], zs = ["x0"], y = "c"> (x1, x1)'
    unrelated = f'y0, y1 = {GRADIENT} <xs = ["x1", "x0"], y = "h"> (x1, x0)'
    product = f'p = MatMul (x0, x0)  d = {GRADIENT} <xs = ["x0"], y = "p"> (x0)'
    product += f'  y0 = {GRADIENT} <xs = ["x0"], y = "d"> (x0)'
    check_shapes(
        [
            graph(f"{cube}  {again}", [x], 6 * x, DIFFERENCED),
            graph(f"{cube}  {inner}", [x, other], other),
            graph(f"{cube}  {unrelated}", [x, other], [0 * other, 2 * x]),
            graph(product, [x], np.full(3, 2.0)),
        ]
    )


@pytest.mark.parametrize(
    ("forward", "names", "message"),
    [
        ("t = Atan (x0)", 'xs = ["x0"], y = "t"', "by way of Atan, which the compiler does not"),
        ("t = Neg (x0)", 'xs = ["x0", "t"], y = "t"', "'xs' and 'zs' call for 2"),
        ("t = Shape (x0)", 'xs = ["x0"], y = "t"', "t' is not a tensor of floats"),
        ("t = Neg (x0)", 'xs = ["x0"], y = "y0"', "the graph has a cycle"),
    ],
)
def test_what_has_no_gradient_is_rejected(forward, names, message):
    x = positive(3)
    case = graph(f"{forward}  y0 = {GRADIENT} <{names}> (x0)", [x], x)
    assert message in harness.rejection(join([case]))
