"""NumPy's functions that describe, reshape and join arrays."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.lib.stride_tricks import as_strided
from numpy.typing import DTypeLike

from .. import array_api as xp
from .._array.arguments import as_axes
from .._array.handle import Handle
from .._types import Array, Shape
from ..array_api._arguments import Axes, ShapeLike, as_shape, copied, replaced
from .functions import Out, counterpart

counterpart()(xp.broadcast_arrays)
counterpart()(xp.unstack)
counterpart("matrix_transpose", "linalg.matrix_transpose")(xp.matrix_transpose)


@counterpart()
def shape(a: Handle) -> Shape:
    return a.shape


@counterpart()
def ndim(a: Handle) -> int:
    return a.ndim


@counterpart()
def size(a: Handle, axis: Axes = None) -> int:
    return math.prod(a.shape[each] for each in as_axes(axis, a.ndim))


def _footprint(x: Handle, memory: Array) -> Array:
    """An array that is never read, whose bytes lie as x's elements do in its base: two each, for their two parts."""
    shape, strides, offset = x._place
    parts: Array = as_strided(memory, (offset + 1, *shape, 2), (2, *(2 * stride for stride in strides), 1))[offset]
    return parts[..., ("real", "imag").index(x._part)] if x._part else parts


def _overlap(function: Callable[..., bool]) -> Callable[..., bool]:
    """Downloaded copies would never share memory, so NumPy is asked about arrays with the layout of the views."""

    def overlap(a: Any, b: Any, /, *args: Any, **kwargs: Any) -> bool:
        if not isinstance(a, Handle) or not isinstance(b, Handle) or a._live_base is not b._live_base:
            return False
        memory = np.empty(1, np.uint8)
        return function(_footprint(a, memory), _footprint(b, memory), *args, **kwargs)

    return overlap


counterpart("shares_memory")(_overlap(np.shares_memory))
counterpart("may_share_memory")(_overlap(np.may_share_memory))


@counterpart()
def reshape(a: Handle, /, shape: ShapeLike, order: str | None = "C", *, copy: bool | None = None) -> Handle:
    if order == "F":
        return transpose(xp.reshape(transpose(a), as_shape(shape)[::-1], copy=copy))
    if order not in ("C", None):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}: a handle does not show how it lies in memory")
    return xp.reshape(a, shape, copy=copy)


@counterpart()
def ravel(a: Handle, order: str | None = "C") -> Handle:
    flat = reshape(a, a.size, "C" if a.ndim < 2 and order in ("A", "K") else order)
    # Unlike reshape, it gives a view only of elements that lie side by side.
    return flat if flat.size < 2 or (flat._place.strides == (1,) and not flat._part) else copied(flat)


@counterpart()
def transpose(a: Handle, axes: Sequence[int] | None = None) -> Handle:
    return xp.permute_dims(a, range(a.ndim)[::-1] if axes is None else axes)


@counterpart()
def swapaxes(a: Handle, axis1: int, axis2: int) -> Handle:
    first, second = (normalize_axis_index(axis, a.ndim) for axis in (axis1, axis2))
    return xp.permute_dims(a, [{first: second, second: first}.get(axis, axis) for axis in range(a.ndim)])


@counterpart()
def moveaxis(a: Handle, source: int | Sequence[int], destination: int | Sequence[int]) -> Handle:
    return xp.moveaxis(a, source, destination)


@counterpart()
def squeeze(a: Handle, axis: Axes = None) -> Handle:
    return xp.squeeze(a, [each for each, length in enumerate(a.shape) if length == 1] if axis is None else axis)


@counterpart()
def expand_dims(a: Handle, axis: int | Sequence[int]) -> Handle:
    return xp.expand_dims(a, axis)


@counterpart()
def broadcast_to(array: Handle, shape: ShapeLike, subok: bool = False) -> Handle:
    return xp.broadcast_to(array, shape)


