"""`connect`, and the client that it returns."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import time
import urllib.parse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import ArrayLike

from ._array.base import separate_copies
from ._array.creation import diagonal_offsets
from ._array.default_device import DEFAULT_DEVICE
from ._array.executor import Executor
from ._array.handle import Handle
from ._array.live_clients import LIVE_CLIENTS
from ._array.primitives import elementwise
from ._array.remote import as_local, as_operand
from ._errors import NotFoundError, TooLargeError
from ._functions.numpy_linalg import NumPyFunctions
from ._graph.client_graph import ClientGraph
from ._graph.node import stored_node
from ._graph.plan_graph import PlanGraph
from ._graph.runner import Runner
from ._graph.settings import Settings
from ._plan import Plan
from ._storage.names import checked_name, give_names, is_id
from ._storage.store import Store
from ._storage.stored_array import Lifetime, StoredArray
from ._tables import Table, read_table
from ._transport.encoding import as_text
from ._transport.interrupts import atomically
from ._transport.progress import ProgressWatcher
from ._transport.progress_bar import bar_for_this_process
from ._transport.session import Session, with_query
from ._transport.transfer_pool import TransferPool
from ._types import Array

if TYPE_CHECKING:
    from typing_extensions import Self

# Earlier clients gave a persisted matrix's transpose an id with this ending. No id of the server's has a colon.
TRANSPOSE_SUFFIX = ":T"


def connect(
    url: str | None = None,
    *,
    token: str | None = None,
    device: str | None = None,
    connections: int = 12,
    retries: int = 8,
    restart_timeout: float = 180,
    ttl: float = 3600,
    progress: bool = True,
) -> Client:
    """Makes a client, which becomes the default device of `linalgd.array_api`. Nothing is sent until it is used.

    url: the server; by default $LINALGD_URL, and then http://localhost:8080.
    token: sent as a bearer token; by default $LINALGD_TOKEN.
    device: where jobs may run, such as "gpu1"; by default the server chooses.
    connections: how many connections a large array is sent over.
    retries: how often a request that meets 429 or 503 is sent again. With 0, nothing waits for a restart either.
    restart_timeout: how many seconds a call waits for a server that has gone away, as it does to restart.
    ttl: the least time, in seconds, for which a handle's matrix is kept while this process sleeps, or after it dies.
    progress: whether a long job shows a bar in a notebook or on a terminal, and a long transfer if tqdm is installed.
    """
    if connections < 1 or retries < 0 or not 0 < ttl < math.inf or not restart_timeout >= 0:
        raise ValueError("connections and ttl must be positive, and retries and restart_timeout must not be negative")
    url = url or os.environ.get("LINALGD_URL") or "http://localhost:8080"
    token = token or os.environ.get("LINALGD_TOKEN")
    settings = Settings(url, device, connections, retries, restart_timeout, ttl, progress, os.urandom(8).hex())
    return _connect(settings, token)


def _connect(settings: Settings, token: str | None) -> Client:
    graph = _new_graph(settings, token)
    DEFAULT_DEVICE.set(graph, functools.partial(_connect, settings, token))
    client: Client = graph.device
    return client


def _new_graph(settings: Settings, token: str | None) -> ClientGraph:
    session = Session(settings.url, token, settings.retries, settings.restart_timeout)
    progress = ProgressWatcher(session, bar_for_this_process() if settings.progress else None)
    store = Store(session, TransferPool(settings.connections, settings.progress), progress, float(settings.ttl))
    graph = ClientGraph(Runner(store, settings.device), settings._replace(url=session.url), Client)
    LIVE_CLIENTS.add(graph)
    return graph


DEFAULT_DEVICE.reconnect = connect
LIVE_CLIENTS.new_graph = _new_graph


def _unpickled(settings: Settings) -> Any:
    return LIVE_CLIENTS.find(settings, same_device=True).device


def _path(id: str) -> str:
    if not isinstance(id, str):
        raise TypeError(f"expected a matrix's name or id, not {type(id).__name__}")
    if not id:
        raise ValueError("a matrix's name or id cannot be empty")
    return "/v1/matrices/" + urllib.parse.quote(id.removesuffix(TRANSPOSE_SUFFIX), safe="")


class Client(NumPyFunctions[Array, Handle]):
    """A linalgd server, from `connect`. Any thread may use it, and it pickles without its token.

    A function gives arrays if its operands are all arrays, and handles if any is a handle, unless `store` says which.
    """

    def __init__(self, graph: ClientGraph) -> None:
        super().__init__(Executor(graph))
        self._graph = graph
        self._store = graph.runner.store

    @property
    def url(self) -> str:
        return self._store.session.url

    @property
    def last_job(self) -> dict[str, Any] | None:
        """The record of the last job that succeeded for this thread, once its recorded work has run."""
        self._graph.synchronize(every_thread=False)
        return getattr(self._graph.runner.per_thread, "last_job", None)

    def info(self) -> dict[str, Any]:
        """The server's version, operations and limits."""
        return dict(self._store.session.json("GET", "/v1/info"))

    def devices(self) -> list[dict[str, Any]]:
        """The server's devices as they are now."""
        return list(self._store.session.json("GET", "/v1/devices")["devices"])

    def put(
        self,
        a: ArrayLike,
        *,
        triangle: Literal["lower", "upper"] | None = None,
        persist: bool = False,
        name: str | None = None,
    ) -> Handle:
        """Stores an array on the server, with its shape and dtype, except that float16 becomes float32.

        With triangle, the entries outside that triangle are not read, and are stored as zero.
        With persist it goes on the server's disk, and lasts until `delete`. Keep the handle's id, for `open`.
        With name it lasts until `delete`, or until another matrix takes the name. `open` takes the name.
        A handle is copied on the server.
        """
        graph = self._graph
        if triangle not in (None, "lower", "upper"):
            raise ValueError(f"triangle must be 'lower' or 'upper', not {triangle!r}")
        if name is not None:
            checked_name(name)
        if isinstance(a, Handle) and isinstance(a._graph, ClientGraph) and graph.runner.mixes_with(a._graph.runner):
            # The values travel after all if no device is large enough to copy them.
            with contextlib.suppress(TooLargeError):
                if triangle is None:
                    return self._put_handle(a.to_device(self), persist, name)
                if a.shape == a.shape[:1] * 2 and a.ndim:
                    offsets = diagonal_offsets(len(a), len(a), self)
                    kept = offsets <= 0 if triangle == "lower" else offsets >= 0
                    cut = elementwise("where", kept, a, a.dtype.type(0))
                    if not persist:
                        # Now, since it may be too large for a device.
                        cut._matrix()
                    return self._put_handle(cut, persist, name)
        array, lifetime = as_local(as_operand(a)), Lifetime.PERSISTED if persist else Lifetime.HANDLE

        def upload() -> Handle:
            handle = Handle(graph, graph.add(graph.put(array, triangle, lifetime)))
            if name:
                give_names([handle._matrix()], [name])
            return handle

        return atomically(upload)

    def _put_handle(self, a: Handle, persist: bool, name: str | None) -> Handle:
        if not persist and not name:
            return a._copy()
        copy: Handle = self.plan().run(a, persist=persist or None, name=name)
        return copy

    def open(self, id: str) -> Handle:
        """A handle on a stored matrix, by its name or id. Freeing it, or assigning to it, leaves the matrix as it is.

        A named matrix's handle keeps its values if the name moves to another.
        """
        stored = StoredArray.opened(self._store.leases, self._store.session.json("GET", _path(id)))
        handle = Handle(self._graph, version := self._graph.add(stored_node(stored)))
        if id.endswith(TRANSPOSE_SUFFIX):
            handle = handle.mT
            version.view_ids = {(handle._window, ""): (id, None)}
        return handle

    def delete(self, id: str | Handle, *, tenant: str | None = None) -> None:
        """Deletes a stored matrix, by its name, id or handle, from the disk too. Recorded work that reads it runs first.

        An admin may give the tenant whose matrix it is.
        """
        if isinstance(id, Handle) and id._live_base.is_copy():
            # It has no matrix of its own yet.
            return id.free()
        session, id = self._store.session, id._id_to_delete() if isinstance(id, Handle) else id
        path = _path(id)
        if tenant is None:
            id = id.removesuffix(TRANSPOSE_SUFFIX)
            # A name whose matrix was lost in a crash can still be deleted.
            with contextlib.suppress(NotFoundError):
                id = id if is_id(id) else session.json("GET", path)["id"]
            separate_copies(self._graph, id)
            self._graph.compute_readers(id)
        began = time.monotonic()
        try:
            session.json("DELETE", with_query(path, as_text({"tenant": tenant})))
        except NotFoundError:
            # The server may have deleted it just before a restart lost the reply.
            if session.restarts.last_gap < began:
                raise

    def matrices(self, *, tenant: str | None = None) -> Table:
        """The stored matrices, as a list of dicts that shows as a table. An admin may give a tenant, or "*" for all."""
        return read_table(self._store.session, "matrices", {"tenant": tenant})

    def jobs(self, state: str | Sequence[str] | None = None, *, tenant: str | None = None) -> Table:
        """The jobs, as `matrices` gives those. state is one or more of queued, running, succeeded, failed, cancelled."""
        states = state if state is None or isinstance(state, str) else ",".join(state)
        return read_table(self._store.session, "jobs", {"state": states, "tenant": tenant})

    def cancel(self, id: str, *, tenant: str | None = None) -> bool:
        """Cancels a job that `jobs` lists, and says whether that is how it ended. An admin may give its tenant."""
        path = with_query("/v1/jobs/" + urllib.parse.quote(id, safe=""), as_text({"tenant": tenant}))
        return bool(self._store.session.json("DELETE", path)["state"] == "cancelled")

    def synchronize(self) -> None:
        """Runs the work that has been recorded on this client's handles, and waits for it."""
        self._graph.synchronize()

    def plan(self) -> Plan:
        """Starts a job of several steps."""
        plan: Plan = PlanGraph(self._graph, Plan).device
        return plan

    def close(self) -> None:
        """Frees the matrix of every handle, drops recorded work, and ends the connections and the threads."""
        self._graph.is_closed = True
        self._graph.discard()
        self._store.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._graph.settings,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<linalgd.Client of {self.url}>"
