"""The functions of numpy.fft that take an array."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .._array.handle import Handle
from ..array_api import fft
from ..array_api._arguments import Axes
from .functions import Out, counterpart


def _along_an_axis(function: Callable[..., Handle]) -> Callable[..., Handle]:
    def call(a: Handle, n: int | None = None, axis: int = -1, norm: Any = None, out: Out = None) -> Handle:
        return function(a, n=n, axis=axis, norm=norm)

    return call


def _along_axes(function: Callable[..., Handle], default_axes: Axes) -> Callable[..., Handle]:
    def call(
        a: Handle, s: Sequence[int] | None = None, axes: Axes = default_axes, norm: Any = None, out: Out = None
    ) -> Handle:
        return function(a, s=s, axes=axes, norm=norm)

    return call


for _name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
    counterpart(f"fft.{_name}")(_along_an_axis(getattr(fft, _name)))
for _name in ("fft", "ifft", "rfft", "irfft"):
    counterpart(f"fft.{_name}2")(_along_axes(getattr(fft, _name + "n"), (-2, -1)))
    counterpart(f"fft.{_name}n")(_along_axes(getattr(fft, _name + "n"), None))


@counterpart("fft.fftshift")
def fftshift(x: Handle, axes: Axes = None) -> Handle:
    return fft.fftshift(x, axes=axes)


@counterpart("fft.ifftshift")
def ifftshift(x: Handle, axes: Axes = None) -> Handle:
    return fft.ifftshift(x, axes=axes)
