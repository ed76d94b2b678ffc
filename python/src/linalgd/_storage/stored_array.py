"""The client's record of one array that the server stores, which the REST API calls a matrix."""

from __future__ import annotations

import enum
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._errors import Error
from .._transport.cancel_scope import CancelScope
from .._transport.interrupts import created_by_call
from .._types import DType, stored_dtype
from .leases import Leases


class Lifetime(enum.Enum):
    """How long a matrix that this client stores is wanted."""

    # Until the call that stores it returns.
    CALL = enum.auto()
    # While Python refers to it, even if the process sleeps.
    HANDLE = enum.auto()
    # Until it is deleted by its id.
    PERSISTED = enum.auto()


@functools.cache
def _named_dtype(name: str) -> DType:
    return stored_dtype(np.dtype(name))


class StoredArray:
    """An array on the server, which is deleted when this object is collected.

    It is not deleted if it was there already (lifetime is None), or once the call that persisted it has succeeded.
    Nor is it while it has a name, or while another process holds it.
    """

    def __init__(self, leases: Leases, description: Mapping[str, Any], lifetime: Lifetime | None) -> None:
        self.id: str = description["id"]
        self.path = f"/v1/matrices/{self.id}"
        self.shape = tuple(description["shape"])
        self.dtype = _named_dtype(description["dtype"])
        self.fortran = description["order"] == "F"
        self.nbytes: int = description["bytes"]
        # If set, the entries outside this triangle are zero, and need not be downloaded.
        self.triangle: str | None = description.get("triangle")
        self.persisted: bool = lifetime is Lifetime.PERSISTED or description["persisted"]
        # Whether this client stored it for its own use. Anyone who has the id or the name of another may delete it.
        self.is_owned = lifetime is not None and not self.persisted
        # Whether its id has been given out, so that it may have a name, or other holders.
        self.is_shared = lifetime is None
        self._may_be_named = False
        self.leases, self._node = leases, description.get("node")
        if lifetime is not None:
            (created := created_by_call.get()).append(self)
            leases.add(self, self.id, self._node, id(created) if lifetime is Lifetime.CALL else None)

    @classmethod
    def opened(cls, leases: Leases, description: Mapping[str, Any]) -> StoredArray:
        """A matrix that is stored already. A named one is held, since its name may move."""
        if not description.get("name"):
            return cls(leases, description, None)
        matrix = cls._for_another_handle(leases, description)
        # If the name has just moved, the server keeps the matrix for some seconds, so this is in time.
        matrix.hold()
        return matrix

    @classmethod
    def unpickled(cls, leases: Leases, description: Mapping[str, Any], ticket: str | None) -> StoredArray:
        matrix = cls._for_another_handle(leases, description)
        leases.redeem(matrix, matrix.id, matrix._node, ticket)
        return matrix

    @classmethod
    def _for_another_handle(cls, leases: Leases, description: Mapping[str, Any]) -> StoredArray:
        """The object that already holds the matrix, if there is one, so that a client needs only one lease on it."""
        matrix: StoredArray = leases.holder(description["id"]) or cls(leases, description, None)
        matrix.share()
        matrix.is_owned = False
        return matrix

    def description(self) -> dict[str, Any]:
        """What the constructor needs of the server's description."""
        layout = {"shape": self.shape, "dtype": self.dtype.name, "order": "F" if self.fortran else "C"}
        place = {"id": self.id, "node": self._node, "persisted": self.persisted}
        return place | layout | {"bytes": self.nbytes, "triangle": self.triangle}

    @property
    def is_held(self) -> bool:
        """Whether this object has a lease on it."""
        return self.leases.holder(self.id) is self

    def share(self) -> str:
        """Gives its id, for use outside this client."""
        if not self.is_shared:
            self.is_shared = True
            self.leases.share(self.id)
        return self.id

    def hold(self, **options: Any) -> None:
        """Keeps it for as long as this object lasts, even if it loses its name."""
        self.leases.hold(self, self.id, self._node, **options)

    def new_ticket(self) -> str | None:
        """Keeps it for a pickle, until `unpickled` is given the ticket."""
        return self.leases.new_ticket(self.share())

    def current_name(self) -> str | None:
        """Asks the server, since anyone may move a name."""
        return self.leases.session.json("GET", self.path).get("name") if self.is_shared else None

    def expect_name(self, **options: Any) -> None:
        """Call it before the server names the matrix. It then outlives this object, and this object its name."""
        self.share()
        self.hold(**options)
        self.is_owned, self._may_be_named = False, True

    def change(self, name: str | None = None, persist: bool = False, scope: CancelScope | None = None) -> None:
        """Gives it a name, or none for "", and persists it if asked to. It keeps its id."""
        before = self._may_be_named
        try:
            self.share()
            if name is not None:
                self.expect_name(scope=scope)
            change = ({} if name is None else {"name": name}) | ({"persist": True} if persist else {})
            self.persisted = self.leases.session.json("PATCH", self.path, change, scope=scope)["persisted"]
        except Error:
            self._may_be_named = before
            raise
        self.is_owned = False

    def delete(self) -> None:
        """Deletes the matrix if it is this object's to delete."""
        self.leases.delete(self.id)

    # `atomically` calls one or both of these when the call that created the array ends: on success, and on failure.
    def _commit(self) -> None:
        if self.persisted:
            self.leases.forget(self.id)

    def _roll_back(self) -> None:
        if self.persisted and not self._may_be_named:
            self.leases.add(self, self.id, self._node)
        self.delete()
