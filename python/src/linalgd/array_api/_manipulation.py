"""Functions that rearrange elements. Each gives a view where NumPy's does, and otherwise a new array."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .._array import primitives
from .._array.arguments import as_axes
from .._array.creation import as_handle, as_handles
from .._array.handle import Handle
from .._types import Shape
from ._arguments import Axes, ShapeLike, along, as_shape, copied, flattened, replaced
from ._elementwise import where


def broadcast_shapes(*shapes: Shape) -> Shape:
    """The shape that arrays of these shapes broadcast to."""
    return np.broadcast_shapes(*shapes)


def broadcast_to(x: Handle, /, shape: ShapeLike) -> Handle:
    """A view that repeats x to fill the shape."""
    return primitives.broadcast_to(x, as_shape(shape))


def broadcast_arrays(*arrays: Handle) -> tuple[Handle, ...]:
    """Views of the arrays that all have one shape."""
    handles = as_handles(*arrays)
    shape = broadcast_shapes(*(x.shape for x in handles))
    return tuple(x if x.shape == shape else broadcast_to(x, shape) for x in handles)


def reshape(x: Handle, /, shape: ShapeLike, *, copy: bool | None = None) -> Handle:
    """The same elements in C order, in another shape. One length may be -1. It is a view if it can be, unless copy."""
    return primitives.reshape(x, as_shape(shape), copy)


def expand_dims(x: Handle, /, axis: int | Sequence[int] = 0) -> Handle:
    """A view with new axes of length 1, at these places of the result."""
    ndim = x.ndim + len(as_shape(axis))
    new, lengths = as_axes(axis, ndim), iter(x.shape)
    return reshape(x, [1 if each in new else next(lengths) for each in range(ndim)])


def squeeze(x: Handle, /, axis: int | Sequence[int]) -> Handle:
    """A view without these axes, which must have length 1."""
    axes = as_axes(axis, x.ndim)
    if any(x.shape[each] != 1 for each in axes):
        raise ValueError(f"cannot squeeze axis {axis} of the shape {x.shape}: only an axis of length 1 can go")
    return reshape(x, [length for each, length in enumerate(x.shape) if each not in axes])


def permute_dims(x: Handle, /, axes: Sequence[int]) -> Handle:
    """A view whose axis i is x's axis axes[i]."""
    return primitives.permute(x, as_axes(axes, x.ndim))


def matrix_transpose(x: Handle, /) -> Handle:
    """A view with the last two axes swapped."""
    return as_handle(x).mT


def moveaxis(x: Handle, source: int | Sequence[int], destination: int | Sequence[int], /) -> Handle:
    """A view with some axes moved to new places, and the others in their old order."""
    return primitives.moveaxis(x, source, destination)


def flip(x: Handle, /, *, axis: Axes = None) -> Handle:
    """A view that runs backwards along these axes, by default all."""
    axes = as_axes(axis, x.ndim)
    return as_handle(x)[tuple(slice(None, None, -1 if each in axes else 1) for each in range(x.ndim))]


def concat(arrays: Sequence[Handle], /, *, axis: int | None = 0) -> Handle:
    """The arrays joined along an axis that they have. With axis=None they are flattened first."""
    handles = as_handles(*arrays)
    return primitives.concat(list(map(flattened, handles)), 0) if axis is None else primitives.concat(handles, axis)


def stack(arrays: Sequence[Handle], /, *, axis: int = 0) -> Handle:
    """Arrays of one shape, joined along a new axis."""
    handles = as_handles(*arrays)
    if len(shapes := {x.shape for x in handles}) != 1:
        raise ValueError(f"stack needs one or more arrays of the same shape, but the shapes are {sorted(shapes)}")
    return concat([expand_dims(x, axis) for x in handles], axis=axis)


def unstack(x: Handle, /, *, axis: int = 0) -> tuple[Handle, ...]:
    """A view for each position along an axis."""
    x, axis = as_handle(x), normalize_axis_index(axis, x.ndim)
    return tuple(x[(*along(axis, i), ...)] for i in range(x.shape[axis]))


