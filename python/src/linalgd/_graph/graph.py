"""Steps that run as one job, in the form of the plan that the server reads. Their values stay on the device."""

from __future__ import annotations

import copy
from collections import Counter
from typing import Any

import numpy as np

from .._storage.stored_array import StoredArray
from .._transport.encoding import as_text
from .._types import Array, stored_dtype
from .step import Node, Source, Step


class Graph:
    def __init__(self, copies_arrays: bool) -> None:
        """copies_arrays copies each input as it is added, for a caller who may change it before the graph runs."""
        self._copies_arrays = copies_arrays
        self.inputs: dict[str, Array | StoredArray] = {}
        self.steps: list[dict[str, Any]] = []
        # The (step, code) of each warning that the caller should not see.
        self.expected_warnings: set[tuple[int, str]] = set()
        self._nodes: set[Node] = set()
        # Each input's node, under a stored array's id or a local array's address and layout.
        self._input_nodes: dict[object, Node] = {}
        # Each name that a step reads, with the triangle that it reads, or None for all of it.
        self._reads: set[tuple[str, str | None]] = set()

    def copy(self) -> Graph:
        """A graph to which steps can be added without changing this one."""
        twin = Graph(self._copies_arrays)
        twin.__dict__ = {name: copy.copy(value) for name, value in self.__dict__.items()}
        return twin

    def node(self, source: Source) -> Node:
        """The node for an operand. An array becomes an input, unless it is one already and has not changed since."""
        if isinstance(source, Node):
            if source not in self._nodes:
                raise ValueError("the value belongs to another plan")
            return source
        key: object
        if isinstance(source, StoredArray):
            key = source.id
            if key in self._input_nodes:
                return self._input_nodes[key]
            # The plan can still run after the caller has freed its handle.
            source.users.add(self)
        else:
            key = (source.__array_interface__["data"][0], source.shape, source.strides, source.dtype)
            earlier = self._input_nodes.get(key)
            if earlier and (not self._copies_arrays or _same_bits(source, np.asarray(self.inputs[earlier.name]))):
                return earlier
            source = _snapshot(source) if self._copies_arrays else source
        node = self._input_nodes[key] = Node(f"input{len(self.inputs)}", source.shape, stored_dtype(source.dtype))
        self.inputs[node.name] = source
        self._nodes.add(node)
        return node

    def add(self, step: Step) -> list[Node]:
        """Appends a step, and returns its outputs."""
        index, triangles = len(self.steps), step.triangles()
        operands = {operand: self.node(source).name for operand, source in step.operands.items()}
        outputs = {output: f"{output}{index}" for output in step.outputs}
        nodes = [Node(outputs[output], *spec) for output, spec in zip(step.outputs, step.output_specs(), strict=True)]
        self.steps.append({"op": step.operation.name, "in": operands, "out": outputs, "params": as_text(step.params)})
        self.expected_warnings.add((index, step.expected_warning))
        self._reads.update((name, triangles.get(operand)) for operand, name in operands.items())
        self._nodes.update(nodes)
        return nodes

    def triangles(self) -> dict[str, str]:
        """The inputs of which every step reads the same one triangle."""
        ways = Counter(name for name, _ in self._reads)
        return {name: triangle for name, triangle in self._reads if triangle and ways[name] == 1}


def _snapshot(array: Array) -> Array:
    """A copy in the same order, in which an axis that was broadcast still takes no memory."""
    distinct = array[(..., *(slice(None if stride else 1) for stride in array.strides))]
    return np.broadcast_to(distinct.copy("K"), array.shape)


def _same_bits(a: Array, b: Array) -> bool:
    """Compares arrays of one shape and dtype a block at a time. Unlike ==, it finds NaN equal and -0 different."""
    blocks: Any = np.nditer([a, b], ["external_loop", "buffered", "zerosize_ok"], buffersize=1 << 13)
    return all(x.tobytes() == y.tobytes() for x, y in blocks)
