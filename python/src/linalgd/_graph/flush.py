"""Runs pending nodes as a job, and replaces their recipes with the results.

The graph changes only after the job has succeeded, one node at a time. So a failure, or Ctrl-C at any moment, leaves
each node either stored or with its recipe.
"""

from __future__ import annotations

import contextlib
import operator
import os
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._errors import Error, TooLargeError
from .._storage.stored_array import StoredArray
from .._transport.encoding import from_json
from .definition import Definition, define
from .node import INPUT, STEP, VIEW, Node, ancestors
from .outputs import choose_donations, choose_outputs
from .runner import Runner

# A larger value is downloaded by a second request, since JSON is slow to write and to read.
MAX_FETCH_SIZE = 4096
# Further scalars come in the reply, and are not kept on the server. A loop may append one to a list in every turn.
MAX_STORED_SCALARS = 16


def blames_the_work(error: Error) -> bool:
    """Whether a job of other steps might succeed where this one failed."""
    return error.code not in ("unauthorized", "busy", "draining", "no_device", "cancelled", "timeout", "http_error")


def is_refused_for_room(error: Error) -> bool:
    return error.code in ("busy", "quota_exceeded")


def _operands_to_store(work: Iterable[Node]) -> list[Node]:
    """The views and generated arrays that keep an operation from being streamed, since each is a step of its job."""
    operands = {arg for x in work if x.kind is STEP and x.detail.can_stream for arg in x.args}
    return [x for x in operands if x.shape and x.stored is None and x.kind is not INPUT]


class _Flight:
    """A flush in progress. Its thread holds the lock."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.process, self.thread = os.getpid(), threading.get_ident()
        self.outputs: set[Node] = set()

    def computes_for(self, other: _Flight, nodes: set[Node]) -> bool:
        is_running = self.lock.locked() and self.process == other.process and self.thread != other.thread
        return is_running and not self.outputs.isdisjoint(nodes)


class Flusher:
    # Held to read or drop recipes, but never during a request, so that threads' jobs run side by side. All clients have
    # the same one, since an unpickled handle's recipe may become a part of another client's.
    lock = threading.RLock()

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._flights: list[_Flight] = []
        self._stored_scalars: weakref.WeakSet[Node] = weakref.WeakSet()

    def flush(
        self,
        required: Sequence[Node],
        optional: Sequence[Node] | None,
        live: Iterable[Node],
        options: Mapping[str, Any],
        fetch: bool,
        retry_when_full: bool = True,
    ) -> None:
        """Stores the required nodes. Unless optional is None, it also stores those that `choose_outputs` adds.

        live has the pending nodes that handles name. fetch asks for values in the reply too: of the required
        scalars, or of the only required node if it is small. If the server has no room for all of that, required is
        tried alone, and only then is there any wait for room.
        """
        flight = _Flight()
        with flight.lock:
            try:
                while True:
                    with self.lock:
                        outputs, nodes = _choose(required, optional)
                        self._flights = [each for each in self._flights if each.lock.locked()]
                        earlier = next((each for each in self._flights if each.computes_for(flight, nodes)), None)
                        if earlier is None:
                            flight.outputs = outputs
                            self._flights.append(flight)
                            definitions = define(nodes, outputs)
                            donated = choose_donations(nodes, outputs, live) if len(definitions) == 1 else set()
                            break
                    with earlier.lock:
                        pass
                is_small = len(required) == 1 and required[0].size <= MAX_FETCH_SIZE
                fetched = [node for node in required if fetch and (is_small or not node.shape)]
                recomputable = [node for node in nodes if node.stored is None and node not in outputs and node.is_named]
                # This set would keep every job's outputs stored until the last job had ended.
                del nodes
                has_extras = bool(required) and not outputs.issubset(required)
                try:
                    while definitions:
                        self._run(definitions.pop(0), options, fetched, donated, retry_when_full and not has_extras)
                except Error as error:
                    if not has_extras or not is_refused_for_room(error):
                        raise
                else:
                    for node in recomputable:
                        node.evaluated = True
                    return
            finally:
                flight.outputs = set()
        self.flush(required, None, live, options, fetch, retry_when_full)

    def flush_only(
        self,
        required: Sequence[Node],
        live: Sequence[Node],
        options: Mapping[str, Any],
        fetch: bool,
        retry_when_full: bool = True,
    ) -> None:
        """Stores nothing but required. If that is too large a job, it halves the work, down to single operations."""
        try:
            return self.flush(required, None, live, options, fetch, retry_when_full)
        except TooLargeError:
            with self.lock:
                # A view or a generated array is never stored between the halves, since it takes no memory until then.
                work = [x for x in ancestors(required) if x.args and x.kind is not VIEW]
                earlier = set(sorted(work, key=operator.attrgetter("serial"))[: len(work) // 2])
                passing = list(earlier & ancestors(required, earlier.__contains__))
                operands = [] if passing else _operands_to_store(work)
            if not (passing or operands):
                raise
        del work, earlier
        if operands:
            # If they are too large themselves, the refusal of the whole job has the better hint.
            with contextlib.suppress(TooLargeError):
                self.flush(operands, None, [*live, *required], options, False, retry_when_full)
            return self.flush(required, None, live, options, fetch, retry_when_full)
        self.flush_only(passing, [*live, *required], options, False, retry_when_full)
        del passing
        self.flush_only(required, live, options, fetch, retry_when_full)

    def _run(
        self,
        definition: Definition,
        options: Mapping[str, Any],
        fetched: Sequence[Node],
        donated: set[StoredArray],
        retry_when_full: bool,
    ) -> None:
        for name, node in definition.awaited.items():
            if (earlier := node.stored or node.value) is not None:
                definition.inputs[name] = earlier
        scalars = {node for node in definition.outputs.values() if not node.shape and node.is_pending and node.is_named}
        local = scalars if len(scalars) + len(self._stored_scalars) > MAX_STORED_SCALARS else set()
        definition.fetch = [name for name, node in definition.outputs.items() if node in fetched or node in local]
        if donated:
            inputs = definition.inputs.items()
            definition.donate = [name for name, x in inputs if isinstance(x, StoredArray) and x in donated]
        record, results = self._runner.run_stored(definition, options, retry_when_full)
        described = record["outputs"]
        with self.lock:
            for node in definition.step_nodes:
                node.materialized = True
            for name, node in definition.outputs.items():
                if node.stored is None:
                    value = from_json(described[name], node.dtype) if "data" in described[name] else None
                    if node in local and value is not None:
                        node.keep_locally(value)
                    else:
                        node.keep(results[name], value)
            self._stored_scalars.update(scalars - local)
        self._runner.job_succeeded(record, definition.step_nodes)


if hasattr(os, "register_at_fork"):
    # Another thread may hold it at the fork.
    os.register_at_fork(after_in_child=lambda: setattr(Flusher, "lock", threading.RLock()))


def _choose(required: Sequence[Node], optional: Sequence[Node] | None) -> tuple[set[Node], set[Node]]:
    """The outputs and their ancestors. Another thread may have stored some of the nodes by now."""
    pending = {node for node in required if node.stored is None}
    if optional is None:
        return pending, ancestors(pending)
    return choose_outputs(pending, [node for node in optional if node.is_pending])
