"""A client's graph. It sends recorded work when a value is needed, or when enough has gathered."""

from __future__ import annotations

import contextlib
import operator
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .._errors import Error
from .._storage.store import is_large
from .._storage.stored_array import Lifetime, StoredArray
from .._transport.interrupts import independently
from .._transport.session import Session
from .._types import Array
from .flush import Flusher, blames_the_work, is_refused_for_room
from .graph import Graph
from .node import Node, Version, ancestors, local_node, stored_node
from .runner import Runner
from .settings import Settings

# Work is sent once a thread has recorded this many operations, or has brought in this many bytes that the work may hold.
MAX_RECORDED = 512
MAX_HELD_BYTES = 64 << 20


class _Backlog:
    """What one thread has recorded. A thread sends its own work, and waits for another's only if it needs the result."""

    __slots__ = ("limit", "nbytes", "versions")

    def __init__(self) -> None:
        self.versions: list[weakref.ref[Version]] = []
        self.limit, self.nbytes = MAX_RECORDED, 0

    def live(self) -> list[Node]:
        """The nodes that handles name and that are yet to be stored."""
        return [version.node for ref in self.versions[:] if (version := ref()) and version.node.is_pending]

    def prune(self, forget: Callable[[Node], bool] = lambda _: False) -> None:
        """Call it with the flusher's lock held. The thread may append meanwhile."""
        refs = self.versions[:]
        kept = [ref for ref in refs if (version := ref()) and version.node.is_pending and not forget(version.node)]
        self.versions[: len(refs)] = kept
        self.limit, self.nbytes = len(kept) + MAX_RECORDED, 0


