"""An array that a plan will compute, and the executor that adds each operation on such arrays to the plan's graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

from .._graph.graph import Graph
from .._graph.job import Job, Result
from .._graph.step import Node, Source, Step
from .._operations import ADD
from .._storage.stored_array import StoredArray
from .._types import is_float
from .executor import Executor
from .handle import EagerExecutor, Handle
from .remote import RemoteArray


class Value(RemoteArray):
    """An array in a plan. It has a shape and a dtype, but no values until the plan has run."""

    def __init__(self, executor: DeferredExecutor, node: Node) -> None:
        super().__init__(executor, node.shape, node.dtype)
        self._node = node

    @property
    def _source(self) -> Node:
        return self._node

    def __array__(self, *args: Any, **options: Any) -> NoReturn:
        raise ValueError("this needs the values of a step that has not run: run the plan, and go on from its outputs")

    def __repr__(self) -> str:
        return f"<linalgd.Value {self.shape} {self.dtype.name}, {self._node.name} of a plan>"


class DeferredExecutor(Executor):
    is_deferred = True

    def __init__(self, eager: EagerExecutor) -> None:
        self._eager = eager
        self.graph = Graph(copies_arrays=True)

    def run(self, step: Step) -> list[Any]:
        return [Value(self, node) for node in self.graph.add(step)]

    def from_local(self, array: Source) -> Value:
        return Value(self, self.graph.node(array))

    def submit(self, outputs: Sequence[Value], options: dict[str, Any], detached: bool) -> Job:
        """Sends the graph as a job, which outlives this process if detached. Call it within `atomically`."""
        for value in outputs:
            if not isinstance(value, Value):
                kind = type(value).__name__
                raise TypeError(
                    f"an output must be a value that a step of this plan gave, not {kind}; unpack several with *"
                )
            self.graph.node(value._node)
        graph = self.graph
        if options.get("persist"):
            # A transpose is only a view in this client, but a persisted file must hold the array that was asked for.
            graph = graph.copy()
            nodes = dict.fromkeys(value._node for value in outputs if value._transposed)
            copies = {node: Value(self, *graph.add(Step(ADD, {"a": node}, {"transa": "t"}))) for node in nodes}
            outputs = [_with_dtype_of(value, copies[value._node]) if value._transposed else value for value in outputs]

        def convert(results: list[Result]) -> list[Any]:
            return [self._wrap(result, value) for result, value in zip(results, outputs, strict=True)]

        return self._eager.runner.submit(graph, [value._node for value in outputs], options, convert, detached=detached)

    def _wrap(self, result: Result, value: Value) -> Any:
        if isinstance(result, StoredArray):
            return Handle(self._eager, result)._view(value.dtype, value._transposed)
        return value._apply_view(result)[()]


def _with_dtype_of(value: Value, copy: Value) -> Value:
    """Gives a transposed copy the dtype of its original. But add turns integers into float64, so those stay float64."""
    return copy._view(value.dtype) if is_float(value.dtype) else copy
