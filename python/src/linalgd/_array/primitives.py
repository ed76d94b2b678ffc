"""The operations on handles from which the array API namespace is built.

Each takes handles, Python numbers and NumPy arrays, checks shapes and dtypes at once, and records a node. A `device` is
a client or a plan. None stands for that of the operands, or else the default one.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._graph.definition import as_list
from .._graph.expression import WEAK_TYPES, converted, dtype_name
from .._graph.node import REDUCTION, STEP, Call, Node
from .._transport.encoding import as_text
from .._types import DType, Shape, stored_dtype
from .arguments import as_axes, as_axis, as_dtype, default_device, graph_for
from .arithmetic import elementwise_node, matmul_node
from .creation import as_handle, asarray, astype, concat, diagonal_offsets, full, index, random
from .handle import Handle
from .indexing import get_item, nonzero_rows
from .remote import as_node
from .views import broadcast_to, diagonal, moveaxis, permute, reshape

__all__ = [
    "asarray",
    "astype",
    "broadcast_to",
    "concat",
    "default_device",
    "diagonal",
    "diagonal_offsets",
    "elementwise",
    "full",
    "index",
    "matmul",
    "moveaxis",
    "nonzero",
    "permute",
    "random",
    "reduce",
    "reshape",
    "scan",
    "searchsorted",
    "sort",
    "take_along_last_axis",
]

_INT64 = np.dtype(np.int64)


def elementwise(name: str, *operands: Any) -> Handle:
    """Any function of the server's expressions."""
    graph = graph_for(*operands)
    if all(type(x) in WEAK_TYPES for x in operands):
        operands = (np.asarray(operands[0]), *operands[1:])
    return Handle._result(graph, elementwise_node(graph, name, operands))


@functools.cache
def _reduced_dtype(reduction: str, given: DType, asked: DType | None) -> DType:
    if reduction in ("mean", "var", "std"):
        dtype = asked if asked is not None else given if given.kind in "fc" else np.dtype(np.float64)
        if dtype.kind not in "fc":
            raise TypeError(f"{reduction} needs a floating dtype, not {dtype}")
        return np.finfo(dtype).dtype if reduction != "mean" and dtype.kind == "c" else dtype
    options = {} if asked is None else {"dtype": asked}
    return stored_dtype(getattr(np, reduction)(np.ones(1, given if asked is None else asked), **options).dtype)


def _reduction(
    op: str, reduction: str, x: Handle, dtype: DTypeLike | None, params: dict[str, Any], shape: Shape
) -> Handle:
    asked = None if dtype is None else as_dtype(dtype)
    node = x._read()
    if asked is not None:
        params["dtype"] = dtype_name(asked)
        if node.dtype.kind == "c" and asked.kind != "c" and reduction not in ("var", "std"):
            # This gives NumPy's warning that the imaginary part is dropped.
            node = converted(node, asked)
    call = Call(op, (), {"reduction": reduction} | params)
    return Handle._result(x._graph, Node(REDUCTION, call, (node,), shape, _reduced_dtype(reduction, x.dtype, asked)))


def reduce(
    reduction: str,
    x: Any,
    axes: Sequence[int] | None,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    correction: float = 0,
) -> Handle:
    """sum, prod, min, max, argmin, argmax, any, all, mean, var or std over some axes, or over all for None."""
    x = as_handle(x)
    axes = tuple(sorted(as_axes(axes, x.ndim)))
    if reduction.endswith(("min", "max")) and any(x.shape[axis] == 0 for axis in axes):
        raise ValueError(f"zero-size array to reduction operation {reduction} which has no identity")
    shape = tuple(1 if axis in axes else n for axis, n in enumerate(x.shape) if keepdims or axis not in axes)
    params = {"axes": as_list(axes)} if len(axes) < x.ndim else {}
    if keepdims:
        params["keepdims"] = "true"
    if correction:
        params["correction"] = repr(float(correction))
    return _reduction("reduce", reduction, x, dtype, params, shape)


def scan(reduction: str, x: Any, axis: int, dtype: DTypeLike | None = None) -> Handle:
    """The cumulative sum or prod along an axis."""
    x = as_handle(x)
    return _reduction("scan", reduction, x, dtype, {"axis": str(as_axis(axis, x.ndim))}, x.shape)


def sort(x: Any, axis: int = -1, descending: bool = False) -> tuple[Handle, Handle]:
    """The sorted values, and their indices. The sort is stable, and the server makes only the one that is used."""
    handle = as_handle(x)
    call = Call("sort", ("a",), as_text({"axis": as_axis(axis, handle.ndim), "descending": bool(descending)}))
    args, graph = (handle._read(),), handle._graph
    values = Node(STEP, call, args, handle.shape, handle.dtype, "values")
    indices = Node(STEP, call, args, handle.shape, _INT64, "indices")
    return Handle._result(graph, values), Handle._result(graph, indices)


def take_along_last_axis(x: Handle, indices: Handle) -> Handle:
    """As numpy.take_along_axis, for indices that are known to be in range. So it is only recorded."""
    others = [index((length,) + (1,) * (x.ndim - 1 - axis), 0, x.device) for axis, length in enumerate(x.shape[:-1])]
    return get_item(x, (*others, indices), is_in_range=True)


def nonzero(x: Any) -> tuple[Handle, ...]:
    """For each axis, the indices of the elements that are not zero. A job counts them now."""
    handle = as_handle(x)
    if not handle.ndim:
        raise ValueError("Calling nonzero on 0d arrays is not allowed.")
    return tuple(Handle._result(handle._graph, row) for row in nonzero_rows(handle._graph, handle._read()))


def searchsorted(a: Any, values: Any, side: str = "left") -> Handle:
    graph = graph_for(a, values)
    args = (as_node(graph, a), as_node(graph, values))
    if len(args[0].shape) != 1:
        raise ValueError(f"the sorted array must have one axis, not the shape {args[0].shape}")
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    call = Call("searchsorted", ("a", "values"), {"side": side})
    return Handle._result(graph, Node(STEP, call, args, args[1].shape, _INT64, "indices"))


def matmul(a: Any, b: Any) -> Handle:
    graph = graph_for(a, b)
    return Handle._result(graph, matmul_node(as_node(graph, a), as_node(graph, b), {}))
