"""The functions of one operand, written for long doubles, with their default attributes."""

import math

import numpy as np


def from_libm(function):
    """The C library's functions of a double are within 1 ULP."""
    return lambda x: np.vectorize(function, otypes=[np.longdouble])(x.astype(np.float64))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softplus(x):
    return np.logaddexp(x, 0)


def attribute(value):
    return np.longdouble(np.float32(value))


EXACT_FUNCTIONS = {
    "Abs": abs,
    "Ceil": np.ceil,
    "Floor": np.floor,
    "IsInf": np.isinf,
    "IsNaN": np.isnan,
    "Neg": np.negative,
    "Reciprocal": np.reciprocal,
    "Round": np.rint,
    "Sqrt": np.sqrt,
}
# These are exact too, but the spec leaves the sign of a zero open.
CHOICES = {
    "Relu": lambda x: np.maximum(x, 0),
    "Shrink": lambda x: np.where(abs(x) > 0.5, x, 0),
    "Sign": np.sign,
    "ThresholdedRelu": lambda x: np.where(x > 1, x, 0),
}
TRANSCENDENTALS = {
    "Acos": np.arccos,
    "Acosh": np.arccosh,
    "Asin": np.arcsin,
    "Asinh": np.arcsinh,
    "Atan": np.arctan,
    "Atanh": np.arctanh,
    "Cos": np.cos,
    "Cosh": np.cosh,
    "Erf": from_libm(math.erf),
    "Exp": np.exp,
    "Expm1": np.expm1,
    "Log": np.log,
    "Log1p": np.log1p,
    "Sigmoid": sigmoid,
    "Sin": np.sin,
    "Sinh": np.sinh,
    "Tan": np.tan,
    "Tanh": np.tanh,
}
FORMULAS = {
    "Celu": lambda x: np.where(x < 0, np.expm1(x), x),
    "Elu": lambda x: np.where(x < 0, np.expm1(x), x),
    "Gelu": lambda x: x / 2 * from_libm(math.erfc)(-x / np.sqrt(np.longdouble(2))),
    "HardSigmoid": lambda x: np.clip(attribute(0.2) * x + 0.5, 0, 1),
    "HardSwish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    "LeakyRelu": lambda x: np.where(x < 0, attribute(0.01) * x, x),
    "Mish": lambda x: x * np.tanh(softplus(x)),
    "Selu": lambda x: attribute(1.050701) * np.where(x < 0, attribute(1.6732632) * np.expm1(x), x),
    "Softplus": softplus,
    "Softsign": lambda x: x / (1 + abs(x)),
    "Swish": lambda x: x * sigmoid(x),
}
FUNCTIONS = EXACT_FUNCTIONS | CHOICES | TRANSCENDENTALS | FORMULAS
