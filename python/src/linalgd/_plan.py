"""Plan, with which a caller writes several operations and runs them as one job."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from ._array.executor import Executor, wrapped
from ._array.handle import Handle
from ._array.remote import as_node, common_graph
from ._functions.numpy_linalg import NumPyFunctions
from ._graph.job import Job, Result
from ._graph.plan_graph import PlanGraph, submit
from ._storage.names import give_names, output_names
from ._transport.interrupts import atomically


class Plan(NumPyFunctions[Handle, Handle]):
    """Has the client's functions, but each is only recorded, and gives a value: a handle that has no elements yet.

    An array is read when its step is written, so the caller may then change it.
    """

    def __init__(self, graph: PlanGraph) -> None:
        super().__init__(Executor(graph))
        self._graph = graph

    def input(self, a: ArrayLike) -> Handle:
        """An array or a handle as a value, so that its operators are recorded in this plan."""
        if isinstance(a, Handle) and a._graph is self._graph:
            return a
        graph = common_graph(self._graph, a)
        return Handle(graph, graph.version(as_node(graph, a)))

    def submit(self, *outputs: Handle, **options: Any) -> Job:
        """Sends the work that these values need, and returns without waiting. Only these values leave the device.

        They come as handles if any input is one, and otherwise as arrays, unless `store` says which. The other options
        are `device`, `timeout`, `verify`, `persist` and `name`, which is a list if there are several outputs. The
        names move when the job succeeds, even if this process has ended.
        """
        names = _pop_names(outputs, options)
        return atomically(lambda: self._submit(outputs, options | {"name": names}, detached=True))

    def run(self, *outputs: Handle, **options: Any) -> Any:
        """Submits the plan, and waits for its output, or a tuple of several. The job ends if this process does."""
        names = _pop_names(outputs, options)

        def run() -> Any:
            result = self._submit(outputs, options, detached=False).result()
            if names:
                give_names([handle._matrix() for handle in (result if len(outputs) > 1 else [result])], names)
            return result

        return atomically(run)

    def _submit(self, outputs: tuple[Handle, ...], options: dict[str, Any], detached: bool) -> Job:
        for value in outputs:
            if not isinstance(value, Handle):
                kind = type(value).__name__
                raise TypeError(f"an output must be a value of this plan, not {kind}; unpack several with *")
        common_graph(self._graph, *outputs)
        client = self._graph.client
        if options.get("store") is None:
            options = options | {"store": self._graph.reads_handles or bool(options.get("persist"))}

        def convert(results: list[Result]) -> list[Any]:
            # An output that is named twice is one matrix, and so must be one node.
            once = {id(result): wrapped(client, result) for result in results}
            return [once[id(result)] for result in results]

        return submit(client, [value._read() for value in outputs], options, convert, detached)

    def __repr__(self) -> str:
        return f"<linalgd.Plan for {self._graph.runner.store.session.url}>"


def _pop_names(outputs: tuple[Handle, ...], options: dict[str, Any]) -> list[str | None] | None:
    """Takes `name` out of the options, as a name or None for each output, and has the outputs stored."""
    if (given := options.pop("name", None)) is None:
        return None
    names = output_names(given, len(outputs), options.get("store"))
    named = [value._read() for value, name in zip(outputs, names, strict=True) if name and isinstance(value, Handle)]
    if len(set(named)) < len(named):
        raise ValueError("one value cannot have two names")
    options["store"] = True
    return names