def roll(x: Handle, /, shift: int | Sequence[int], *, axis: Axes = None) -> Handle:
    """x moved forwards along each axis, with what leaves one end entering at the other. By default it is flattened."""
    x = as_handle(x)
    if axis is None:
        return reshape(roll(flattened(x), shift, axis=0), x.shape)
    x = copied(x)
    for distance, each in np.broadcast(np.array(as_shape(shift), object), np.array(as_shape(axis), object)):
        each = normalize_axis_index(each, x.ndim)
        if x.size and (cut := -distance % x.shape[each]):
            x = concat([x[along(each, slice(cut, None))], x[along(each, slice(cut))]], axis=each)
    return x


def _repeated(x: Handle, axis: int, count: int, new_axis: int) -> Handle:
    """x repeated along a new axis, just before or after `axis`, with which that is then merged."""
    if count < 0:
        raise ValueError(f"a number of repetitions must not be negative, but is {count}")
    spread = expand_dims(x, new_axis)
    spread = broadcast_to(spread, replaced(spread.shape, new_axis, count))
    return reshape(spread, replaced(x.shape, axis, x.shape[axis] * count), copy=True)


def tile(x: Handle, repetitions: ShapeLike, /) -> Handle:
    """x as a whole, repeated along each axis. The counts are matched with the axes from the last."""
    counts = as_shape(repetitions)
    x = reshape(x, (1,) * (len(counts) - x.ndim) + x.shape, copy=True)
    for axis, count in enumerate(counts, x.ndim - len(counts)):
        x = x if count == 1 else _repeated(x, axis, count, axis)
    return x


def repeat(x: Handle, repeats: int | Handle, /, *, axis: int | None = None) -> Handle:
    """Each element repeated along an axis, or in flattened x. For an array of counts, their sum is downloaded."""
    x = as_handle(x)
    x, axis = (flattened(x), 0) if axis is None else (x, normalize_axis_index(axis, x.ndim))
    if isinstance(repeats, numbers.Integral):
        return _repeated(x, axis, operator.index(repeats), axis + 1)
    counts = broadcast_to(_integers(repeats, x, "repeats"), x.shape[axis])
    counts = primitives.astype(counts, np.dtype(np.int64))
    any_negative = primitives.reduce("any", counts < 0, (0,), False)
    total = int(where(any_negative, -1, primitives.reduce("sum", counts, (0,), False)))
    if total < 0:
        raise ValueError("repeats must not be negative, and their sum must fit in int64")
    ends = primitives.scan("sum", counts, 0, None)
    return x[along(axis, primitives.searchsorted(ends, primitives.index((total,), 0, x.device), "right"))]


def _integers(values: object, beside: Handle, name: str) -> Handle:
    """An array of integers on the server of another. As an index, bool would be taken for a mask."""
    handle = as_handle(values, beside.device)
    if handle.dtype.kind not in "iu":
        raise TypeError(f"{name} must be integers, not {handle.dtype}")
    return handle


def take(x: Handle, indices: Handle, /, *, axis: int | None = None) -> Handle:
    """The elements at these positions along an axis, which only a vector may leave out."""
    x, indices = as_handles(x, indices)
    if axis is None and x.ndim != 1:
        raise ValueError(f"take needs an axis for an array of shape {x.shape}")
    # A copy is never a scalar, which as an index would give a view.
    return x[along(normalize_axis_index(axis or 0, x.ndim), copied(_integers(indices, x, "indices")))]


def index_along_axis(x: Handle, indices: Handle, axis: int) -> tuple[Handle, ...]:
    """The index that has `indices` for one axis, and every position for the others."""
    indices, axis = _integers(indices, x, "indices"), normalize_axis_index(axis, x.ndim)
    if indices.ndim != x.ndim:
        raise ValueError(f"indices of shape {indices.shape} must have as many axes as the array, of shape {x.shape}")
    return tuple(
        indices if each == axis else primitives.index(replaced((1,) * x.ndim, each, length), each, x.device)
        for each, length in enumerate(x.shape)
    )


def take_along_axis(x: Handle, indices: Handle, /, *, axis: int = -1) -> Handle:
    """From each line along an axis, the elements that the same line of indices names, as argsort gives them."""
    x, indices = as_handles(x, indices)
    return x[index_along_axis(x, indices, axis)]
