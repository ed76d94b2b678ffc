"""Fourier transforms of handles have NumPy's accuracy at any length."""

import numpy as np
import pytest

import linalgd.array_api as xp
from conftest import gaussian


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("n", [1, 2, 31, 37, 360, 2 * 37 * 41, 2**14, 10_007])
def test_accuracy(gpu, random, n, dtype):
    x = gaussian(random, (2, n), dtype)
    exact, spectrum = np.fft.fft(x.astype(np.clongdouble)), xp.fft.fft(gpu.put(x))
    for actual, expected in ((spectrum, exact), (xp.fft.ifft(spectrum), x)):
        assert actual.dtype == dtype
        assert np.linalg.norm(actual.get() - expected) <= 8 * np.finfo(dtype).eps * np.linalg.norm(expected)


def test_quarter_turns_are_exact(gpu):
    assert xp.fft.fft(gpu.put(np.arange(4.0))).tolist() == [6, -2 + 2j, -2, -2 - 2j]


def test_a_result_shares_nothing_with_its_operand(gpu):
    x = gpu.put(np.ones((1, 1), complex))
    for transform in (xp.fft.fft, xp.fft.ifftn, xp.fft.fftshift):
        transform(x)[...] = 0
    assert x.item() == 1