class ClientGraph(Graph):
    def __init__(self, runner: Runner, settings: Settings, new_client: Callable[[ClientGraph], Any]) -> None:
        super().__init__(runner)
        self.settings = settings
        self.is_closed = False
        self.flusher = Flusher(runner)
        self._backlogs: defaultdict[int, _Backlog] = defaultdict(_Backlog)
        self._new_client = new_client
        self._client: Callable[[], Any] = lambda: None

    @property
    def session(self) -> Session:
        return self.runner.store.session

    @property
    def device(self) -> Any:
        # The reference is weak, so that a client that is dropped with its handles closes its connections at once.
        with self.flusher.lock:
            if (client := self._client()) is None:
                client = self._new_client(self)
                self._client = weakref.ref(client)
            return client

    def add(self, node: Node) -> Version:
        backlog = self._backlogs[threading.get_ident()]
        if len(backlog.versions) >= backlog.limit and node.stored is None:
            self._flush_gathered()
        version = Version(node)
        node.version = ref = weakref.ref(version)
        if node.stored is None:
            backlog.versions.append(ref)
        return version

    def put(self, array: Array, triangle: str | None = None, lifetime: Lifetime = Lifetime.HANDLE) -> Node:
        """Uploads an array. Call it within `atomically`."""
        self._count_bytes(array.nbytes)
        return stored_node(self.runner.store.put(array, triangle, self.runner.device, lifetime))

    def adopt(self, stored: StoredArray) -> Version:
        """A version for the output of a job that was not a flush."""
        self._count_bytes(stored.nbytes)
        return self.add(stored_node(stored))

    def _snapshot(self, array: Array) -> Node:
        if is_large(array):
            return independently(lambda: self.put(array))
        self._count_bytes(array.nbytes)
        return local_node(array.copy())

    def _count_bytes(self, nbytes: int) -> None:
        backlog = self._backlogs[threading.get_ident()]
        if backlog.nbytes and backlog.nbytes + nbytes > MAX_HELD_BYTES:
            self._flush_gathered()
        backlog.nbytes += nbytes

    def has_recorded_work(self) -> bool:
        return bool(self._backlogs[threading.get_ident()].live())

    def run_now(self, nodes: Sequence[Node], options: Mapping[str, Any]) -> None:
        self.compute(nodes, options, fetch=not all(node.shape for node in nodes))

    def read(self, node: Node) -> Array:
        if node.value is None and node.stored is None:
            self.compute([node], {}, fetch=True)
        if (value := node.value) is not None:
            return value.astype(node.dtype)
        (array,) = self.runner.store.get([self.stored(node)])
        if not node.shape:
            # A scalar is often read again, as by `if loss < best: print(loss)`.
            node.value = array.copy()
        return array

    def stored(self, node: Node) -> StoredArray:
        """The matrix with a node's elements."""
        while node.stored is None:
            self.compute([node], {})
        return node.stored

    def compute(self, required: Sequence[Node], options: Mapping[str, Any], fetch: bool = False) -> None:
        """Stores these nodes, in one job with the rest of this thread's work unless options say how the job must run."""
        backlog = self._backlogs[threading.get_ident()]
        others = [node for node in backlog.live() if not node.failed]
        try:
            self.flusher.flush(required, [] if options else others, others, options, fetch)
        except Error as error:
            # 422 is an error in the data, which only the required nodes can have.
            if error.status == 422 or not blames_the_work(error) or not (others or error.status == 413):
                raise
            # The fault may lie with other work, or with doing so much at once. That must not cost the caller this result.
            self.flusher.flush_only(required, others, options, fetch)
            self._isolate(others, others, needed=False)
        with self.flusher.lock:
            backlog.prune()

    def synchronize(self, every_thread: bool = True) -> None:
        """Runs all recorded work that has not run. It raises each failure once, and the handle raises it when used."""
        backlogs = list(self._backlogs.values()) if every_thread else [self._backlogs[threading.get_ident()]]
        live = [node for backlog in backlogs for node in backlog.live()]
        error = self._isolate([node for node in live if not node.evaluated], live)
        with self.flusher.lock:
            for backlog in backlogs:
                backlog.prune(forget=operator.attrgetter("failed"))
        if error:
            raise error

    def compute_readers(self, id: str) -> None:
        """Stores the live values that are computed from a matrix, so that it can be deleted."""
        live = self._all_live()
        with self.flusher.lock:
            readers: set[Node] = set()
            for node in sorted(ancestors(live), key=operator.attrgetter("serial")):
                if node.stored.id == id if node.stored else not readers.isdisjoint(node.args):
                    readers.add(node)
        with contextlib.suppress(Error, ConnectionError):
            self._isolate(readers.intersection(live), live)

    def discard(self) -> None:
        """Forgets the work that has not been sent."""
        self._backlogs.clear()

    def _all_live(self) -> list[Node]:
        return [node for backlog in list(self._backlogs.values()) for node in backlog.live()]

    def _flush_gathered(self) -> None:
        # Every thread's work, since threads may take turns to extend one chain.
        live = [node for node in self._all_live() if not node.failed]
        error = None
        try:
            self.flusher.flush([], live, live, {}, False)
        except Error as refusal:
            if not blames_the_work(refusal):
                raise
            # A failure waits until its handle is used, unless the program goes on adding work that depends on it.
            is_repeated = any(node.failed for node in ancestors(live))
            error = self._isolate(live, live)
            error = error if is_repeated else None
        with self.flusher.lock:
            for backlog in list(self._backlogs.values()):
                backlog.prune()
        if error:
            raise error

    def _isolate(self, nodes: Iterable[Node], live: Sequence[Node], needed: bool = True) -> Error | None:
        """Stores as many of the nodes as it can, by halving any set that fails. Marks the rest, and gives an error.

        Unless they are needed now, it stops when the server has no room, and the rest stay recorded.
        """
        first, waiting = None, [sorted(nodes, key=operator.attrgetter("serial"))]
        while waiting:
            some = waiting.pop()
            try:
                self.flusher.flush_only(some, live, {}, False, retry_when_full=needed)
            except Error as error:
                if not needed and is_refused_for_room(error):
                    break
                if not blames_the_work(error):
                    raise
                if len(some) > 1:
                    waiting += [some[len(some) // 2 :], some[: len(some) // 2]]
                else:
                    some[0].failed, first = True, first or error.with_traceback(None)
        return first
