"""The client on which an array is made when neither an operand nor the caller names one."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from typing import Any

from .._graph.client_graph import ClientGraph


class DefaultDevice:
    """The client of the last `connect`. If that has been dropped with all its handles, an equal one is made."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._graph: Callable[[], ClientGraph | None] = lambda: None
        # _client.py sets it to `connect`.
        self.reconnect: Callable[[], Any]
        # A client that was made here has no other owner.
        self._own_client: Any = None
        self._is_set = False

    def set(self, graph: ClientGraph, reconnect: Callable[[], Any]) -> None:
        with self._lock:
            self._graph, self.reconnect, self._own_client = weakref.ref(graph), reconnect, None
            self._is_set = True

    def set_if_unset(self, graph: ClientGraph) -> None:
        """For a client that was made for a pickle, and is never dropped."""
        if not self._is_set:
            self.set(graph, self.reconnect)

    def get(self) -> Any:
        with self._lock:
            if (graph := self._graph()) is not None:
                return graph.device
            self._own_client = self.reconnect()
            return self._own_client


DEFAULT_DEVICE = DefaultDevice()
