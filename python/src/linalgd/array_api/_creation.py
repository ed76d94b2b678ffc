"""Functions that make arrays. All but asarray and from_dlpack are expressions of the index, so they upload nothing."""

from __future__ import annotations

import math
import operator
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from .._array import primitives
from .._array.creation import as_handle, as_handles
from .._array.handle import Handle
from .._client import Client
from ._arguments import Operand, ShapeLike, as_shape, copied, replaced
from ._dtypes import result_type
from ._elementwise import floor, where


def asarray(
    obj: Any, /, *, dtype: DTypeLike | None = None, device: Client | None = None, copy: bool | None = None
) -> Handle:
    """obj as a handle. Anything else than a handle has to be uploaded, so copy=False refuses it."""
    return primitives.asarray(obj, dtype, device, copy)


def from_dlpack(x: Any, /, *, device: Client | None = None, copy: bool | None = None) -> Handle:
    """Uploads another library's array, by way of this process's memory."""
    if not isinstance(x, Handle | np.ndarray):
        is_in_host_memory = x.__dlpack_device__()[0] == 1
        x = np.from_dlpack(x) if is_in_host_memory else np.from_dlpack(x, device="cpu")
    return asarray(x, device=device, copy=copy)


def full(
    shape: ShapeLike, fill_value: Operand, *, dtype: DTypeLike | None = None, device: Client | None = None
) -> Handle:
    """An array of one value. An array as fill_value is broadcast."""
    if type(fill_value) not in (bool, int, float, complex) and not isinstance(fill_value, np.number | np.bool):
        fill_value = as_handle(fill_value, device)
    return primitives.full(as_shape(shape), fill_value, result_type(fill_value) if dtype is None else dtype, device)


def zeros(shape: ShapeLike, *, dtype: DTypeLike | None = None, device: Client | None = None) -> Handle:
    """An array of zeros, float64 by default."""
    return full(shape, 0, dtype=np.dtype(dtype), device=device)


def ones(shape: ShapeLike, *, dtype: DTypeLike | None = None, device: Client | None = None) -> Handle:
    """An array of ones, float64 by default."""
    return full(shape, 1, dtype=np.dtype(dtype), device=device)


def empty(shape: ShapeLike, *, dtype: DTypeLike | None = None, device: Client | None = None) -> Handle:
    """The same as zeros, since a server never shows what its memory held before."""
    return zeros(shape, dtype=dtype, device=device)


def full_like(
    x: Handle, /, fill_value: Operand, *, dtype: DTypeLike | None = None, device: Client | None = None
) -> Handle:
    """An array of one value, with x's shape, and by default its dtype and device."""
    x = as_handle(x, device)
    return full(x.shape, fill_value, dtype=x.dtype if dtype is None else dtype, device=device or x.device)


def zeros_like(x: Handle, /, *, dtype: DTypeLike | None = None, device: Client | None = None) -> Handle:
    """Zeros with x's shape, and by default its dtype and device."""
    return full_like(x, 0, dtype=dtype, device=device)


def ones_like(x: Handle, /, *, dtype: DTypeLike | None = None, device: Client | None = None) -> Handle:
    """Ones with x's shape, and by default its dtype and device."""
    return full_like(x, 1, dtype=dtype, device=device)


def empty_like(x: Handle, /, *, dtype: DTypeLike | None = None, device: Client | None = None) -> Handle:
    """The same as zeros_like."""
    return zeros_like(x, dtype=dtype, device=device)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DTypeLike | None = None,
    device: Client | None = None,
) -> Handle:
    """start, start + step and so on, up to but not including stop. A lone argument is stop, and start is then 0."""
    given = (0, start, step) if stop is None else (start, stop, step)
    first, end, stride = (x.item() if isinstance(x, Handle | np.ndarray | np.generic) else x for x in given)
    if stride == 0:
        raise ValueError("the step of arange must not be 0")
    is_integral = all(isinstance(x, int) for x in (first, end, stride))
    length = max(0, -int((first - end) // stride) if is_integral else math.ceil((end - first) / stride))
    dtype = np.dtype(dtype if dtype is not None else np.int64 if is_integral else np.float64)
    if length < 2:
        return full(length, first if length else 0, dtype=dtype, device=device)
    if dtype.kind == "b":
        raise TypeError("arange cannot count in bool")
    # As in NumPy, the step is the difference of the first two elements in the dtype. Integers wrap, and so come right.
    first_two = np.array([first, first + stride], dtype)
    positions = primitives.astype(primitives.index((length,), 0, device), dtype)
    return positions if (first, stride) == (0, 1) else positions * np.diff(first_two)[0] + first_two[0]


def linspace(
    start: Operand,
    stop: Operand,
    /,
    num: int,
    *,
    dtype: DTypeLike | None = None,
    device: Client | None = None,
    endpoint: bool = True,
) -> Handle:
    """num evenly spaced values from start to stop, or short of stop if not endpoint. Arrays add axes at the end."""
    if operator.index(num) < 0:
        raise ValueError(f"the number of samples must not be negative, but is {num}")
    device = device or next((x.device for x in (start, stop) if isinstance(x, Handle)), None)
    inexact = result_type(start, stop, 1.0)
    first, last = (full(np.shape(x), x, dtype=inexact, device=device) for x in (start, stop))
    positions = primitives.index((num,) + (1,) * max(first.ndim, last.ndim), 0, device)
    intervals = max(num - 1 if endpoint else num, 1)
    values = primitives.astype(positions, inexact) * ((last - first) / intervals) + first
    if endpoint and num > 1:
        values = where(positions == num - 1, last, values)
    if dtype is None:
        return values
    return primitives.astype(floor(values) if np.dtype(dtype).kind in "iu" else values, np.dtype(dtype))


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DTypeLike | None = None,
    device: Client | None = None,
) -> Handle:
    """A matrix of zeros with ones on diagonal k, which is above the main one if k is positive."""
    rows, columns = as_shape((n_rows, n_rows if n_cols is None else n_cols))
    return primitives.astype(primitives.diagonal_offsets(rows, columns, device) == operator.index(k), np.dtype(dtype))


def _triangle(x: Handle, k: int, comparison: str) -> Handle:
    x = as_handle(x)
    if x.ndim < 2:
        raise ValueError(f"expected a matrix or a stack of them, not an array of shape {x.shape}")
    offsets = primitives.diagonal_offsets(x.shape[-2], x.shape[-1], x.device)
    return where(primitives.elementwise(comparison, offsets, operator.index(k)), x, x.dtype.type(0))


def tril(x: Handle, /, *, k: int = 0) -> Handle:
    """Each matrix with zeros above diagonal k."""
    return _triangle(x, k, "less_equal")


def triu(x: Handle, /, *, k: int = 0) -> Handle:
    """Each matrix with zeros below diagonal k."""
    return _triangle(x, k, "greater_equal")


def meshgrid(*arrays: Handle, indexing: Literal["xy", "ij"] = "xy") -> tuple[Handle, ...]:
    """For each vector, its coordinate at every point of the grid that they span. "xy" swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    vectors, axes = as_handles(*arrays), list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = tuple(vectors[axis].size for axis in axes)
    return tuple(
        copied(primitives.broadcast_to(primitives.reshape(x, replaced((1,) * len(shape), axis, x.size)), shape))
        for x, axis in zip(vectors, axes, strict=True)
    )
