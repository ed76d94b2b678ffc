"""What one process holds on the server, and what it has let go of. Nothing here makes a request."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

# How long a renewal or a deletion waits for the server. After a sleep, an idle connection may never answer.
REPLY_TIMEOUT_SECONDS = 10
# The least time before a request that failed is repeated.
RETRY_SECONDS = 5
# The most ids in one request.
MAX_IDS = 10_000
# The server's name for a matrix's own ttl, as the lease of the client that stored it.
CREATOR = "creator"


class Lease(weakref.ref[Any]):
    """Ties an id on the server to the life of a Python object."""

    id: str
    # Its name on the server. It is None if this client stored the matrix and nobody else has the id.
    name: str | None
    # The id, with the name if that is not the creator's.
    key: str
    # Until the server has granted an unpickled matrix's lease: the pickles' leases, which keep the matrix meanwhile.
    tickets: list[str] | None = None
    # The replica that has it, if the server has a name.
    node: str | None
    # Identifies the call, for a matrix that lasts only until that call returns.
    call: int | None
    # Set by the first attempt to delete it: the time after which it has expired anyway.
    delete_by: float | None = None
    # Whether a plan that frees it is on its way.
    in_plan = False

    # A weak reference's own hash is that of its object, which may be gone.
    __hash__ = object.__hash__


class LeaseTable:
    def __init__(self, start_thread: Callable[[], None]) -> None:
        """start_thread is called with the lock held, when a lease is added while `thread` is None."""
        self._start_thread = start_thread
        # The one that looks after the leases.
        self.thread: threading.Thread | None = None
        self.lock = threading.Lock()
        self.by_key: dict[str, Lease] = {}
        # A weak reference's callback can run in any code, even under a lock. set.add is safe there.
        self.collected: set[Lease] = set()
        # For each matrix, its newest lease that has a name and is not the creator's.
        self.borrowed: weakref.WeakValueDictionary[str, Lease] = weakref.WeakValueDictionary()
        # The name for such leases, and the ids that have had it. They share it so that one request renews them all.
        self._name, self._named_ids = new_lease_name(), set[str]()
        # For each replica that did not answer, when to try again.
        self.postponed: dict[str | None, float] = {}

    def add(
        self, holder: object, id: str, node: str | None = None, call: int | None = None, name: str | None = None
    ) -> Lease:
        lease = Lease(holder, self.collected.add)
        lease.id, lease.node, lease.call, lease.name = id, node, call, name
        lease.key = id if name is None else f"{id} {name}"
        with self.lock:
            self.by_key[lease.key] = lease
            if self.thread is None:
                self._start_thread()
        return lease

    def borrow(self, holder: object, id: str, node: str | None) -> Lease:
        """Adds a lease on a matrix that others may hold too."""
        with self.lock:
            # No matrix gets one name twice, since a request that ends its earlier lease may still be on its way.
            if id in self._named_ids or len(self._named_ids) >= MAX_IDS:
                self._name, self._named_ids = new_lease_name(), set()
            self._named_ids.add(id)
            name = self._name
        lease = self.borrowed[id] = self.add(holder, id, node, name=name)
        return lease

    def find(self, id: str) -> tuple[Lease, Any] | tuple[None, None]:
        """A lease that is still being renewed, and its holder."""
        for lease in (self.borrowed.get(id), self.by_key.get(id)):
            if lease and lease.delete_by is None and lease.key in self.by_key and (holder := lease()):
                return lease, holder
        return None, None

    def all(self) -> list[Lease]:
        with self.lock:
            return list(self.by_key.values())

    def deletable(self) -> list[Lease]:
        return [lease for lease in self.collected.copy() if not lease.in_plan and lease.node not in self.postponed]

    def forget(self, key: str) -> None:
        with self.lock:
            self.by_key.pop(key, None)

    def end_later(self, on: Lease, name: str) -> None:
        """Queues the end of the lease of this name on the same matrix, by giving it a holder that is collected at once."""
        self.add(set(), on.id, on.node, name=name)

    def end_tickets(self, lease: Lease) -> None:
        with self.lock:
            tickets, lease.tickets = lease.tickets, None
        for ticket in tickets or ():
            self.end_later(lease, ticket)

    def postpone(self, node: str | None, began: float) -> None:
        # A request to a dead replica takes seconds, so wait ten times that long.
        with self.lock:
            self.postponed[node] = time.monotonic() + max(RETRY_SECONDS, 10 * (time.monotonic() - began))


def new_lease_name() -> str:
    return os.urandom(8).hex()


def batches(leases: list[Lease]) -> list[list[Lease]]:
    return [leases[first : first + MAX_IDS] for first in range(0, len(leases), MAX_IDS)]
