"""NumPy's statistics that take more than one reduction: quantiles, weighted means, covariances and histograms."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from .. import array_api as xp
from .._array.arguments import as_axes
from .._array.handle import Handle
from ..array_api._arguments import Axes, Operand, along, flattened, replaced
from .functions import Out, counterpart
from .shapes import atleast_2d


def _sorted_along_first(a: Handle, axis: Axes, keepdims: bool) -> Handle:
    """a with the reduced axes merged into a first one, and sorted along that. The other axes are the result's."""
    if a.size == 0 or a.dtype.kind in "bc":
        raise NotImplementedError
    axes = as_axes(axis, a.ndim)
    shape = [1 if each in axes else length for each, length in enumerate(a.shape) if keepdims or each not in axes]
    lines = xp.reshape(xp.moveaxis(a, axes, range(-len(axes), 0)), (*shape, -1))
    return xp.moveaxis(xp.sort(lines), -1, 0)


def _unless_nan(ordered: Handle, result: Handle) -> Handle:
    """NaN sorts last, and makes every quantile of its line NaN."""
    return xp.where(xp.isnan(ordered[-1, ...]), math.nan, result)


@counterpart()
def median(
    a: Handle, axis: Axes = None, out: Out = None, overwrite_input: bool = False, keepdims: bool = False
) -> Handle:
    ordered = _sorted_along_first(a, axis, keepdims)
    return _unless_nan(ordered, xp.mean(ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1], axis=0))


