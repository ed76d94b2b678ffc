"""Cancels a group of requests, and counts their bytes."""

from __future__ import annotations

import threading

from .connection import Connection


class CancelScope:
    """A group of requests on several threads. Another thread can count their bytes, or cancel them all."""

    def __init__(self) -> None:
        self.cancelled = False
        # A signal handler may call cancel while its own thread is inside this class, where an Event would deadlock.
        # So the lock is reentrant, and pause waits on a plain lock that cancel releases.
        self._lock = threading.RLock()
        self._until_cancelled = threading.Lock()
        self._until_cancelled.acquire()
        # Each connection in use, with its byte count when it joined. _moved has the bytes of the requests that ended.
        self._connections: dict[Connection, int] = {}
        self._moved = 0

    def bytes_moved(self) -> int:
        with self._lock:
            return self._moved + sum(connection.bytes_moved - start for connection, start in self._connections.items())

    def pause(self, seconds: float) -> None:
        if self._until_cancelled.acquire(timeout=seconds):
            self._until_cancelled.release()

    def cancel(self) -> None:
        with self._lock:
            first, self.cancelled = not self.cancelled, True
            if first:
                self._until_cancelled.release()
            for connection in self._connections:
                connection.interrupt()

    def watch(self, connection: Connection) -> None:
        with self._lock:
            self._connections[connection] = connection.bytes_moved
            if self.cancelled:
                connection.interrupt()

    def unwatch(self, connection: Connection) -> None:
        with self._lock:
            self._moved += connection.bytes_moved - self._connections.pop(connection, connection.bytes_moved)
