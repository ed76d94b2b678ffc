"""Records elementwise functions and matrix products, once their shapes and dtypes have been checked."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._convert import as_array
from .._graph.expression import WEAK_TYPES, broadcast_shapes, literal, result_dtype
from .._graph.graph import Graph
from .._graph.node import MAP, STEP, Call, Node
from .._types import DType, Shape
from .remote import RemoteArray


def elementwise_node(graph: Graph, name: str, operands: Sequence[Any]) -> Node:
    """A function of handles, arrays and numbers. A number becomes part of the text."""
    args: list[Node] = []
    places, dtypes = [], []
    shape: Shape = ()
    for x in operands:
        if isinstance(x, RemoteArray):
            node = x._read()
        elif type(x) in WEAK_TYPES:
            places.append(literal(x))
            dtypes.append(type(x))
            continue
        else:
            node = graph.input(as_array(x))
        if node.shape != shape:
            shape = broadcast_shapes(shape, node.shape) if shape else node.shape
        args.append(node)
        places.append("{}")
        dtypes.append(node.dtype)  # type: ignore[arg-type]
    dtype, integers = result_dtype(name, tuple(dtypes))
    if integers is not None:
        _check_integers(name, operands, dtype, integers)
    return Node(MAP, f"{name}({', '.join(places)})", tuple(args), shape, dtype)


def _check_integers(name: str, operands: Sequence[Any], dtype: DType, integers: range) -> None:
    """Raises NumPy's errors for a function that computes in an integer dtype."""
    for place, x in enumerate(operands):
        if type(x) is not int or x in integers or (name, place) == ("where", 0):
            continue
        # A bound of clip may lie beyond the dtype on the side where it has no effect.
        if name != "clip" or place != (1 if x < 0 else 2):
            raise OverflowError(f"Python integer {x} out of bounds for {dtype}")
    if name == "pow" and not isinstance(operands[1], RemoteArray) and np.any(np.asarray(operands[1]) < 0):
        raise ValueError("Integers to negative integer powers are not allowed.")


@functools.lru_cache(256)
def product_shape(a: Shape, b: Shape) -> Shape:
    if not a or not b or a[-1] != b[-min(len(b), 2)]:
        raise ValueError(f"matmul: the shapes {a} and {b} are not aligned")
    return broadcast_shapes(a[:-2], b[:-2]) + a[-2:-1] + b[1:][-1:]


def matmul_node(a: Node, b: Node, params: dict[str, str]) -> Node:
    dtype = a.dtype if a.dtype == b.dtype else result_dtype("multiply", (a.dtype, b.dtype))[0]
    call = Call("matmul", ("a", "b"), params, can_stream=True)
    return Node(STEP, call, (a, b), product_shape(a.shape, b.shape), dtype, "c")
