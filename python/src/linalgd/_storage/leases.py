"""Keeps matrices and job records on the server for as long as Python refers to them.

The server expires what has not been used or renewed for its ttl. A lease ties an id to a Python object. A background
thread renews every lease. Once a matrix's object has been garbage collected, the next plan takes its id along to be
freed. If no plan comes soon, the thread deletes it.

A matrix that others may hold, by a pickle, a name or its id, is never deleted outright. Each holder ends a lease of its
own on the server, which deletes the matrix once nothing keeps it.
"""

from __future__ import annotations

import multiprocessing.util
import os
import queue
import threading
import time
import weakref
from collections.abc import Callable, Container
from typing import Any

from .._errors import Error
from .._transport.interrupts import created_by_call
from .._transport.session import Session, read_skipped_ids
from .._workers import call_when_terminated

# How long the deletions at exit may take. Matrices that are not deleted by then expire by their ttl.
EXIT_SECONDS = 5
# How long a renewal or a deletion waits for the server. After a sleep, an idle connection may never answer.
REPLY_TIMEOUT_SECONDS = 10
# How long unpickling waits for its lease. After that the thread takes it.
UNPICKLE_SECONDS = 1
# How often the thread checks whether a renewal is due, and how long a collected matrix waits for a plan to free it.
TICK_SECONDS = 0.1
# The least time before a request that failed is repeated.
RETRY_SECONDS = 5
# The most ids in one request.
MAX_IDS = 10_000
# The server's name for a matrix's own ttl, as the lease of the client that stored it.
CREATOR = "creator"

_EXPIRED_PICKLE = (
    "This handle came from a pickle, which keeps its matrix only until it is first loaded, or for the client's ttl. "
    "To keep the values, name or persist the handle before you pickle it, or pickle its .get(). "
    "The token must be of the same tenant too."
)

# What the thread's queue carries: "check whether to stop", "delete what has been collected", and "delete everything".
_WAKE, _SWEEP, _EXIT = "wake", "sweep", "exit"


class Lease(weakref.ref[Any]):
    """Ties an id on the server to the life of a Python object."""

    id: str
    # Its name on the server. It is None if this client stored the matrix and nobody else has the id.
    name: str | None
    # The id, with the name if that is not the creator's.
    key: str
    # Until the server has granted an unpickled matrix's lease: the tickets that keep the matrix meanwhile.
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


