"""Reductions and running totals. `axis` is by default all axes, and keepdims keeps the reduced ones with length 1."""

from __future__ import annotations

import operator

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from .._array import primitives
from .._array.arguments import as_axes
from .._array.creation import as_handle
from .._array.handle import Handle
from ._arguments import Axes, Operand, along, copied, flattened, replaced
from ._manipulation import broadcast_to, concat


def _reduce(
    reduction: str, x: Handle, axis: Axes, keepdims: bool, dtype: DTypeLike | None = None, correction: float = 0
) -> Handle:
    x, dtype = as_handle(x), None if dtype is None else np.dtype(dtype)
    return primitives.reduce(reduction, x, as_axes(axis, x.ndim), bool(keepdims), dtype, correction)


def sum(x: Handle, /, *, axis: Axes = None, dtype: DTypeLike | None = None, keepdims: bool = False) -> Handle:
    """The sum, computed in dtype. By default integers are widened to 64 bits."""
    return _reduce("sum", x, axis, keepdims, dtype)


def prod(x: Handle, /, *, axis: Axes = None, dtype: DTypeLike | None = None, keepdims: bool = False) -> Handle:
    """The product, computed in dtype. By default integers are widened to 64 bits."""
    return _reduce("prod", x, axis, keepdims, dtype)


def min(x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle:
    """The smallest element, or NaN if any is NaN."""
    return _reduce("min", x, axis, keepdims)


def max(x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle:
    """The largest element, or NaN if any is NaN."""
    return _reduce("max", x, axis, keepdims)


def argmin(x: Handle, /, *, axis: int | None = None, keepdims: bool = False) -> Handle:
    """Where the smallest element first occurs. With no axis, that is a position in flattened x."""
    return _reduce("argmin", x, None if axis is None else operator.index(axis), keepdims)


def argmax(x: Handle, /, *, axis: int | None = None, keepdims: bool = False) -> Handle:
    """Where the largest element first occurs. With no axis, that is a position in flattened x."""
    return _reduce("argmax", x, None if axis is None else operator.index(axis), keepdims)


def all(x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle:
    """Whether no element is zero."""
    return _reduce("all", x, axis, keepdims)


def any(x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle:
    """Whether some element is not zero."""
    return _reduce("any", x, axis, keepdims)


def count_nonzero(x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle:
    """How many elements are not zero."""
    return _reduce("sum", primitives.astype(x, np.dtype(bool)), axis, keepdims)


def mean(x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle:
    """The arithmetic mean, which is float64 for integers."""
    return _reduce("mean", x, axis, keepdims)


def var(x: Handle, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Handle:
    """Σ|x - mean|² / (n - correction)"""
    return _reduce("var", x, axis, keepdims, correction=correction)


def std(x: Handle, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Handle:
    """The square root of var."""
    return _reduce("std", x, axis, keepdims, correction=correction)


def _scan(reduction: str, x: Handle, axis: int | None, dtype: DTypeLike | None, initial: int | None) -> Handle:
    x = as_handle(x)
    if axis is None and x.ndim > 1:
        raise ValueError(f"a cumulative {reduction} needs an axis for an array of shape {x.shape}")
    x = x if x.ndim else flattened(x)
    axis = normalize_axis_index(axis or 0, x.ndim)
    totals = primitives.scan(reduction, x, axis, None if dtype is None else np.dtype(dtype))
    if initial is None:
        return totals
    return concat([primitives.full(replaced(x.shape, axis, 1), initial, totals.dtype, x.device), totals], axis=axis)


def cumulative_sum(
    x: Handle, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Handle:
    """The running sum along an axis, which only a vector may leave out. include_initial puts 0 before it."""
    return _scan("sum", x, axis, dtype, 0 if include_initial else None)


def cumulative_prod(
    x: Handle, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Handle:
    """The running product along an axis, which only a vector may leave out. include_initial puts 1 before it."""
    return _scan("prod", x, axis, dtype, 1 if include_initial else None)


def diff(
    x: Handle, /, *, axis: int = -1, n: int = 1, prepend: Operand | None = None, append: Operand | None = None
) -> Handle:
    """x[i + 1] - x[i] along an axis, taken n times, after joining prepend and append to x. For bool it is !=."""
    if n < 0:
        raise ValueError(f"the order of a difference must not be negative, but is {n}")
    x, axis = as_handle(x), normalize_axis_index(axis, x.ndim)
    parts = [as_handle(part, x.device) for part in (prepend, x, append) if part is not None]
    parts = [part if part.ndim else broadcast_to(part, replaced(x.shape, axis, 1)) for part in parts]
    x = concat(parts, axis=axis) if len(parts) > 1 else copied(x)
    difference = "not_equal" if x.dtype.kind == "b" else "subtract"
    # After as many differences as it has elements, the axis is empty and stays so.
    for _ in range(x.shape[axis])[:n]:
        x = primitives.elementwise(difference, x[along(axis, slice(1, None))], x[along(axis, slice(-1))])
    return x
