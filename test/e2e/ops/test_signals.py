"""Fourier transforms, against numpy's in double, and the ops that go with them."""

import numpy as np
import pytest
from onnx import TensorProto

from support import cases, harness
from support.cases import Const, node
from support.numerics import SUMMED, narrow, sample
from support.peer import as_peer_in


def to_complex(x):
    x = x.astype(np.float64)
    return x[..., 0] + 1j * x[..., 1] if x.shape[-1] == 2 else x[..., 0]


def to_parts(z, dtype):
    return narrow(np.stack([z.real, z.imag], -1) if np.iscomplexobj(z) else z[..., None], dtype)


def scalar(value):
    """A numpy integer arrives at run time, and one of Python is a constant."""
    return Const(np.int64(value)) if isinstance(value, int) else value


def dft(x, length=None, axis=None, inverse=0, onesided=0):
    function = [[np.fft.fft, np.fft.rfft], [np.fft.ifft, np.fft.irfft]][inverse][onesided]
    y = to_parts(function(to_complex(x), length, (-2 if axis is None else axis) % x.ndim), x.dtype)
    operands = [x, scalar(length), scalar(axis)]
    return node("DFT", operands, y, SUMMED, inverse=inverse, onesided=onesided)


def test_short_transforms(back_end):
    real, complex_ = sample(np.float32, 2, 9, 3, 1), sample(np.float64, 2, 6, 3, 2)
    cases.check(
        [
            dft(real, axis=1, onesided=1),
            dft(real, 1),
            dft(complex_, 4, -3),
            dft(complex_, 11, 0, inverse=1),
            dft(complex_, axis=1, inverse=1, onesided=1),
            dft(complex_, 7, inverse=1, onesided=1),
            dft(sample(np.float16, 3, 400, 1), onesided=1),
            dft(real[:0]),
        ],
        back_end,
    )


def test_long_transforms(back_end):
    cases.check(
        [
            dft(sample(np.float32, 2, 1024, 1), onesided=1),
            dft(sample(np.float64, 263, 2), inverse=1),
            dft(sample(np.float32, 2, 300, 2), 600, inverse=1, onesided=1),
        ],
        back_end,
    )


def test_transforms_whose_length_and_axis_arrive_at_run_time(back_end):
    x = sample(np.float64, 3, 5, 4, 2)
    cases.check(
        [
            dft(x, np.int64(8), np.int64(-3)),
            dft(x, axis=np.int64(2), inverse=1, onesided=1),
            dft(x[:1], axis=0),
        ],
        back_end,
        dynamic=True,
    )


def test_the_axis_of_the_parts_is_rejected():
    x = sample(np.float32, 4, 2)
    case = node("DFT", [x, None, scalar(-1)], x)
    assert "'axis' is the last one" in harness.rejection(cases.join([case]))


def stft(x, step, window=None, length=None, onesided=1):
    size = len(window) if length is None else length
    frames = np.lib.stride_tricks.sliding_window_view(to_complex(x), int(size), 1)[:, ::step]
    spectra = (np.fft.rfft if onesided else np.fft.fft)(frames * (1 if window is None else window))
    operands = [x, scalar(step), window, scalar(length)]
    return node("STFT", operands, to_parts(spectra, x.dtype), SUMMED, onesided=onesided)


def test_short_time_transforms(check_shapes):
    check_shapes(
        [
            stft(sample(np.float32, 2, 50, 1), np.int64(7), sample(np.float32, 12), 12),
            stft(sample(np.float64, 2, 21, 2), 4, length=5, onesided=0),
        ]
    )


def test_windows_and_mel_weights(back_end):
    def window(op, size, expected, **attributes):
        code = harness.type_code(expected.dtype)
        return node(op, [size], expected, SUMMED, output_datatype=code, **attributes)

    def mel(bands, length, rate, low, high):
        operands = [*np.int32([bands, length, rate]), *np.float32([low, high])]
        return as_peer_in(
            "MelWeightMatrix", operands, [np.float64], SUMMED, output_datatype=TensorProto.DOUBLE
        )

    hamming = 25 / 46 - 21 / 46 * np.cos(np.arange(7) * 2 * np.pi / 7)
    cases.check(
        [
            window("HannWindow", np.int32(10), np.hanning(11)[:-1]),
            window("HammingWindow", scalar(7), narrow(hamming, np.float16), opset=17),
            window("HammingWindow", scalar(7), hamming, opset=28),
            window("HammingWindow", scalar(3), np.int8([0, 1, 0]), opset=17, periodic=0),
            window("HammingWindow", scalar(7), np.float32(np.hamming(7)), periodic=0),
            window("HammingWindow", scalar(4), np.float64([1.5, 2, 2.5, 2]), alpha=2.0, beta=0.5),
            window("BlackmanWindow", np.int64(12), np.blackman(12), periodic=0),
            window("BlackmanWindow", scalar(4), np.int8([0, 0, 1, 0])),
            window("HannWindow", np.int64(0), np.float32([])),
            mel(40, 400, 16000, 20, 7600),
            mel(12, 17, 8000, 0, 3500),
        ],
        back_end,
    )


@pytest.mark.parametrize(("step", "length", "text"), [(0, 2, "frame_step"), (1, 9, "shorter")])
def test_frames_that_do_not_fit_are_rejected(step, length, text):
    x = sample(np.float32, 1, 8, 1)
    case = node("STFT", [x, scalar(step), None, scalar(length)], x)
    assert text in harness.rejection(cases.join([case]))
