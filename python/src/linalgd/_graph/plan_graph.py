"""A plan's graph. It sends nothing until it is told to, and keeps every recipe, so that it can run again."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._storage.stored_array import StoredArray
from .._types import Array
from .client_graph import ClientGraph
from .definition import Definition, define
from .expression import copied
from .graph import Graph
from .job import Job, Result
from .node import INPUT, Node, Version, ancestors, local_node


class PlanGraph(Graph):
    can_read = False

    def __init__(self, client: ClientGraph, new_plan: Callable[[PlanGraph], Any]) -> None:
        super().__init__(client.runner)
        self.client = client
        self._new_plan = new_plan
        self._plan: Callable[[], Any] = lambda: None
        # Whether any input is a handle.
        self.reads_handles = False
        # The node for each array that has been read, under its address and layout.
        self._inputs: weakref.WeakValueDictionary[object, Node] = weakref.WeakValueDictionary()

    @property
    def device(self) -> Any:
        if (plan := self._plan()) is None:
            plan = self._new_plan(self)
            self._plan = weakref.ref(plan)
        return plan

    def add(self, node: Node) -> Version:
        # The node is not marked as named: only a client's handles make the client store a value.
        return Version(node)

    def version(self, node: Node) -> Version:
        return Version(node)

    def run_now(self, nodes: Sequence[Node], options: Mapping[str, Any]) -> None:
        """A plan only records."""

    def read(self, node: Node) -> Array:
        raise ValueError("this needs the values of a step that has not run: run the plan, and go on from its outputs")

    def _snapshot(self, array: Array) -> Node:
        key = (array.__array_interface__["data"][0], array.shape, array.strides, array.dtype)
        node = self._inputs.get(key)
        if node is None or node.value is None or not _same_bits(array, node.value):
            node = self._inputs[key] = local_node(array.copy("K"))
        return node

    def joined(self, other: Graph) -> Graph:
        if isinstance(other, ClientGraph):
            self.client.joined(other)
            self.reads_handles = True
        elif other is not self:
            raise ValueError("the value belongs to another plan")
        return self


def submit(
    client: ClientGraph,
    nodes: Sequence[Node],
    options: Mapping[str, Any],
    convert: Callable[[list[Result]], list[Any]],
    detached: bool,
) -> Job:
    """Starts a job whose result is convert(the nodes' values), and leaves the nodes as they are.

    Work that is too long for one job runs as several, and all but the last have ended when this returns. Call it within
    `atomically`. A detached job goes on if this process dies.
    """
    with client.flusher.lock:
        outputs = {node: copied(node) if node.stored or node.kind is INPUT else node for node in nodes}
        definitions = define(ancestors(outputs.values()), set(outputs.values()))
        if len(definitions) > 1:
            # New nodes come last, so the last job has all the outputs.
            outputs = {node: copied(node) for node in nodes}
            definitions = define(ancestors(outputs.values()), set(outputs.values()))
    last = definitions.pop() if definitions else Definition()
    _run_earlier(client, definitions, last, options)
    names = {node: name for name, node in last.outputs.items()}
    if not names.keys() >= set(outputs.values()):
        raise ValueError(f"a plan cannot have as many as {len(outputs)} outputs")
    return client.runner.submit(last, [names[outputs[node]] for node in nodes], options, convert, detached=detached)


def _run_earlier(client: ClientGraph, earlier: list[Definition], last: Definition, options: Mapping[str, Any]) -> None:
    """Runs the jobs before the last. Each value that passes between jobs is kept until its last reader has it."""
    options = {name: value for name, value in options.items() if name not in ("persist", "store", "name")}
    last_reader = {node: definition for definition in (*earlier, last) for node in definition.awaited.values()}
    passing: dict[Node, StoredArray] = {}
    for definition in (*earlier, last):
        for name, node in definition.awaited.items():
            definition.inputs[name] = passing.pop(node) if last_reader[node] is definition else passing[node]
        if definition is not last:
            record, results = client.runner.run_stored(definition, options)
            client.runner.job_succeeded(record, definition.step_nodes)
            passing |= {node: results[name] for name, node in definition.outputs.items()}
            definition.inputs.clear()


def _same_bits(a: Array, b: Array) -> bool:
    """Compares arrays of one shape and dtype a block at a time. Unlike ==, it finds NaN equal and -0 different."""
    blocks: Any = np.nditer([a, b], ["external_loop", "buffered", "zerosize_ok"], buffersize=1 << 13)
    return all(x.tobytes() == y.tobytes() for x, y in blocks)
