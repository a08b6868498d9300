"""When a result is right. This needs only numpy, so it also serves where a pack is replayed."""

from dataclasses import dataclass

import numpy as np

from support.binding import BFLOAT16

HALVES = [np.dtype("float16"), BFLOAT16]
FLOATS = [*HALVES, np.dtype("float32"), np.dtype("float64")]


def is_float(dtype):
    """The floats of 8 bits and fewer go by name, as ml_dtypes may not be installed."""
    return dtype in FLOATS or dtype.name.startswith("float")


def widen(array):
    """Returns floats as float64, and leaves other types as they are."""
    array = np.asarray(array)
    if array.dtype == BFLOAT16:
        array = np.asarray(array.view(np.uint16).astype(np.uint32) << np.uint32(16)).view("float32")
    return array.astype(np.float64) if is_float(array.dtype) else array


def ulp_distance(actual, expected):
    """Counts the representable values between two arrays of floats, with -0 equal to 0."""
    if actual.itemsize == 1:
        ladder = np.unique(widen(np.arange(256, dtype=np.uint8).view(actual.dtype)))
        return abs(ladder.searchsorted(widen(actual)) - ladder.searchsorted(widen(expected)))
    unsigned = np.dtype(f"uint{8 * actual.itemsize}")
    sign = unsigned.type(1 << (8 * actual.itemsize - 1))

    def rank(array):
        bits = array.view(unsigned)
        return np.where(bits >= sign, sign - (bits - sign), sign + bits)

    return np.maximum(rank(actual), rank(expected)) - np.minimum(rank(actual), rank(expected))


@dataclass(frozen=True)
class Tolerance:
    """How far a finite float may be from the expected one. Any one bound is enough."""

    ulps: int = 0
    # In units of the compute type's epsilon, times the largest finite value expected.
    noise: float = 0
    absolute: float = 0
    relative: float = 0
    signed_zeros: bool = False
    # Whether 16-bit results are compared with float32 values that were not rounded to 16 bits.
    unrounded: bool = False

    def accepts(self, actual, expected):
        if expected.dtype.kind == "c":
            return self.accepts(actual.real, expected.real) & self.accepts(
                actual.imag, expected.imag
            )
        if not is_float(expected.dtype):
            return actual == expected
        got, want = widen(actual), widen(expected)
        epsilon = np.finfo(np.float64 if expected.itemsize == 8 else np.float32).eps
        scale = np.max(abs(want), where=np.isfinite(want), initial=0)
        bound = self.noise * epsilon * scale + self.absolute + self.relative * abs(want)
        near = abs(got - want) <= bound
        if not self.unrounded:
            near |= ulp_distance(actual, expected) <= self.ulps
        if self.signed_zeros:
            near &= (got != 0) | (want != 0) | (np.signbit(got) == np.signbit(want))
        return np.where(np.isfinite(want), near & ~np.isnan(got), got == want) | (
            np.isnan(got) & np.isnan(want)
        )

    @np.errstate(all="ignore")
    def describe_difference(self, actual, expected, inputs=()):
        """Returns what is wrong with `actual`, or None."""
        dtypes = HALVES if self.unrounded and expected.dtype == np.float32 else [expected.dtype]
        if actual.dtype not in dtypes or actual.shape != expected.shape:
            return f"got {actual.dtype}{actual.shape}, expected {expected.dtype}{expected.shape}"
        wrong = np.argwhere(~np.asarray(self.accepts(actual, expected)))
        if len(wrong) == 0:
            return None
        operands = [widen(array) for array in inputs if array.shape == actual.shape]
        got, want = widen(actual), widen(expected)
        places = [
            f"{index} [{', '.join(str(x[index]) for x in operands)}]: {got[index]} != {want[index]}"
            for index in map(tuple, wrong[:3].tolist())
        ]
        return f"{len(wrong)} of {actual.size} differ; at " + "; at ".join(places)


# The same bits, but for the payload of a NaN.
EXACT = Tolerance(signed_zeros=True)
