"""NumPy's reductions and running totals, and their forms that skip NaN."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from numpy.typing import DTypeLike

from .. import array_api as xp
from .._array.arguments import as_axes
from .._array.handle import Handle
from ..array_api._arguments import Axes, Operand, flattened
from .functions import Out, counterpart

counterpart()(xp.cumulative_sum)
counterpart()(xp.cumulative_prod)


@counterpart()
def count_nonzero(a: Handle, axis: Axes = None, *, keepdims: bool = False) -> Handle:
    return xp.count_nonzero(a, axis=axis, keepdims=keepdims)


def _masked(a: Handle, where: Operand, neutral: Any) -> Handle:
    """a with a value that does not change the reduction in the places that `where` leaves out."""
    if where is True:
        return a
    mask = xp.broadcast_to(xp.asarray(where, device=a.device), a.shape)
    if mask.dtype.kind != "b":
        raise TypeError(f"where must be of bool, not of {mask.dtype}")
    return xp.where(mask, a, xp.asarray(neutral, dtype=a.dtype, device=a.device))


def _from(initial: Operand | None, combine: Callable[[Handle, Handle], Handle], result: Handle) -> Handle:
    return result if initial is None else combine(xp.asarray(initial, dtype=result.dtype, device=result.device), result)


@counterpart()
def sum(
    a: Handle,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Handle:
    return _from(initial, xp.add, xp.sum(_masked(a, where, 0), axis=axis, dtype=dtype, keepdims=keepdims))


@counterpart()
def prod(
    a: Handle,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Handle:
    return _from(initial, xp.multiply, xp.prod(_masked(a, where, 1), axis=axis, dtype=dtype, keepdims=keepdims))


def _extreme(reduction: Callable[..., Handle], combine: Callable[[Handle, Handle], Handle]) -> Callable[..., Handle]:
    def extreme(
        a: Handle,
        axis: Axes = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Operand | None = None,
        where: Operand = True,
    ) -> Handle:
        if initial is None and where is not True:
            raise ValueError("a minimum or a maximum with `where` needs `initial`")
        if initial is not None and a.size == 0:
            return xp.full_like(xp.any(a, axis=axis, keepdims=keepdims), initial, dtype=a.dtype)[()]
        return _from(initial, combine, reduction(_masked(a, where, initial), axis=axis, keepdims=keepdims))

    return extreme


counterpart("min", "amin")(_extreme(xp.min, xp.minimum))
counterpart("max", "amax")(_extreme(xp.max, xp.maximum))


@counterpart()
def ptp(a: Handle, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Handle:
    return xp.max(a, axis=axis, keepdims=keepdims) - xp.min(a, axis=axis, keepdims=keepdims)


@counterpart()
def argmin(a: Handle, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Handle:
    return xp.argmin(a, axis=axis, keepdims=keepdims)


@counterpart()
def argmax(a: Handle, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Handle:
    return xp.argmax(a, axis=axis, keepdims=keepdims)


@counterpart()
def all(a: Handle, axis: Axes = None, out: Out = None, keepdims: bool = False, *, where: Operand = True) -> Handle:
    return xp.all(_masked(a, where, 1), axis=axis, keepdims=keepdims)


@counterpart()
def any(a: Handle, axis: Axes = None, out: Out = None, keepdims: bool = False, *, where: Operand = True) -> Handle:
    return xp.any(_masked(a, where, 0), axis=axis, keepdims=keepdims)


@counterpart()
def cumsum(a: Handle, axis: int | None = None, dtype: DTypeLike | None = None, out: Out = None) -> Handle:
    return xp.cumulative_sum(flattened(a) if axis is None else a, axis=axis, dtype=dtype)


@counterpart()
def cumprod(a: Handle, axis: int | None = None, dtype: DTypeLike | None = None, out: Out = None) -> Handle:
    return xp.cumulative_prod(flattened(a) if axis is None else a, axis=axis, dtype=dtype)


def _inexact(a: Handle, dtype: DTypeLike | None) -> Handle:
    """a in the dtype in which its mean is taken. A dtype of another kind, such as an integer, is left to NumPy."""
    default = xp.result_type(a, 1.0)
    if dtype is not None and xp.result_type(dtype).kind != default.kind:
        raise NotImplementedError
    return xp.astype(a, default if dtype is None else dtype, copy=False)


def _count(a: Handle, axis: Axes, keepdims: bool, where: Operand) -> Handle:
    """How many elements `where` selects, in the dtype of a's real part."""
    counts = xp.count_nonzero(_masked(xp.ones_like(a, dtype=bool), where, 0), axis=axis, keepdims=keepdims)
    return xp.astype(counts, xp.finfo(a).dtype)


@counterpart()
def mean(
    a: Handle,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Handle:
    a = _inexact(a, dtype)
    if where is True:
        return xp.mean(a, axis=axis, keepdims=keepdims)
    return sum(a, axis, keepdims=keepdims, where=where) / _count(a, axis, keepdims, where)


def _variance(skips_nan: bool, takes_root: bool) -> Callable[..., Handle]:
    def variance(
        a: Handle,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: Operand = True,
        correction: float | None = None,
    ) -> Handle:
        if correction is not None and ddof != 0:
            raise ValueError("give ddof or correction, but not both")
        if dtype is not None and xp.isdtype(dtype, "complex floating"):
            raise NotImplementedError
        a, ddof = _inexact(a, dtype), ddof if correction is None else correction
        # With no degrees of freedom the server gives NaN, as the standard says, but NumPy divides by zero.
        if where is True and not skips_nan and ddof < math.prod(a.shape[each] for each in as_axes(axis, a.ndim)):
            return (xp.std if takes_root else xp.var)(a, axis=axis, correction=ddof, keepdims=keepdims)
        where = ~xp.isnan(a) & where if skips_nan else where
        squares = xp.square(xp.abs(a - mean(a, axis, keepdims=True, where=where)))
        freedom = _count(a, axis, keepdims, where) - float(ddof)
        freedom = xp.where(freedom > 0, freedom, math.nan if skips_nan else 0)
        result = sum(squares, axis, keepdims=keepdims, where=where) / freedom
        return xp.sqrt(result) if takes_root else result

    return variance


counterpart("var")(_variance(skips_nan=False, takes_root=False))
counterpart("std")(_variance(skips_nan=False, takes_root=True))
counterpart("nanvar")(_variance(skips_nan=True, takes_root=False))
counterpart("nanstd")(_variance(skips_nan=True, takes_root=True))


@counterpart()
def nansum(
    a: Handle,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Handle:
    return sum(a, axis, dtype, None, keepdims, initial, ~xp.isnan(a) & where)


@counterpart()
def nanmean(
    a: Handle,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Handle:
    return mean(a, axis, dtype, None, keepdims, where=~xp.isnan(a) & where)


def _extreme_without_nan(reduction: Callable[..., Handle], neutral: float) -> Callable[..., Handle]:
    def extreme(a: Handle, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Handle:
        if a.dtype.kind == "c":
            raise NotImplementedError
        if a.dtype.kind != "f":
            return reduction(a, axis=axis, keepdims=keepdims)
        result = reduction(xp.where(xp.isnan(a), neutral, a), axis=axis, keepdims=keepdims)
        return xp.where(xp.all(xp.isnan(a), axis=axis, keepdims=keepdims), math.nan, result)

    return extreme


counterpart("nanmin")(_extreme_without_nan(xp.min, math.inf))
counterpart("nanmax")(_extreme_without_nan(xp.max, -math.inf))
