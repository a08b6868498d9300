"""Fourier transforms, and their windows and filters."""

from functools import partial

import numpy as np

from e2e.matrix.example import Example, const, samples, summed
from support.cases import Input
from support.numerics import Tolerance, sample
from support.tolerance import widen
from support.values import type_code

COSINE_WEIGHTS = {
    "BlackmanWindow": (0.42, 0.5, 0.08),
    "HammingWindow": (0.54, 0.46, 0),
    "HannWindow": (0.5, 0.5, 0),
}
# The spec computes windows and filters in float32, whatever the type of the result.
IN_FLOAT32 = Tolerance(ulps=1, absolute=1e-6)


def parts(spectrum):
    return np.stack([spectrum.real, spectrum.imag], axis=-1)


def dft(t1, t2):
    x = sample(t1, 3, 11, 2)
    spectrum = np.fft.fft(widen(x) @ [1, 1j], n=12)
    return summed([Input(x, (0, 1)), const(t2, 12), const(np.int64, 1)], parts(spectrum))


def stft(t1, t2):
    signal, window = samples(t1, (2, 30, 1), [8])
    frames = np.lib.stride_tricks.sliding_window_view(widen(signal)[..., 0], 8, axis=1)[:, ::5]
    spectrum = np.fft.rfft(frames * widen(window))
    return summed([signal, const(t2, 5), window, const(t2, 8)], parts(spectrum))


def window(weights, t1, t2):
    angle = 2 * np.pi * np.arange(19) / 19
    y = weights[0] - weights[1] * np.cos(angle) + weights[2] * np.cos(2 * angle)
    return Example([const(t1, 19)], y, IN_FLOAT32, output_datatype=type_code(t2))


def mel_weight_matrix(t1, t2, t3):
    operands = [const(t1, 4), const(t1, 32), const(t1, 8192), const(t2, 128), const(t2, 4096)]
    return Example(operands, tolerance=IN_FLOAT32, output_datatype=type_code(t3))


EXAMPLES = {
    **{op: partial(window, weights) for op, weights in COSINE_WEIGHTS.items()},
    "DFT": dft,
    "MelWeightMatrix": mel_weight_matrix,
    "STFT": stft,
}
