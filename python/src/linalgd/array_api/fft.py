"""The standard's Fourier transforms. They are recorded like other work on handles, and run as matrix products.

`n` and `s` cut the input, or pad it with zeros. `norm` says which direction divides by the length: "backward",
"forward", or with "ortho" each by its square root.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from .._array import primitives
from .._array.arguments import as_axes, as_axis
from .._array.creation import as_handle
from .._array.handle import Handle
from .._client import Client
from .._linalg.fourier import resized, transform
from .._types import compute_dtype
from ._arguments import Axes, along, copied, replaced
from ._elementwise import real, where
from ._manipulation import roll

__all__ = [
    "fft", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifftn", "ifftshift", "ihfft", "irfft", "irfftn", "rfft",
    "rfftfreq", "rfftn",
]  # fmt: skip

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Integers: TypeAlias = Sequence[int] | None

# The power of the length by which the forward transform divides. The inverse divides by the rest.
_FORWARD_POWERS: dict[Norm, float] = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}


def _length(n: int) -> int:
    if operator.index(n) < 1:
        raise ValueError(f"Invalid number of FFT data points ({n}) specified.")
    return operator.index(n)


def _scaled(x: Handle, n: int, norm: Norm, inverse: bool) -> Handle:
    if norm not in _FORWARD_POWERS:
        raise ValueError(f'norm must be "backward", "ortho" or "forward", not {norm!r}')
    power = 1 - _FORWARD_POWERS[norm] if inverse else _FORWARD_POWERS[norm]
    return x / n**power if power else x


def _as_complex(x: Handle) -> Handle:
    x = as_handle(x)
    return primitives.astype(x, np.result_type(compute_dtype(x.dtype), np.complex64))


def _complex_to_complex(x: Handle, n: int | None, axis: int, norm: Norm, inverse: bool) -> Handle:
    x = _as_complex(x)
    axis = as_axis(axis, x.ndim)
    n = _length(x.shape[axis] if n is None else n)
    return _scaled(transform(resized(x, axis, n), axis, inverse), n, norm, inverse)


def _real_to_complex(x: Handle, n: int | None, axis: int, norm: Norm, inverse: bool) -> Handle:
    x = as_handle(x)
    if x.dtype.kind == "c":
        raise TypeError(f"this transform takes real numbers, not {x.dtype}")
    whole, axis = _complex_to_complex(x, n, axis, norm, inverse), as_axis(axis, x.ndim)
    return copied(whole[along(axis, slice(whole.shape[axis] // 2 + 1))])


def _complex_to_real(x: Handle, n: int | None, axis: int, norm: Norm, inverse: bool) -> Handle:
    x = _as_complex(x)
    axis = as_axis(axis, x.ndim)
    n = _length(2 * (x.shape[axis] - 1) if n is None else n)
    half = resized(x, axis, n // 2 + 1)
    k = primitives.index(replaced((1,) * x.ndim, axis, n // 2 + 1), axis, x.device)
    # Each term stands for its conjugate at -k too, unless -k is k.
    return real(_complex_to_complex(where(2 * k % n == 0, real(half), half + half), n, axis, norm, inverse))


def _lengths_and_axes(x: Handle, s: Integers, axes: Integers) -> list[tuple[int | None, int]]:
    """The `n` and `axis` of each transform. Without axes, s is for the last ones, and -1 in it keeps a length."""
    axes = range(-(x.ndim if s is None else len(s)), 0) if axes is None else axes
    if s is not None and len(s) != len(axes):
        raise ValueError("Shape and axes have different lengths.")
    lengths = [None] * len(axes) if s is None else s
    checked = [as_axis(axis, x.ndim) for axis in axes]
    return [(x.shape[axis] if n == -1 else n, axis) for n, axis in zip(lengths, checked, strict=True)]


def _along_each(x: Handle, lengths_and_axes: Sequence[tuple[int | None, int]], norm: Norm, inverse: bool) -> Handle:
    for n, axis in reversed(lengths_and_axes):
        x = _complex_to_complex(x, n, axis, norm, inverse)
    return x


def fft(x: Handle, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Handle:
    """The discrete Fourier transform along an axis."""
    return _complex_to_complex(x, n, axis, norm, inverse=False)


def ifft(x: Handle, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Handle:
    """The inverse of fft."""
    return _complex_to_complex(x, n, axis, norm, inverse=True)


def rfft(x: Handle, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Handle:
    """The first n // 2 + 1 terms of a real array's transform. The others are their conjugates."""
    return _real_to_complex(x, n, axis, norm, inverse=False)


def irfft(x: Handle, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Handle:
    """The inverse of rfft. n is the length of the result, which is even by default."""
    return _complex_to_real(x, n, axis, norm, inverse=True)


def hfft(x: Handle, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Handle:
    """The real transform of a Hermitian signal of length n, of which x is the first half."""
    return _complex_to_real(x, n, axis, norm, inverse=False)


def ihfft(x: Handle, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Handle:
    """The inverse of hfft."""
    return _real_to_complex(x, n, axis, norm, inverse=True)


def fftn(x: Handle, /, *, s: Integers = None, axes: Integers = None, norm: Norm = "backward") -> Handle:
    """fft along each of several axes, by default all."""
    x = copied(x)
    return _along_each(x, _lengths_and_axes(x, s, axes), norm, inverse=False)


def ifftn(x: Handle, /, *, s: Integers = None, axes: Integers = None, norm: Norm = "backward") -> Handle:
    """The inverse of fftn."""
    x = copied(x)
    return _along_each(x, _lengths_and_axes(x, s, axes), norm, inverse=True)


def rfftn(x: Handle, /, *, s: Integers = None, axes: Integers = None, norm: Norm = "backward") -> Handle:
    """rfft along the last of the axes, and fft along the others."""
    *others, (n, axis) = _lengths_and_axes(as_handle(x), s, axes)
    return _along_each(rfft(x, n=n, axis=axis, norm=norm), others, norm, inverse=False)


def irfftn(x: Handle, /, *, s: Integers = None, axes: Integers = None, norm: Norm = "backward") -> Handle:
    """The inverse of rfftn. s is the shape of the result along the axes."""
    *others, (n, axis) = _lengths_and_axes(as_handle(x), s, axes)
    return irfft(_along_each(x, others[::-1], norm, inverse=True), n=n, axis=axis, norm=norm)


def fftfreq(n: int, /, *, d: float = 1.0, dtype: DTypeLike | None = None, device: Client | None = None) -> Handle:
    """The frequency of each term of fft, for n samples that are d apart."""
    k = primitives.index((_length(n),), 0, device)
    return primitives.astype(where(2 * k < n, k, k - n) * (1 / (n * d)), np.dtype(dtype))


def rfftfreq(n: int, /, *, d: float = 1.0, dtype: DTypeLike | None = None, device: Client | None = None) -> Handle:
    """The frequency of each term of rfft, for n samples that are d apart."""
    return primitives.astype(primitives.index((_length(n) // 2 + 1,), 0, device) * (1 / (n * d)), np.dtype(dtype))


def _shifted(x: Handle, axes: Axes, direction: int) -> Handle:
    x = as_handle(x)
    axes = as_axes(axes, x.ndim)
    return roll(x, [direction * (x.shape[axis] // 2) for axis in axes], axis=axes)


def fftshift(x: Handle, /, *, axes: Axes = None) -> Handle:
    """x rolled so that the zero frequency is in the middle of these axes, by default all."""
    return _shifted(x, axes, 1)


def ifftshift(x: Handle, /, *, axes: Axes = None) -> Handle:
    """The inverse of fftshift."""
    return _shifted(x, axes, -1)
