"""Keeps matrices and job records on the server for as long as Python refers to them.

The server expires what has not been used or renewed for its ttl. A lease ties an id to a Python object. A background
thread renews every lease. Once a matrix's object has been garbage collected, the next plan takes its id along to be
freed. If no plan comes soon, the thread deletes it.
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

from .._transport.interrupts import created_by_call
from .._transport.session import Session, read_skipped_ids
from .._workers import call_when_terminated
from .deleter import Deleter
from .lease_table import CREATOR, MAX_IDS, RETRY_SECONDS, Lease, LeaseTable, new_lease_name
from .renewer import Renewer

# How long the deletions at exit may take. Matrices that are not deleted by then expire by their ttl.
EXIT_SECONDS = 5
# How often the thread checks whether a renewal is due, and how long a collected matrix waits for a plan to free it.
TICK_SECONDS = 0.1

# What the thread's queue carries: "check whether to stop", "delete what has been collected", and "delete everything".
_WAKE, _SWEEP, _EXIT = "wake", "sweep", "exit"


class Leases:
    def __init__(self, session: Session, ttl: float) -> None:
        self.session, self._period = session, ttl / 4
        # The ttl to ask of the server. The caller's ttl must still be left if the process is suspended just before a
        # renewal, even a renewal that is one period late.
        self.server_ttl = ttl + 2 * self._period
        self._reset()
        # A new process drops the finalizers that it has inherited, or added while it unpickled its arguments.
        multiprocessing.util.register_after_fork(self, Leases._hook_exit)
        # A weak reference, so that a client that is dropped closes its connections at once.
        weak = weakref.ref(self)
        session.is_freeing_quota = lambda since: (leases := weak()) is not None and leases._is_freeing_quota(since)

    def _reset(self) -> None:
        self._table = LeaseTable(_weakly(self._start_thread))
        self._renewer = Renewer(self.session, self._table, self.server_ttl)
        self._deleter = Deleter(self.session, self._table, self.server_ttl)
        self._messages: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._pid = os.getpid()
        self._hook_exit()

    def _own_table(self) -> LeaseTable:
        # A forked child may use its parent's matrices, but must not delete them.
        if self._pid != os.getpid():
            self._reset()
        return self._table

    def _hook_exit(self) -> None:
        """A child of multiprocessing may skip atexit, but every process runs these finalizers.

        The priority puts it after the joining of children, and of queues' threads, which may have handles to pickle.
        """
        multiprocessing.util.Finalize(self, _weakly(self._exit), exitpriority=-50)

    def add(
        self, holder: object, id: str, node: str | None = None, call: int | None = None, name: str | None = None
    ) -> Lease:
        """Renews a matrix or a job for as long as holder lasts."""
        return self._own_table().add(holder, id, node, call, name)

    def holder(self, id: str) -> Any:
        """The object for whose life a matrix is renewed, or None."""
        return self._own_table().find(id)[1]

    def share(self, id: str) -> None:
        """Notes that others may come to hold a matrix that this client stored."""
        if lease := self._table.by_key.get(id):
            lease.name = CREATOR

    def hold(self, holder: object, id: str, node: str | None, **options: Any) -> None:
        """Takes a lease for as long as holder lasts, unless it has one. options are the request's."""
        table = self._own_table()
        lease, present = table.find(id)
        if lease and present is holder and lease.key != id and lease.tickets is None:
            return
        lease = table.borrow(holder, id, node)
        try:
            self._renewer.request([id], lease.name, read=read_skipped_ids, **options)
        except BaseException:
            table.collected.add(lease)
            raise

    def new_ticket(self, id: str) -> str | None:
        """Takes a lease that nobody renews, for a pickle, and gives its name."""
        call_when_terminated(self._exit)
        lease, _ = self._own_table().find(id)
        if lease and (tickets := lease.tickets) is not None and not self._renewer.take_unpickled(lease):
            # This process, such as a scheduler with no token, only passes the handle on.
            return tickets.pop() if tickets else None
        self._renewer.request([id], name := new_lease_name(), read=read_skipped_ids)
        return name

    def redeem(self, holder: object, id: str, node: str | None, ticket: str | None) -> None:
        """Holds an unpickled matrix, and then ends its ticket. What cannot be done at once is left to the thread."""
        call_when_terminated(self._exit)
        table = self._own_table()
        lease, present = table.find(id)
        if lease is None or present is not holder:
            lease = table.borrow(holder, id, node)
            lease.tickets = []
        with table.lock:
            if (waiting := lease.tickets) is not None and ticket:
                waiting.append(ticket)
        if waiting is not None:
            self._renewer.take_unpickled(lease)
        elif ticket:
            table.end_later(lease, ticket)

    def forget(self, key: str) -> None:
        """Stops renewing a lease, without ending it. An id is the key of its creator's."""
        if self._pid == os.getpid():
            self._table.forget(key)

    def delete(self, id: str) -> None:
        """Lets go of a matrix that this client stored: now, or in the background if its replica does not answer."""
        if self._pid == os.getpid() and (lease := self._table.by_key.get(id)):
            borrowed = self._table.borrowed.get(id)
            self._delete_now([lease, borrowed] if borrowed and borrowed() is lease() else [lease])

    def delete_collected(self, id: str) -> None:
        """As delete, for any matrix whose holder has been collected."""
        if self._pid == os.getpid():
            self._delete_now([lease for lease in self._table.collected.copy() if lease.id == id])

    def _delete_now(self, leases: list[Lease]) -> None:
        try:
            self._deleter.delete(leases)
        except BaseException:
            self._table.collected.update(leases)
            raise

    def delete_collected_soon(self) -> None:
        """Starts to delete what has been collected, for a caller who is about to need the room."""
        if self._table.collected:
            self._messages.put(_SWEEP)

    def free_with(self, send: Callable[[list[str]], None], inputs: Container[str]) -> None:
        """Calls send with the ids of collected matrices that are not inputs. If it returns, they have been deleted."""
        collected = self._table.deletable()[:MAX_IDS] if self._pid == os.getpid() else []
        leases = [lease for lease in collected if lease.id not in inputs and lease.name is None]
        if len(leases) < len(collected) and any(lease.name for lease in collected):
            # A plan can only delete outright.
            self._messages.put(_SWEEP)
        try:
            for lease in leases:
                lease.in_plan = True
            send([lease.id for lease in leases if lease.id.startswith("m_") and lease.id in self._table.by_key])
            self._deleter.note_deleted(leases)
        finally:
            for lease in leases:
                lease.in_plan = False

    def _is_freeing_quota(self, since: float) -> bool:
        """Whether a matrix was deleted since then, or soon will be: a collected one, or another call's temporary."""
        if self._pid != os.getpid():
            return False
        leases = [lease for lease in self._table.all() if lease.node not in self._table.postponed]
        soon = any(lease() is None or lease.call not in (None, id(created_by_call.get(None))) for lease in leases)
        return soon or self._deleter.last_deletion >= since

    def close(self) -> None:
        if self._pid == os.getpid():
            self._deleter.delete_all(self.session.restarts.timeout)
            self._messages.put(_WAKE)

    def _exit(self) -> None:
        if self._pid == os.getpid() and (thread := self._table.thread):
            self._messages.put(_EXIT)
            thread.join(EXIT_SECONDS)

    def _start_thread(self) -> None:
        self._table.thread = threading.Thread(target=self._run, name="linalgd leases", daemon=True)
        self._table.thread.start()

    def _run(self) -> None:
        """The background thread: deletes what has been collected, and starts each renewal when it is due."""
        table, renewal, renewed = self._table, None, _clocks()
        seen: set[Lease] = set()
        while True:
            try:
                message = self._messages.get(timeout=min(TICK_SECONDS, self._period / 4))
            except queue.Empty:
                message = _WAKE
            if message == _EXIT:
                self._deleter.delete_all(0)
            elif message == _SWEEP or not seen.isdisjoint(table.deletable()):
                self._deleter.delete(table.deletable())
            seen = table.collected.copy()
            with table.lock:
                table.postponed = {node: until for node, until in table.postponed.items() if until > time.monotonic()}
                # The thread ends only after an idle tick, so that a series of calls does not start a thread for each.
                if message in (_WAKE, _EXIT) and not table.by_key:
                    table.thread = None
                    return
            elapsed = max(now - then for now, then in zip(_clocks(), renewed, strict=True))
            due = min(self._period, RETRY_SECONDS) if self._renewer.has_failed else self._period
            if elapsed >= due and not (renewal and renewal.is_alive()):
                # In a thread of its own, because it waits for any replica that is down.
                renewal = threading.Thread(target=self._renewer.renew_all, name="linalgd renewal", daemon=True)
                renewed = _clocks()
                renewal.start()


def _weakly(method: Callable[[], None]) -> Callable[[], None]:
    """A function that calls the method, without keeping its object alive."""
    weak = weakref.WeakMethod(method)

    def call() -> None:
        if alive := weak():
            alive()

    return call


def _clocks() -> tuple[float, float]:
    """Both clocks are needed: the monotonic one stops while the machine sleeps, and the wall clock can be set back."""
    return time.monotonic(), time.time()
