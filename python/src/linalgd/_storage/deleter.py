"""Ends leases on the server.

A matrix that others may hold, by a pickle, a name or its id, is never deleted outright. Each holder ends a lease of its
own, and the server deletes the matrix once nothing keeps it.
"""

from __future__ import annotations

import time

from .._errors import Error
from .._transport.session import Session
from .lease_table import REPLY_TIMEOUT_SECONDS, Lease, LeaseTable, batches


class Deleter:
    def __init__(self, session: Session, table: LeaseTable, ttl: float) -> None:
        self._session, self._table, self._ttl = session, table, ttl
        self.last_deletion = 0.0

    def delete(self, leases: list[Lease]) -> None:
        """Makes one request for each name and replica, so that a replica that is down delays no other."""
        table, began = self._table, time.monotonic()
        groups: dict[tuple[str | None, str | None], list[Lease]] = {}
        for lease in leases:
            lease.delete_by = lease.delete_by or began + self._ttl
            if lease.tickets:
                table.end_tickets(lease)
            # A job's record is not deleted: it expires.
            if lease.id.startswith("m_") and began <= lease.delete_by and lease.key in table.by_key:
                groups.setdefault((lease.node, lease.name), []).append(lease)
            else:
                table.forget(lease.key)
                table.collected.discard(lease)
        for (node, name), group in groups.items():
            for some in batches(group):
                if node not in table.postponed and self._request(node, name, [lease.id for lease in some]):
                    self.note_deleted(some)
                else:
                    table.collected.update(some)

    def delete_all(self, seconds: float) -> None:
        """Where a replica does not answer, its leases stay in the table for this long, to be tried again."""
        table = self._table
        for lease in list(table.borrowed.values()):
            table.end_tickets(lease)
        with table.lock:
            table.postponed.clear()
        self.delete(leases := table.all())
        for lease in leases:
            lease.delete_by = time.monotonic() + seconds
        if not seconds:
            self.note_deleted(leases)

    def note_deleted(self, leases: list[Lease]) -> None:
        if leases:
            self.last_deletion = time.monotonic()
            with self._table.lock:
                for lease in leases:
                    self._table.by_key.pop(lease.key, None)
                    self._table.collected.discard(lease)

    def _request(self, node: str | None, name: str | None, ids: list[str]) -> bool:
        """Says whether the replica answered. If it did not, its deletions are put off."""
        began, deletion = time.monotonic(), {"ids": ids, "lease": name} if name else {"ids": ids}
        try:
            reply = self._session.json("DELETE", "/v1/matrices", deletion, retries=0, timeout=REPLY_TIMEOUT_SECONDS)
            answered = not (reply and reply.get("unavailable"))
        except (Error, ConnectionError) as error:
            answered = isinstance(error, Error) and error.status <= 500
        if not answered:
            self._table.postpone(node, began)
        return answered
