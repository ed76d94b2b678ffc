"""Takes and renews leases on the server."""

from __future__ import annotations

import time
from typing import Any

from .._errors import Error
from .._transport.session import Session
from .lease_table import CREATOR, REPLY_TIMEOUT_SECONDS, Lease, LeaseTable, batches

# How long unpickling waits for its lease. After that, the next renewal takes it.
UNPICKLE_SECONDS = 1
# A request that fails sooner than this is cheap enough to repeat for the next pickle.
QUICK_FAILURE_SECONDS = 0.1

_EXPIRED_PICKLE = (
    "This handle came from a pickle, which keeps its matrix only until it is first loaded, or for the client's ttl. "
    "To keep the values, name or persist the handle before you pickle it, or pickle its .get(). "
    "The token must be of the same tenant too."
)


class Renewer:
    def __init__(self, session: Session, table: LeaseTable, ttl: float) -> None:
        self._session, self._table, self._ttl = session, table, ttl
        # Whether a lease could not be taken or renewed since the last renewal of all began.
        self.has_failed = False

    def request(self, ids: list[str], name: str | None, **options: Any) -> Any:
        renewal = {"ids": ids, "ttl": self._ttl} | ({} if name in (None, CREATOR) else {"lease": name})
        return self._session.json("PATCH", "/v1/matrices", renewal, **options)

    def renew_all(self) -> None:
        self.has_failed = False
        groups: dict[str | None, list[Lease]] = {}
        for lease in self._table.all():
            if lease.delete_by is None and lease():
                groups.setdefault(None if lease.name == CREATOR else lease.name, []).append(lease)
        for group in groups.values():
            for some in batches(group):
                if not self._try_renewal(some, REPLY_TIMEOUT_SECONDS):
                    self.has_failed = True

    def take_unpickled(self, lease: Lease) -> bool:
        """Tries briefly to take an unpickled matrix's lease, and says whether the server answered."""
        began = time.monotonic()
        if lease.node not in self._table.postponed:
            if self._try_renewal([lease], UNPICKLE_SECONDS):
                return True
            if time.monotonic() - began > QUICK_FAILURE_SECONDS:
                self._table.postpone(lease.node, began)
        self.has_failed = True
        return False

    def _try_renewal(self, leases: list[Lease], timeout: float) -> bool:
        """Takes or renews leases of one name, and says whether every replica answered."""
        try:
            reply = self.request([lease.id for lease in leases], leases[0].name, retries=0, timeout=timeout)
        except (Error, ConnectionError):
            return False
        unavailable, not_found = set(reply["unavailable"]), set(reply["not_found"])
        for lease in leases:
            if lease.id in not_found:
                self._table.forget(lease.key)
                if lease.tickets is not None:
                    self._session.hints[lease.id] = _EXPIRED_PICKLE
            elif lease.delete_by and lease.name and lease.key != lease.id:
                # It was ended meanwhile, so this request may have taken it anew.
                self._table.end_later(lease, lease.name)
            elif lease.tickets is not None and lease.id not in unavailable:
                self._table.end_tickets(lease)
        return not unavailable
