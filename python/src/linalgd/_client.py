"""`connect`, and the client that it returns."""

from __future__ import annotations

import math
import os
import urllib.parse
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import ArrayLike

from ._array.handle import TRANSPOSE_SUFFIX, EagerExecutor, Handle
from ._array.remote import as_local, as_operand
from ._array.value import DeferredExecutor
from ._functions.numpy_linalg import NumPyFunctions
from ._graph.runner import Runner
from ._plan import Plan
from ._storage.store import Store
from ._storage.stored_array import Lifetime, StoredArray
from ._transport.session import Session
from ._transport.transfer_pool import TransferPool
from ._types import Array

if TYPE_CHECKING:
    from typing_extensions import Self


def connect(
    url: str | None = None,
    *,
    token: str | None = None,
    device: str | None = None,
    connections: int = 12,
    retries: int = 8,
    ttl: float = 3600,
    progress: bool = True,
) -> Client:
    """Makes a client. Nothing is sent until it is used.

    url: the server; by default $LINALGD_URL, and then http://localhost:8080.
    token: sent as a bearer token; by default $LINALGD_TOKEN.
    device: where jobs may run, such as "gpu1"; by default the server chooses.
    connections: how many connections a large array is sent over.
    retries: how often a request that meets 429 or 503 is sent again.
    ttl: the least time, in seconds, for which a handle's matrix is kept while this process sleeps, or after it dies.
    progress: whether a long transfer shows a bar, if tqdm is installed.
    """
    if connections < 1 or retries < 0 or not 0 < ttl < math.inf:
        raise ValueError("connections and ttl must be positive, and retries must not be negative")
    url = url or os.environ.get("LINALGD_URL") or "http://localhost:8080"
    session = Session(url, token or os.environ.get("LINALGD_TOKEN"), retries)
    return Client(Store(session, TransferPool(connections, progress), float(ttl)), device)


def _path(id: str) -> str:
    return "/v1/matrices/" + urllib.parse.quote(id.removesuffix(TRANSPOSE_SUFFIX), safe="")


class Client(NumPyFunctions[Array, Handle]):
    """A linalgd server, from `connect`. Any thread may use it.

    A function gives arrays if its operands are all arrays, and handles if any is a handle, unless `store` says which.
    """

    _executor: EagerExecutor

    def __init__(self, store: Store, device: str | None) -> None:
        super().__init__(EagerExecutor(Runner(store, device)))
        self._store = store

    @property
    def url(self) -> str:
        return self._store.session.url

    @property
    def last_job(self) -> dict[str, Any] | None:
        """The record of the last job that succeeded for this thread: its device, timing, steps and warnings."""
        return getattr(self._executor.runner.per_thread, "last_job", None)

    def info(self) -> dict[str, Any]:
        """The server's version, operations and limits."""
        return dict(self._store.session.json("GET", "/v1/info"))

    def devices(self) -> list[dict[str, Any]]:
        """The server's devices as they are now."""
        return list(self._store.session.json("GET", "/v1/devices")["devices"])

    def put(self, a: ArrayLike, *, triangle: Literal["lower", "upper"] | None = None, persist: bool = False) -> Handle:
        """Stores an array on the server, with its shape and dtype, except that float16 becomes float32.

        With triangle, the entries outside that triangle are not read, and are stored as zero.
        With persist it goes on the server's disk, and lasts until `delete`. Keep the handle's id, for `open`.
        """
        if isinstance(a, Handle) and a._executor is self._executor and triangle is None and not persist:
            return a._view()
        if triangle not in (None, "lower", "upper"):
            raise ValueError(f"triangle must be 'lower' or 'upper', not {triangle!r}")
        lifetime = Lifetime.PERSISTED if persist else Lifetime.HANDLE
        return self._executor.from_local(as_local(as_operand(a)), triangle, lifetime)

    def open(self, id: str) -> Handle:
        """A handle on a matrix that is stored already. Freeing it leaves the matrix there."""
        handle = Handle(
            self._executor, StoredArray(self._store.leases, self._store.session.json("GET", _path(id)), None)
        )
        return handle.mT if id.endswith(TRANSPOSE_SUFFIX) else handle

    def delete(self, id: str | Handle) -> None:
        """Deletes a stored matrix, from the disk too."""
        self._store.session.json("DELETE", id._source.path if isinstance(id, Handle) else _path(id))

    def plan(self) -> Plan:
        """Starts a job of several steps."""
        return Plan(DeferredExecutor(self._executor))

    def close(self) -> None:
        """Frees the matrix of every handle, and ends the connections and the threads."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<linalgd.Client of {self.url}>"
