"""The discrete Fourier transform as matrix products, in O(n log n) time and O(n) memory for any length n.

With ω = exp(-2πi/n), the transform of x is X[k] = Σ ω^(jk)·x[j]. Each function here transforms a matrix's columns.
"""

from __future__ import annotations

import math

import numpy as np

from .._array import primitives
from .._array.handle import Handle
from .._array.primitives import elementwise
from .._types import DType
from .common import conj, where

# The largest transform that is one product. A larger one would take fewer passes over memory, but more arithmetic.
MAX_RADIX = 32


def transform(x: Handle, axis: int, inverse: bool) -> Handle:
    """The unscaled transform of a complex array along an axis. The inverse one has conj(ω) for ω."""
    moved = primitives.moveaxis(conj(x) if inverse else x, axis, 0)
    columns = _transform(primitives.reshape(moved, (len(moved), math.prod(moved.shape[1:]))))
    return primitives.moveaxis(primitives.reshape(conj(columns) if inverse else columns, moved.shape), 0, axis)


def resized(x: Handle, axis: int, length: int) -> Handle:
    """x cut to a length along an axis, which must not be negative, or padded with zeros."""
    if length <= x.shape[axis]:
        return x[(slice(None),) * axis + (slice(length),)]
    padding = (*x.shape[:axis], length - x.shape[axis], *x.shape[axis + 1 :])
    return primitives.concat([x, primitives.full(padding, 0, x.dtype, x.device)], axis)


def _roots_of_unity(exponents: Handle, n: int, dtype: DType) -> Handle:
    """ω^exponents. Whole quarter turns are taken out in integers, so the angles are small and ±1 and ±i are exact."""
    eighths = 8 * (exponents % n) + n
    quarters = eighths // (2 * n) % 4
    angle = (eighths % (2 * n) - n) * (-math.pi / (4 * n))
    cos, sin = elementwise("cos", angle), elementwise("sin", angle)
    turned = where(quarters % 2 == 1, elementwise("complex", sin, -cos), elementwise("complex", cos, sin))
    return primitives.astype(where(quarters >= 2, -turned, turned), dtype)


def _transform(x: Handle) -> Handle:
    """Cooley and Tukey's: for n = r·m, transforms of length r, a twiddle factor, and transforms of length m."""
    n, count = x.shape
    if n == 1:
        return primitives.asarray(x, copy=True)
    r = max(factor for factor in range(1, MAX_RADIX + 1) if n % factor == 0)
    if r == 1:
        return _bluestein(x)
    m, k = n // r, primitives.index((r,), 0, x.device)
    short = _roots_of_unity(k[:, None] * k, r, x.dtype) @ primitives.reshape(x, (r, m * count))
    if m == 1:
        return short
    twiddles = _roots_of_unity(primitives.index((m, 1), 0, x.device) * k, n, x.dtype)
    # Swapping the two axes here leaves the outputs in their natural order.
    twiddled = primitives.moveaxis(primitives.reshape(short, (r, m, count)), 0, 1) * twiddles[..., None]
    return primitives.reshape(_transform(primitives.reshape(twiddled, (m, r * count))), (n, count))


def _bluestein(x: Handle) -> Handle:
    """For a length with no small factor. 2jk = j² + k² - (k - j)² makes it a convolution, which may be padded."""
    n = len(x)
    size = 1 << (2 * n - 2).bit_length()
    places = primitives.index((size, 1), 0, x.device)
    distances = elementwise("minimum", places, size - places)
    chirp = _roots_of_unity(distances * distances, 2 * n, np.dtype(np.complex128))
    kernel = primitives.astype(_transform(where(distances < n, conj(chirp), 0)) / size, x.dtype)
    chirp = primitives.astype(chirp[:n], x.dtype)
    return transform(_transform(resized(x * chirp, 0, size)) * kernel, 0, inverse=True)[:n] * chirp