def _with_axes(ndim: int, arrays: Sequence[Handle]) -> tuple[Handle, ...]:
    return tuple(x if x.ndim >= ndim else xp.reshape(x, (1,) * (ndim - x.ndim) + x.shape) for x in arrays)


@counterpart()
def atleast_1d(*arys: Handle) -> Any:
    return _with_axes(1, arys)[0] if len(arys) == 1 else _with_axes(1, arys)


@counterpart()
def atleast_2d(*arys: Handle) -> Any:
    return _with_axes(2, arys)[0] if len(arys) == 1 else _with_axes(2, arys)


@counterpart()
def flip(m: Handle, axis: Axes = None) -> Handle:
    return xp.flip(m, axis=axis)


@counterpart()
def flipud(m: Handle) -> Handle:
    return xp.flip(m, axis=0)


@counterpart()
def fliplr(m: Handle) -> Handle:
    return xp.flip(m, axis=1)


@counterpart()
def rot90(m: Handle, k: int = 1, axes: Sequence[int] = (0, 1)) -> Handle:
    first, second = as_axes(tuple(axes), m.ndim)
    turned = xp.flip(m, axis=[(), (second,), (first, second), (first,)][k % 4])
    return swapaxes(turned, first, second) if k % 2 else turned


@counterpart()
def roll(a: Handle, shift: int | Sequence[int], axis: Axes = None) -> Handle:
    return xp.roll(a, shift, axis=axis)


@counterpart()
def tile(A: Handle, reps: ShapeLike) -> Handle:
    return xp.tile(A, reps)


@counterpart()
def repeat(a: Handle, repeats: Any, axis: int | None = None) -> Handle:
    return xp.repeat(a, repeats, axis=axis)


def _cast(arrays: Sequence[Handle], dtype: DTypeLike | None, casting: Any) -> list[Handle]:
    target = xp.result_type(*arrays) if dtype is None else np.dtype(dtype)
    for x in arrays:
        if not np.can_cast(x.dtype, target, casting):
            raise TypeError(f"cannot cast from {x.dtype} to {target} by the rule {casting!r}")
    return [x if dtype is None else xp.astype(x, target, copy=False) for x in arrays]


@counterpart()
def concatenate(
    arrays: Sequence[Handle],
    /,
    axis: int | None = 0,
    out: Out = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Handle:
    return xp.concat(_cast(arrays, dtype, casting), axis=axis)


@counterpart()
def stack(
    arrays: Sequence[Handle],
    axis: int = 0,
    out: Out = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Handle:
    return xp.stack(_cast(arrays, dtype, casting), axis=axis)


@counterpart()
def vstack(tup: Sequence[Handle], *, dtype: DTypeLike | None = None, casting: str = "same_kind") -> Handle:
    return concatenate(_with_axes(2, tup), dtype=dtype, casting=casting)


@counterpart()
def hstack(tup: Sequence[Handle], *, dtype: DTypeLike | None = None, casting: str = "same_kind") -> Handle:
    return concatenate(_with_axes(1, tup), 0 if tup[0].ndim <= 1 else 1, dtype=dtype, casting=casting)


@counterpart()
def column_stack(tup: Sequence[Handle]) -> Handle:
    return xp.concat([x if x.ndim >= 2 else xp.reshape(x, (x.size, 1)) for x in tup], axis=1)


@counterpart()
def append(arr: Handle, values: Handle, axis: int | None = None) -> Handle:
    return xp.concat([arr, values], axis=axis)


@counterpart()
def pad(array: Handle, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> Handle:
    widths = np.asarray(pad_width)
    if mode != "constant" or np.ndim(constant_values) or widths.dtype.kind != "i":
        raise NotImplementedError
    result = copied(array)
    for axis, ends in enumerate(np.broadcast_to(widths, (array.ndim, 2))):
        shapes = [replaced(result.shape, axis, width) for width in ends]
        before, after = (xp.full(each, constant_values, dtype=array.dtype, device=array.device) for each in shapes)
        result = xp.concat([before, result, after], axis=axis)
    return result
