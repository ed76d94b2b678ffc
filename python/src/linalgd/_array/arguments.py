"""Checks the devices, dtypes, axes and shapes that the primitives are given, with NumPy's errors."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._graph.graph import Graph, check_axes
from .._graph.node import Node
from .._types import DType, Shape, stored_dtype
from .default_device import DEFAULT_DEVICE
from .handle import Handle
from .remote import common_graph

# The server's limit on the bytes that a shape may stand for, even that of a broadcast or an empty array.
MAX_BYTES = 1 << 56

_AxisError = getattr(np, "exceptions", np).AxisError


def default_device() -> Any:
    """The client of the last `connect`, or else one of $LINALGD_URL."""
    return DEFAULT_DEVICE.get()


def graph_for(*operands: Any, device: Any = None) -> Graph:
    if device is None:
        for x in operands:
            if isinstance(x, Handle):
                return common_graph(x._graph, *operands)
        device = default_device()
    if isinstance(device, Handle) or not isinstance(graph := getattr(device, "_graph", None), Graph):
        raise ValueError(f"a device is a client from linalgd.connect(), not {device!r}")  # noqa: TRY004
    return common_graph(graph, *operands)


def array_handle(graph: Graph, node: Node) -> Handle:
    """A handle on a node, which is an array that can be changed in place even if it has no axes."""
    return Handle(graph, graph.version(graph.check_size(node)))


def as_dtype(dtype: DTypeLike) -> DType:
    return stored_dtype(np.dtype(dtype))


def as_axis(axis: int, ndim: int) -> int:
    axis = operator.index(axis)
    if not -ndim <= axis < ndim:
        raise _AxisError(axis, ndim)
    return axis % ndim


def as_axes(axes: Any, ndim: int) -> Shape:
    """One axis or several, counted from the front. None stands for all of them."""
    if axes is None:
        return tuple(range(ndim))
    checked = tuple(as_axis(axis, ndim) for axis in (axes if np.iterable(axes) else (axes,)))
    if len(set(checked)) < len(checked):
        raise ValueError(f"repeated axis in {tuple(axes)}")
    return checked


def as_shape(shape: Sequence[int], dtype: DType) -> Shape:
    checked = tuple(map(operator.index, shape))
    if min(checked, default=0) < 0:
        raise ValueError("negative dimensions are not allowed")
    if math.prod(filter(None, checked)) * dtype.itemsize > MAX_BYTES:
        raise ValueError(f"an array of shape {checked} is too big")
    check_axes(checked)
    return checked