class LeaseRenewer:
    def __init__(self, session: Session, ttl: float) -> None:
        self.session, self._period = session, ttl / 4
        # The ttl to ask of the server. The caller's ttl must still be left if the process is suspended just before a
        # renewal, even a renewal that is one period late.
        self.server_ttl = ttl + 2 * self._period
        self._reset()
        # A new process drops the finalizers that it has inherited, or added while it unpickled its arguments.
        multiprocessing.util.register_after_fork(self, LeaseRenewer._hook_exit)
        # A weak reference, so that a client that is dropped closes its connections at once.
        weak = weakref.ref(self)
        session.is_freeing_quota = lambda since: (leases := weak()) is not None and leases._is_freeing_quota(since)

    def _reset(self) -> None:
        # A weak reference's callback can run in any code, even under a lock. set.add is safe there.
        self._collected: set[Lease] = set()
        self._messages: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._leases: dict[str, Lease] = {}
        # For each matrix, its newest lease that has a name and is not the creator's.
        self._borrowed: weakref.WeakValueDictionary[str, Lease] = weakref.WeakValueDictionary()
        # The name for such leases, and the ids that have had it. They share it so that one request renews them all.
        self._name, self._named_ids = _new_name(), set[str]()
        # For each replica that did not answer, when to try again.
        self._postponed: dict[str | None, float] = {}
        self._thread: threading.Thread | None = None
        self._last_deletion = 0.0
        self._renewal_failed = False
        self._pid = os.getpid()
        self._hook_exit()

    def _reset_if_forked(self) -> None:
        # A forked child may use its parent's matrices, but must not delete them.
        if self._pid != os.getpid():
            self._reset()

    def add(
        self, holder: object, id: str, node: str | None = None, call: int | None = None, name: str | None = None
    ) -> Lease:
        """Renews a matrix or a job for as long as holder lasts."""
        self._reset_if_forked()
        lease = Lease(holder, self._collected.add)
        lease.id, lease.node, lease.call, lease.name = id, node, call, name
        lease.key = id if name is None else f"{id} {name}"
        with self._lock:
            self._leases[lease.key] = lease
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="linalgd leases", daemon=True)
                self._thread.start()
        return lease

    def _hook_exit(self) -> None:
        """A child of multiprocessing may skip atexit, but every process runs these finalizers.

        The priority puts it after the joining of children, and of queues' threads, which may have handles to pickle.
        """
        weak = weakref.WeakMethod(self._exit)
        multiprocessing.util.Finalize(self, lambda: (end := weak()) and end(), exitpriority=-50)

    def _live_lease(self, id: str) -> tuple[Lease, Any] | tuple[None, None]:
        self._reset_if_forked()
        for lease in (self._borrowed.get(id), self._leases.get(id)):
            if lease and lease.delete_by is None and lease.key in self._leases and (holder := lease()):
                return lease, holder
        return None, None

    def holder(self, id: str) -> Any:
        """The object for whose life a matrix is renewed, or None."""
        return self._live_lease(id)[1]

    def share(self, id: str) -> None:
        """Notes that others may come to hold a matrix that this client stored."""
        if lease := self._leases.get(id):
            lease.name = CREATOR

    def _borrow(self, holder: object, id: str, node: str | None) -> Lease:
        self._reset_if_forked()
        with self._lock:
            # No matrix gets one name twice, since a request that ends its earlier lease may still be on its way.
            if id in self._named_ids or len(self._named_ids) >= MAX_IDS:
                self._name, self._named_ids = _new_name(), set()
            self._named_ids.add(id)
            name = self._name
        lease = self._borrowed[id] = self.add(holder, id, node, name=name)
        return lease

    def hold(self, holder: object, id: str, node: str | None, **options: Any) -> None:
        """Takes a lease for as long as holder lasts, unless it has one. options are the request's."""
        lease, present = self._live_lease(id)
        if lease and present is holder and lease.key != id and lease.tickets is None:
            return
        lease = self._borrow(holder, id, node)
        try:
            self._request_renewal([id], lease.name, read=read_skipped_ids, **options)
        except BaseException:
            self._collected.add(lease)
            raise

    def new_ticket(self, id: str) -> str | None:
        """Takes a lease that nobody renews, for a pickle, and gives its name."""
        call_when_terminated(self._exit)
        lease, _ = self._live_lease(id)
        if lease and (tickets := lease.tickets) is not None and not self._claim(lease):
            # This process, such as a scheduler with no token, only passes the handle on.
            return tickets.pop() if tickets else None
        self._request_renewal([id], name := _new_name(), read=read_skipped_ids)
        return name

    def redeem(self, holder: object, id: str, node: str | None, ticket: str | None) -> None:
        """Holds an unpickled matrix, and then ends its ticket. What cannot be done at once is left to the thread."""
        call_when_terminated(self._exit)
        lease, present = self._live_lease(id)
        if lease is None or present is not holder:
            lease = self._borrow(holder, id, node)
            lease.tickets = []
        with self._lock:
            if (waiting := lease.tickets) is not None and ticket:
                waiting.append(ticket)
        if waiting is not None:
            self._claim(lease)
        elif ticket:
            self._end_lease(lease, ticket)

    def _claim(self, lease: Lease) -> bool:
        """Tries briefly to take an unpickled matrix's lease, and says whether the server answered."""
        began = time.monotonic()
        if lease.node not in self._postponed:
            if self._try_renewal([lease], UNPICKLE_SECONDS):
                return True
            if time.monotonic() - began > TICK_SECONDS:
                self._postpone(lease.node, began)
        self._renewal_failed = True
        return False

    def _end_tickets(self, lease: Lease) -> None:
        with self._lock:
            tickets, lease.tickets = lease.tickets, None
        for ticket in tickets or ():
            self._end_lease(lease, ticket)

    def _end_lease(self, on: Lease, name: str) -> None:
        """Has the thread end the lease of this name on the same matrix, by giving it a holder that is collected at once."""
        self.add(set(), on.id, on.node, name=name)

    def forget(self, key: str) -> None:
        """Stops renewing a lease, without ending it. An id is the key of its creator's."""
        if self._pid == os.getpid():
            with self._lock:
                self._leases.pop(key, None)

    def delete(self, id: str) -> None:
        """Lets go of a matrix that this client stored: now, or in the background if its replica does not answer."""
        if self._pid == os.getpid() and (lease := self._leases.get(id)):
            borrowed = self._borrowed.get(id)
            self._delete_now([lease, borrowed] if borrowed and borrowed() is lease() else [lease])

    def delete_collected(self, id: str) -> None:
        """As delete, for any matrix whose holder has been collected."""
        if self._pid == os.getpid():
            self._delete_now([lease for lease in self._collected.copy() if lease.id == id])

    def _delete_now(self, leases: list[Lease]) -> None:
        try:
            self._delete(leases)
        except BaseException:
            self._collected.update(leases)
            raise

    def delete_collected_soon(self) -> None:
        """Starts to delete what has been collected, for a caller who is about to need the room."""
        if self._collected:
            self._messages.put(_SWEEP)

    def free_with(self, send: Callable[[list[str]], None], inputs: Container[str]) -> None:
        """Calls send with the ids of collected matrices that are not inputs. If it returns, they have been deleted."""
        collected = self._deletable()[:MAX_IDS] if self._pid == os.getpid() else []
        leases = [lease for lease in collected if lease.id not in inputs and lease.name is None]
        if len(leases) < len(collected) and any(lease.name for lease in collected):
            # A plan can only delete outright.
            self._messages.put(_SWEEP)
        try:
            for lease in leases:
                lease.in_plan = True
            send([lease.id for lease in leases if lease.id.startswith("m_") and lease.id in self._leases])
            self._deleted(leases)
        finally:
            for lease in leases:
                lease.in_plan = False

    def _deletable(self) -> list[Lease]:
        return [lease for lease in self._collected.copy() if not lease.in_plan and lease.node not in self._postponed]

    def _deleted(self, leases: list[Lease]) -> None:
        if leases:
            self._last_deletion = time.monotonic()
            with self._lock:
                for lease in leases:
                    self._leases.pop(lease.key, None)
                    self._collected.discard(lease)

    def _is_freeing_quota(self, since: float) -> bool:
        """Whether a matrix was deleted since then, or soon will be: a collected one, or another call's temporary."""
        if self._pid != os.getpid():
            return False
        with self._lock:
            leases = [lease for lease in self._leases.values() if lease.node not in self._postponed]
        soon = any(lease() is None or lease.call not in (None, id(created_by_call.get(None))) for lease in leases)
        return soon or self._last_deletion >= since

    def close(self) -> None:
        if self._pid == os.getpid():
            self._delete_all(self.session.restarts.timeout)
            self._messages.put(_WAKE)

    def _exit(self) -> None:
        if self._pid == os.getpid() and (thread := self._thread):
            self._messages.put(_EXIT)
            thread.join(EXIT_SECONDS)

    def _delete_all(self, seconds: float) -> None:
        """The thread goes on trying for this long, where a replica does not answer."""
        for lease in list(self._borrowed.values()):
            self._end_tickets(lease)
        with self._lock:
            leases = list(self._leases.values())
            self._postponed.clear()
        self._delete(leases)
        for lease in leases:
            lease.delete_by = time.monotonic() + seconds
        if not seconds:
            self._deleted(leases)

    def _delete(self, leases: list[Lease]) -> None:
        """Ends leases with one request for each name and replica, so that a replica that is down delays no other."""
        began = time.monotonic()
        groups: dict[tuple[str | None, str | None], list[Lease]] = {}
        for lease in leases:
            lease.delete_by = lease.delete_by or began + self.server_ttl
            if lease.tickets:
                self._end_tickets(lease)
            # A job's record is not deleted: it expires.
            if lease.id.startswith("m_") and began <= lease.delete_by and lease.key in self._leases:
                groups.setdefault((lease.node, lease.name), []).append(lease)
            else:
                self.forget(lease.key)
                self._collected.discard(lease)
        for (node, name), group in groups.items():
            for some in _batches(group):
                if node not in self._postponed and self._request_deletion(node, name, [lease.id for lease in some]):
                    self._deleted(some)
                else:
                    self._collected.update(some)

    def _request_deletion(self, node: str | None, name: str | None, ids: list[str]) -> bool:
        """Says whether the replica answered. If it did not, its deletions are put off."""
        began, deletion = time.monotonic(), {"ids": ids, "lease": name} if name else {"ids": ids}
        try:
            reply = self.session.json("DELETE", "/v1/matrices", deletion, retries=0, timeout=REPLY_TIMEOUT_SECONDS)
            answered = not (reply and reply.get("unavailable"))
        except (Error, ConnectionError) as error:
            answered = isinstance(error, Error) and error.status <= 500
        if not answered:
            self._postpone(node, began)
        return answered

    def _postpone(self, node: str | None, began: float) -> None:
        # A request to a dead replica takes seconds, so wait ten times that long.
        with self._lock:
            self._postponed[node] = time.monotonic() + max(RETRY_SECONDS, 10 * (time.monotonic() - began))

    def _run(self) -> None:
        """The background thread: deletes what has been collected, and starts each renewal when it is due."""
        renewal, renewed = None, _clocks()
        seen: set[Lease] = set()
        while True:
            try:
                message = self._messages.get(timeout=min(TICK_SECONDS, self._period / 4))
            except queue.Empty:
                message = _WAKE
            if message == _EXIT:
                self._delete_all(0)
            elif message == _SWEEP or not seen.isdisjoint(self._deletable()):
                self._delete(self._deletable())
            seen = self._collected.copy()
            with self._lock:
                self._postponed = {node: until for node, until in self._postponed.items() if until > time.monotonic()}
                # The thread ends only after an idle tick, so that a series of calls does not start a thread for each.
                if message in (_WAKE, _EXIT) and not self._leases:
                    self._thread = None
                    return
            elapsed = max(now - then for now, then in zip(_clocks(), renewed, strict=True))
            due = min(self._period, RETRY_SECONDS) if self._renewal_failed else self._period
            if elapsed >= due and not (renewal and renewal.is_alive()):
                # In a thread of its own, because it waits for any replica that is down.
                renewal, renewed = threading.Thread(target=self._renew, name="linalgd renewal", daemon=True), _clocks()
                renewal.start()

    def _renew(self) -> None:
        self._renewal_failed = False
        groups: dict[str | None, list[Lease]] = {}
        with self._lock:
            for lease in self._leases.values():
                if lease.delete_by is None and lease():
                    groups.setdefault(None if lease.name == CREATOR else lease.name, []).append(lease)
        for group in groups.values():
            for some in _batches(group):
                if not self._try_renewal(some, REPLY_TIMEOUT_SECONDS):
                    self._renewal_failed = True

    def _try_renewal(self, leases: list[Lease], timeout: float) -> bool:
        """Takes or renews leases of one name, and says whether every replica answered."""
        try:
            reply = self._request_renewal([lease.id for lease in leases], leases[0].name, retries=0, timeout=timeout)
        except (Error, ConnectionError):
            return False
        unavailable, not_found = set(reply["unavailable"]), set(reply["not_found"])
        for lease in leases:
            if lease.id in not_found:
                self.forget(lease.key)
                if lease.tickets is not None:
                    self.session.hints[lease.id] = _EXPIRED_PICKLE
            elif lease.delete_by and lease.name and lease.key != lease.id:
                # It was ended meanwhile, so this request may have taken it anew.
                self._end_lease(lease, lease.name)
            elif lease.tickets is not None and lease.id not in unavailable:
                self._end_tickets(lease)
        return not unavailable

    def _request_renewal(self, ids: list[str], name: str | None, **options: Any) -> Any:
        renewal = {"ids": ids, "ttl": self.server_ttl} | ({} if name in (None, CREATOR) else {"lease": name})
        return self.session.json("PATCH", "/v1/matrices", renewal, **options)


def _new_name() -> str:
    return os.urandom(8).hex()


def _batches(leases: list[Lease]) -> list[list[Lease]]:
    return [leases[first : first + MAX_IDS] for first in range(0, len(leases), MAX_IDS)]


def _clocks() -> tuple[float, float]:
    """Both clocks are needed: the monotonic one stops while the machine sleeps, and the wall clock can be set back."""
    return time.monotonic(), time.time()
