"""What a client and a plan have in common: each records work as nodes, within the server's limits."""

from __future__ import annotations

import math
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import TooLargeError
from .._storage.store import LARGE_BYTES
from .._types import Array, Shape, stored_dtype
from .expression import constant, viewed
from .node import STEP, Node, Version, local_node
from .runner import Runner
from .window import whole

# The server's limit.
MAX_AXES = 32


class Graph(ABC):
    # Whether `read` gives values, so that they can decide which work comes next.
    can_read = True

    def __init__(self, runner: Runner) -> None:
        # A client and its plans have the same one.
        self.runner = runner
        # Held while an assignment reads a handle's value and replaces it, so that no other thread's write is lost.
        self.write_lock = threading.RLock()
        # Each Base that has taken a version from another, under its address.
        self.copies: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

    @property
    @abstractmethod
    def device(self) -> Any:
        """The Client or the Plan."""

    @abstractmethod
    def add(self, node: Node) -> Version:
        """Makes a new node the value of a handle."""

    @abstractmethod
    def run_now(self, nodes: Sequence[Node], options: Mapping[str, Any]) -> None:
        """Computes nodes that can fail on their data, so that the error comes from the line that made them."""

    @abstractmethod
    def read(self, node: Node) -> Array:
        """A node's elements, as a new array."""

    @abstractmethod
    def _snapshot(self, array: Array) -> Node:
        """A node with the elements that an array has now."""

    def version(self, node: Node) -> Version:
        """As add, for a node that may be another handle's value already."""
        return (node.version and node.version()) or self.add(node)

    def input(self, array: Array, copy: bool = True) -> Node:
        """A node for an array in this process. Without copy, the array must not change before the node is computed."""
        # One number is a literal in each expression that reads it. Not NaN, whose sign and payload text would lose.
        if not array.ndim and not np.isnan(array):
            node = constant(array, stored_dtype(array.dtype))
            node.value = array.copy()
            return node
        check_axes(array.shape)
        distinct = array
        if 0 in array.strides:
            distinct = array[(..., *(slice(None if stride else 1) for stride in array.strides))]
        node = self._snapshot(distinct) if copy else local_node(distinct)
        return node if node.shape == array.shape else viewed(node, whole(node.shape).broadcast(array.shape))

    def check_size(self, node: Node) -> Node:
        """Returns a new node, unless the server could never hold it."""
        nbytes = math.prod(node.shape) * node.dtype.itemsize
        if nbytes >= LARGE_BYTES:
            limits = self.runner.limits
            limit = limits["device_memory_bytes"] or limits["stored_bytes"]
            if node.kind is STEP and node.detail.can_stream:
                limit = max(limit, limits["stored_bytes"])
            if nbytes > limit:
                detail = (
                    f"an array with shape {node.shape} and data type {node.dtype} takes {nbytes / 2**30:.3g} GiB, "
                    f"but the server's limit is {limit / 2**30:.3g} GiB"
                )
                flag = "--host-memory" if limit == limits["stored_bytes"] else "--device-memory"
                hint = f"The array is the result of this call, or a step towards it. Use smaller ones, or raise {flag}."
                raise TooLargeError({"status": 413, "code": "too_large", "detail": detail, "hint": hint})
        return node

    def joined(self, other: Graph) -> Graph:
        """The graph that records an operation on arrays of both: the plan's, if one is a plan."""
        if not self.runner.mixes_with(other.runner):
            raise ValueError("the handles belong to different clients: move one with its to_device")
        return other.joined(self) if type(self) is not type(other) else self


def check_axes(shape: Shape) -> None:
    if len(shape) > MAX_AXES:
        raise ValueError(f"an array on the server has at most {MAX_AXES} axes, not {len(shape)}")
