"""The primitives that give a view, which shares its base's elements as in NumPy."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

from .._graph.expression import broadcast_shapes
from .._graph.window import whole
from .arguments import array_handle, as_axes, as_shape
from .creation import as_handle
from .handle import Handle


def permute(x: Any, axes: Sequence[int]) -> Handle:
    handle = as_handle(x)
    if len(axes) != handle.ndim:
        raise ValueError("axes don't match array")
    return handle._view(handle._place.permuted(as_axes(axes, handle.ndim)))


def moveaxis(x: Handle, source: int | Sequence[int], destination: int | Sequence[int]) -> Handle:
    sources, destinations = as_axes(source, x.ndim), as_axes(destination, x.ndim)
    if len(sources) != len(destinations):
        raise ValueError("source and destination must name the same number of axes")
    moved, others = dict(zip(destinations, sources, strict=True)), (i for i in range(x.ndim) if i not in sources)
    return permute(x, [moved[i] if i in moved else next(others) for i in range(x.ndim)])


def reshape(x: Any, shape: Sequence[int], copy: bool | None = None) -> Handle:
    """A view if strides can give it, as in NumPy, and otherwise a copy. One length may be -1."""
    handle, lengths = as_handle(x), list(map(operator.index, shape))
    if lengths.count(-1) > 1:
        raise ValueError("can only specify one unknown dimension")
    if -1 in lengths and (known := -math.prod(lengths)) > 0:
        lengths[lengths.index(-1)] = handle.size // known
    if min(lengths, default=0) < 0 or math.prod(lengths) != handle.size:
        raise ValueError(f"cannot reshape array of size {handle.size} into shape {tuple(shape)}")
    shape = as_shape(lengths, handle.dtype)
    if not copy and (window := handle._place.reshaped(shape)):
        return handle._view(window)
    if copy is False:
        raise ValueError("Unable to avoid creating a copy while reshaping.")
    return array_handle(handle._graph, handle._read())._view(whole(shape))


def broadcast_to(x: Any, shape: Sequence[int]) -> Handle:
    """A read-only view."""
    handle = as_handle(x)
    shape = as_shape(shape, handle.dtype)
    if broadcast_shapes(handle.shape, shape) != shape:
        raise ValueError(f"an array of shape {handle.shape} cannot be broadcast to {shape}")
    return handle._view(handle._place.broadcast(shape), read_only=True)


def diagonal(x: Any, offset: int = 0, read_only: bool = True) -> Handle:
    """A view of a diagonal of the last two axes."""
    handle = as_handle(x)
    if handle.ndim < 2:
        raise ValueError("diag requires an array of at least two dimensions")
    return handle._view(handle._place.diagonal(operator.index(offset)), read_only)
