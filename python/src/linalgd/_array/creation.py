"""The primitives that make an array: from data, from a number, from other arrays or at random."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._convert import as_array
from .._graph.definition import as_list
from .._graph.expression import WEAK_TYPES, broadcast_shapes, constant, converted, dtype_name, position
from .._graph.graph import MAX_AXES
from .._graph.node import STEP, Call, Node
from .._transport.encoding import as_text
from .arguments import array_handle, as_axis, as_dtype, as_shape, graph_for
from .handle import Handle
from .remote import as_node

# The server's limit.
MAX_CONCAT_OPERANDS = 60


def as_handle(x: Any, device: Any = None) -> Handle:
    """A handle stays where it is. Anything else goes to the device."""
    return x if isinstance(x, Handle) else asarray(x, device=device)


def as_handles(*operands: Any) -> list[Handle]:
    """The operands as handles. Those that are not yet on a server go to that of the first handle among them."""
    device = next((x.device for x in operands if isinstance(x, Handle)), None)
    return [as_handle(x, device) for x in operands]


def astype(x: Any, dtype: DTypeLike) -> Handle:
    """A new array, even if the dtype is the same."""
    graph = graph_for(x)
    return array_handle(graph, converted(as_node(graph, x), as_dtype(dtype)))


def asarray(obj: Any, dtype: DTypeLike | None = None, device: Any = None, copy: bool | None = None) -> Handle:
    """As NumPy's. Anything but a handle is read now, and sent with the work that needs it unless it is large."""
    if isinstance(obj, Handle):
        moved = obj if device is None else obj.to_device(device)
        converts = dtype is not None and as_dtype(dtype) != obj.dtype
        if copy is False and (converts or moved is not obj):
            raise ValueError("another dtype or device cannot be had without a copy")
        return astype(moved, obj.dtype if dtype is None else dtype) if converts or copy else moved
    if copy is False:
        raise ValueError("an array cannot reach the server without a copy")
    if (handle := _first_handle(obj)) is not None:
        device = device or handle.device
        return concat([asarray(item, dtype, device)[None] for item in obj], 0)
    graph = graph_for(device=device)
    if dtype is not None and (type(obj) in WEAK_TYPES or isinstance(obj, list | tuple)):
        # Converted directly, since an integer may be one that only this dtype holds exactly.
        if (plain := np.asarray(obj)).dtype.kind != "O" or any(type(x) is not int for x in plain.flat):
            as_array(obj)
        array = np.asarray(obj, as_dtype(dtype))
    else:
        array = as_array(obj) if dtype is None else as_array(obj).astype(as_dtype(dtype), copy=False)
    return array_handle(graph, graph.input(array))


def _first_handle(obj: Any, depth: int = MAX_AXES) -> Handle | None:
    """The first handle in nested lists, if they have one."""
    if not isinstance(obj, list | tuple) or not depth or set(map(type, obj)).issubset(WEAK_TYPES):
        return obj if isinstance(obj, Handle) else None
    return next((found for item in obj if (found := _first_handle(item, depth - 1)) is not None), None)


def full(shape: Sequence[int], value: Any, dtype: DTypeLike, device: Any = None) -> Handle:
    """A number repeated. It takes no memory in an expression."""
    graph, dtype = graph_for(value, device=device), as_dtype(dtype)
    shape = as_shape(shape, dtype)
    if type(value) in WEAK_TYPES or isinstance(value, np.generic):
        return array_handle(graph, constant(value, dtype, shape))
    node = as_node(graph, value)
    if broadcast_shapes(node.shape, shape) != shape:
        raise ValueError(f"could not broadcast input array from shape {node.shape} into shape {shape}")
    return array_handle(graph, converted(node, dtype, shape))


def index(shape: Sequence[int], axis: int, device: Any = None) -> Handle:
    """Each element's index along an axis, as int64. It takes no memory in an expression."""
    graph = graph_for(device=device)
    # Its size is not checked, since it may be a step on the way to an array of a narrower dtype.
    return Handle(graph, graph.add(position(as_shape(shape, np.dtype(np.int64)), as_axis(axis, len(shape)))))


def diagonal_offsets(rows: int, columns: int, device: Any = None) -> Handle:
    """For each entry of a matrix, the k of the diagonal that it lies on."""
    return index((rows, columns), 1, device) - index((rows, columns), 0, device)


def random(
    distribution: str,
    shape: Sequence[int],
    dtype: DTypeLike,
    seed: int,
    stream: int = 0,
    low: int | None = None,
    high: int | None = None,
    device: Any = None,
) -> Handle:
    """uniform, normal or integers, which the seed and the stream decide. low and high are for integers."""
    dtype = as_dtype(dtype)
    shape = as_shape(shape, dtype)
    if dtype.kind not in ("biu" if distribution == "integers" else "f"):
        raise TypeError(f"Unsupported dtype {dtype!r} for {distribution}")
    params = {"distribution": distribution, "shape": as_list(shape), "dtype": dtype_name(dtype)}
    call = Call("random", (), params | as_text({"seed": seed, "stream": stream, "low": low, "high": high}))
    return Handle._result(graph_for(device=device), Node(STEP, call, (), shape, dtype))


def concat(arrays: Sequence[Any], axis: int = 0) -> Handle:
    if not len(arrays):
        raise ValueError("need at least one array to concatenate")
    graph = graph_for(*arrays)
    nodes = [as_node(graph, x) for x in arrays]
    if not all(node.shape for node in nodes):
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    first, axis = nodes[0].shape, as_axis(axis, len(nodes[0].shape))
    for node in nodes:
        if len(node.shape) != len(first) or node.shape != (*first[:axis], node.shape[axis], *first[axis + 1 :]):
            raise ValueError(f"the shapes {first} and {node.shape} must match except along the axis {axis}")
    dtype = np.result_type(*{node.dtype for node in nodes})

    def joined(parts: list[Node]) -> Node:
        shape = (*first[:axis], sum(part.shape[axis] for part in parts), *first[axis + 1 :])
        call = Call("concat", tuple(f"x{i}" for i in range(len(parts))), {"axis": str(axis)})
        return Node(STEP, call, tuple(parts), shape, dtype)

    if len(nodes) > MAX_CONCAT_OPERANDS:
        # Promotion is not associative, so the parts are converted before they are grouped.
        nodes = [converted(node, dtype) for node in nodes]
    while len(nodes) > MAX_CONCAT_OPERANDS:
        nodes = [joined(nodes[at : at + MAX_CONCAT_OPERANDS]) for at in range(0, len(nodes), MAX_CONCAT_OPERANDS)]
    return Handle._result(graph, joined(nodes))