@counterpart()
def quantile(
    a: Handle,
    q: Any,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Handle:
    if method != "linear" or isinstance(q, Handle):
        raise NotImplementedError
    fractions = np.asarray(q)
    if not np.all((fractions >= 0) & (fractions <= 1)):
        raise ValueError("a quantile must be from 0 to 1, and a percentile from 0 to 100")
    dtype = xp.result_type(a, q if type(q) in (int, float) else fractions, 1.0)
    ordered = _sorted_along_first(a, axis, keepdims)
    positions = fractions.astype(np.float64) * (len(ordered) - 1)
    below = np.floor(positions).astype(np.int64)
    low, high = (xp.astype(ordered[i, ...], dtype) for i in (below, np.minimum(below + 1, len(ordered) - 1)))
    weight = np.reshape(positions - below, fractions.shape + (1,) * (ordered.ndim - 1)).astype(dtype)
    # Stepping from the nearer end keeps the result monotonic in q.
    result = xp.where(weight < 0.5, low + (high - low) * weight, high - (high - low) * (1 - weight))
    return _unless_nan(ordered, result)


@counterpart()
def percentile(
    a: Handle,
    q: Any,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Handle:
    return quantile(a, q / 100 if type(q) in (int, float) else np.divide(q, 100), axis, None, False, method, keepdims)


@counterpart()
def average(
    a: Handle, axis: Axes = None, weights: Handle | None = None, returned: bool = False, *, keepdims: bool = False
) -> Handle | tuple[Handle, Handle]:
    axes = as_axes(axis, a.ndim)
    if weights is None:
        result = xp.mean(a, axis=axes, keepdims=keepdims)
        return (result, xp.full_like(result, math.prod(a.shape[each] for each in axes))) if returned else result
    if weights.shape != a.shape:
        if axis is None or len(axes) != 1 or weights.shape != (a.shape[axes[0]],):
            raise NotImplementedError
        weights = xp.reshape(weights, replaced((1,) * a.ndim, axes[0], weights.size))
    weights = xp.astype(weights, xp.result_type(a, weights, np.float64 if a.dtype.kind in "biu" else a))
    total = xp.sum(weights, axis=axes, keepdims=keepdims)
    if xp.any(total == 0):
        raise ZeroDivisionError("the weights sum to zero")
    result = xp.sum(a * weights, axis=axes, keepdims=keepdims) / total
    return (result, xp.full_like(result, total)) if returned else result


@counterpart()
def cov(
    m: Handle,
    y: Handle | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Handle:
    parts = [m] if y is None else [m, y]
    # NumPy's releases differ on whether rowvar=False transposes a matrix of one row.
    if any(x.ndim > 2 or x.size == 0 or (not rowvar and x.ndim == 2 and len(x) == 1) for x in parts):
        raise NotImplementedError
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"ddof must be a whole number, not {ddof}")
    rows = [atleast_2d(x if rowvar else x.T) for x in parts]
    variables = xp.astype(xp.concat(rows) if y is not None else rows[0], dtype or xp.result_type(*parts, np.float64))
    deviations = variables - xp.mean(variables, axis=1, keepdims=True)
    freedom = max(variables.shape[1] - ((0 if bias else 1) if ddof is None else int(ddof)), 0)
    result = deviations @ (xp.conj(deviations) if deviations.dtype.kind == "c" else deviations).T / freedom
    return result[0, 0] if result.size == 1 else result


@counterpart()
def corrcoef(x: Handle, y: Handle | None = None, rowvar: bool = True, *, dtype: DTypeLike | None = None) -> Handle:
    covariance = cov(x, y, rowvar, dtype=dtype)
    if covariance.dtype.kind == "c":
        raise NotImplementedError
    if covariance.ndim == 0:
        return covariance / covariance
    deviations = xp.sqrt(xp.linalg.diagonal(covariance))
    return xp.clip(covariance / deviations[:, None] / deviations, -1, 1)


@counterpart()
def diff(
    a: Handle, n: int = 1, axis: int = -1, prepend: Operand | None = None, append: Operand | None = None
) -> Handle:
    return a if n == 0 else xp.diff(a, axis=axis, n=n, prepend=prepend, append=append)


@counterpart()
def trapezoid(y: Handle, x: Handle | None = None, dx: Operand = 1.0, axis: int = -1) -> Handle:
    last = normalize_axis_index(axis, y.ndim)
    if x is not None:
        dx = xp.reshape(xp.diff(x), replaced((1,) * y.ndim, last, -1)) if x.ndim == 1 else xp.diff(x, axis=axis)
    return xp.sum((y[along(last, slice(1, None))] + y[along(last, slice(-1))]) * dx / 2.0, axis=axis)


@counterpart()
def bincount(x: Handle, /, weights: Any = None, minlength: int = 0) -> Handle:
    if weights is not None or x.ndim != 1 or x.size == 0 or x.dtype.kind not in "iu" or minlength < 0:
        raise NotImplementedError
    ordered = xp.sort(xp.astype(x, np.int64))
    largest = int(xp.where(ordered[0] < 0, -1, ordered[-1]))
    if largest < 0:
        raise ValueError("bincount needs integers that are not negative")
    return xp.diff(xp.searchsorted(ordered, xp.arange(max(largest + 1, minlength) + 1, device=x.device)))


@counterpart()
def histogram(
    a: Handle,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: Any = None,
) -> tuple[Handle, Handle]:
    if weights is not None or isinstance(bins, str) or a.size == 0 or a.dtype.kind in "bc":
        raise NotImplementedError
    ordered = xp.sort(flattened(a))
    if np.ndim(bins) == 0:
        if operator.index(bins) < 1:
            raise ValueError(f"the number of bins must be positive, but is {bins}")
        ends = ordered[[0, -1]] if range is None else xp.asarray(range, device=a.device)
        low, high = xp.unstack(xp.astype(ends, xp.result_type(ends, 1.0)))
        widening = xp.astype(low == high, low.dtype) / 2
        dtype = xp.result_type(a, *(() if range is None else range), 1.0)
        edges = xp.linspace(low - widening, high + widening, operator.index(bins) + 1, dtype=dtype)
        is_valid = xp.all(xp.isfinite(ends)) & xp.all(edges[:-1] < edges[1:])
    else:
        edges = xp.asarray(bins, device=a.device, copy=True)
        if edges.ndim != 1:
            raise ValueError(f"the edges of the bins must be a vector, not of shape {edges.shape}")
        is_valid = ~xp.any(edges[:-1] > edges[1:])
    if not is_valid:
        raise ValueError("the edges of the bins must increase, and the range that they are made from must be finite")
    # Only the last bin includes its right edge.
    counts = xp.diff(xp.searchsorted(ordered, edges[:-1]), append=xp.searchsorted(ordered, edges[-1:], side="right"))
    return counts / xp.astype(xp.diff(edges), np.float64) / xp.sum(counts) if density else counts, edges
