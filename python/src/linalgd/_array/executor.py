"""Applies the server's declared operations, such as potrf. A client runs each at once, and a plan records it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import Error
from .._graph.call_graph import CallGraph
from .._graph.client_graph import ClientGraph
from .._graph.declaration import Operation
from .._graph.graph import Graph
from .._graph.job import Result
from .._graph.node import Node, local_node
from .._graph.plan_graph import submit
from .._graph.runner import JOB_OPTIONS
from .._graph.step import Step
from .._operations import GEMM
from .._storage.store import LARGE_BYTES
from .._storage.stored_array import StoredArray
from .._transport.encoding import as_text
from .._transport.interrupts import atomically
from .._types import is_float
from .arithmetic import matmul_node, product_shape
from .creation import asarray
from .handle import Handle
from .remote import SCALAR, WRITABLE, AnyArray, RemoteArray, common_graph


class Executor:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def apply(
        self,
        operation: Operation,
        operands: Mapping[str, AnyArray],
        params: Mapping[str, Any],
        outputs: Sequence[str] = (),
        expected_warning: str = "",
        checks_batch_shapes: bool = True,
    ) -> list[Any]:
        """The operation's outputs: handles if any operand is one, and otherwise arrays, unless `store` says which.

        Batch axes that do not broadcast raise NumPy's error if checks_batch_shapes, and otherwise the server's.
        expected_warning is the code of a server's warning that the caller should not see.
        """
        graph = self.graph
        handles = {name: x for name, x in operands.items() if isinstance(x, RemoteArray)}
        scalars = {
            name: x
            for name, x in params.items()
            if isinstance(x, RemoteArray) and operation.params.get(name) == "complex" and x.size == 1
        }
        sources: dict[str, Any] = dict(operands)
        if handles or scalars:
            self._check_graph(*handles.values(), *scalars.values())
            sources |= {name: x._read() for name, x in handles.items()}
            params = {**params, **{name: x._read() for name, x in scalars.items()}}
        step = Step(operation, sources, dict(params), outputs, expected_warning)
        if checks_batch_shapes:
            step.check_batch_shapes()
        if not isinstance(graph, ClientGraph):
            return [Handle._result(graph, node) for node in step.nodes(graph.input)]
        stores = step.params.get("store", bool(handles))
        if not (handles or scalars):
            return [wrapped(graph, result) for result in graph.runner.run(step)]
        if not _needs_a_plan(graph, step, stores):
            return _call_on_handles(graph, step, stores)
        nodes = step.nodes(lambda array: graph.input(array, copy=False), JOB_OPTIONS)
        return self._run(graph, nodes, _job_options(step.params), stores)

    def matmul(self, a: AnyArray, b: AnyArray, **params: Any) -> Any:
        """NumPy's matmul. A product of handles is only recorded, unless it has options besides `verify` and `method`."""
        product_shape(a.shape, b.shape)
        graph, has_handles = self.graph, isinstance(a, RemoteArray) or isinstance(b, RemoteArray)
        if isinstance(graph, ClientGraph) and not has_handles and is_float(a.dtype) and is_float(b.dtype):
            # For these dtypes gemm is the same, and its declaration lets the runner choose the fastest transfers.
            (c,) = self.apply(GEMM, {"a": a, "b": b}, params)
            return c.astype(np.float16) if a.dtype.char == b.dtype.char == "e" and not isinstance(c, Handle) else c
        self._check_graph(a, b)
        params = {name: value for name, value in params.items() if value is not None}
        runs_now = isinstance(graph, ClientGraph) and (bool(params.keys() - {"verify", "method"}) or not has_handles)
        nodes = [x._read() if isinstance(x, RemoteArray) else graph.input(x, copy=not runs_now) for x in (a, b)]
        own = {name: value for name, value in params.items() if name not in JOB_OPTIONS or not runs_now}
        node = matmul_node(nodes[0], nodes[1], as_text(own))
        if isinstance(graph, ClientGraph) and runs_now:
            return self._run(graph, [node], _job_options(params), params.get("store", has_handles))[0]
        return Handle._result(graph, node)

    def compose(self, function: Callable[..., Any], operands: Sequence[AnyArray | None], **options: Any) -> Any:
        """Calls a function of handles, which gives a handle or a tuple of them. The results are as from `apply`.

        With only arrays as operands, or with options for the job, the function is recorded whole and then runs at once.
        """
        graph, has_handles = self.graph, any(isinstance(x, RemoteArray) for x in operands)
        self._check_graph(*operands)
        options = {name: value for name, value in options.items() if value is not None}

        def call_in(graph: Graph) -> Any:
            return function(*(None if x is None else asarray(x, device=graph.device) for x in operands))

        if not isinstance(graph, ClientGraph):
            if options:
                raise TypeError(f"pass {', '.join(options)} to the plan's run, and not to this function")
            return call_in(graph)
        if has_handles and not options:
            return call_in(graph)
        recorded = call_in(CallGraph(graph, _how_to_run(options)))
        nodes = [x._read() for x in (recorded if isinstance(recorded, tuple) else [recorded])]
        results = self._run(graph, nodes, options, options.get("store", has_handles))
        return tuple(results) if isinstance(recorded, tuple) else results[0]

    def _check_graph(self, *operands: object) -> None:
        if common_graph(self.graph, *operands) is not self.graph:
            raise TypeError("an operand is a value of a plan: call the plan's function, not the client's")

    def _run(self, graph: ClientGraph, nodes: list[Node], options: dict[str, Any], stores: bool) -> list[Any]:
        """Computes nodes now, in one job with what they depend on."""
        if stores and not options.get("persist"):
            graph.run_now(nodes, _how_to_run(options))
            return [Handle(graph, graph.version(node), WRITABLE if node.shape else SCALAR) for node in nodes]
        options = {"store": stores or bool(options.get("persist"))} | options

        def convert(results: list[Result]) -> list[Any]:
            return [[wrapped(graph, result) for result in results]]

        return list(atomically(lambda: submit(graph, nodes, options, convert, detached=False).result()))


def _job_options(params: Mapping[str, Any]) -> dict[str, Any]:
    return {name: params[name] for name in JOB_OPTIONS if name in params}


def _how_to_run(options: Mapping[str, Any]) -> dict[str, Any]:
    """A job's options, without those that say what becomes of its outputs."""
    return {name: value for name, value in options.items() if name not in ("store", "persist")}


def _needs_a_plan(graph: ClientGraph, step: Step, stores: bool) -> bool:
    """Whether a step on handles needs something that a plan does. If it does not, a single call is quicker."""
    if any(isinstance(x, Node) and not x.stored for x in (step.operands | step.scalars).values()):
        return True
    if not stores:
        return False
    # A plan takes along recorded work, which may be keeping earlier results stored. It frees dropped matrices before it
    # makes a large one. And its reply has the values of scalars.
    return (
        graph.has_recorded_work()
        or step.gives_at_least(LARGE_BYTES)
        or any(shape == () for shape, _ in step.output_specs())
    )


def _call_on_handles(graph: ClientGraph, step: Step, stores: bool) -> list[Any]:
    if stores:
        step.params["store"] = True
    try:
        return [wrapped(graph, result) for result in graph.runner.run(step)]
    except Error as error:
        error.problem["recorded_at"] = step.nodes(local_node)[0].recorded_at
        raise


def wrapped(graph: ClientGraph, result: Result) -> Any:
    """A job's output as the caller sees it: a handle, an array or a NumPy scalar."""
    if isinstance(result, StoredArray):
        return Handle(graph, graph.adopt(result), WRITABLE if result.shape else SCALAR)
    return result if result.ndim else result[()]
