"""Keeps stored matrices alive while Python refers to them, and deletes them when it no longer does."""

from __future__ import annotations

import atexit
import contextlib
import os
import queue
import threading
import time
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._errors import Error, NotFoundError
from ._session import Session, read_json

# At exit, a server that does not answer is left to its matrices' time to live.
EXIT_SECONDS = 5
# How often the thread looks whether it still has anything to keep, and the message that makes it look now.
IDLE_SECONDS, _LOOK = 5, ""


class Stored:
    """A matrix on the server. If it is owned, it is deleted when this object is collected."""

    def __init__(self, keeper: Keeper, description: Mapping[str, Any], owned: bool = True) -> None:
        self.id: str = description["id"]
        self.path = f"/v1/matrices/{self.id}"
        self.shape, self.dtype = tuple(description["shape"]), np.dtype("<" + np.dtype(description["dtype"]).str[1:])
        self.fortran = description["order"] == "F"
        self.nbytes: int = description["bytes"]
        # If set, the rest is known to be zero and need not travel.
        self.triangle: str | None = description.get("triangle")
        self.handles: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._keeper = keeper
        self._finalizer = weakref.finalize(self, keeper.collected.put, self.path)
        if owned:
            keeper.keep(self.path)
        else:
            self._finalizer.detach()

    def disown(self) -> None:
        self._finalizer.detach()
        self._keeper.forget(self.path)

    def delete(self) -> None:
        if self._finalizer.detach():
            self._keeper.delete(self.path)


class Keeper:
    def __init__(self, session: Session, ttl: float) -> None:
        self._session, self._ttl = session, ttl
        self._reset()

    def _reset(self) -> None:
        # A finalizer can run in the middle of anything, and a put to a SimpleQueue is the one thing that is safe there.
        self.collected: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._paths: set[str] = set()
        self._thread: threading.Thread | None = None
        self._pid = os.getpid()

    def keep(self, path: str) -> None:
        if self._pid != os.getpid():
            # A forked child may use its parent's matrices, but must not delete them.
            self._reset()
        with self._lock:
            self._paths.add(path)
            if self._thread is None:
                self._thread = threading.Thread(target=self._tend, name="linalgd keeper", daemon=True)
                self._thread.start()
                atexit.register(self._exit)

    def delete(self, path: str) -> None:
        """A matrix that cannot be deleted now is left to expire."""
        if self._pid != os.getpid() or path not in self._paths:
            return
        try:
            with contextlib.suppress(Error, ConnectionError):
                self._session.request("DELETE", path, read_json, retries=0)
        except KeyboardInterrupt:
            self.collected.put(path)
            raise
        self.forget(path)

    def close(self) -> None:
        self._delete_all()
        self.collected.put(_LOOK)

    def _delete_all(self) -> None:
        with self._lock:
            paths = list(self._paths)
        for path in paths:
            self.delete(path)

    def forget(self, path: str) -> None:
        with self._lock:
            self._paths.discard(path)

    def _exit(self) -> None:
        if self._pid == os.getpid() and (thread := self._thread):
            self.collected.put(None)
            thread.join(EXIT_SECONDS)

    def _tend(self) -> None:
        due = time.monotonic() + self._ttl / 4
        while True:
            try:
                path = self.collected.get(timeout=min(max(0, due - time.monotonic()), IDLE_SECONDS))
            except queue.Empty:
                path = _LOOK
            if path is None:
                self._delete_all()
                return
            self.delete(path)
            with self._lock:
                if path == _LOOK and not self._paths:
                    self._thread = None
                    atexit.unregister(self._exit)
                    return
                if time.monotonic() < due:
                    continue
                due, renewals = time.monotonic() + self._ttl / 4, list(self._paths)
            for path in renewals:
                self._renew(path)

    def _renew(self, path: str) -> None:
        try:
            self._session.json("PATCH", path, {"ttl": self._ttl})
        except NotFoundError:
            self.forget(path)
        except (Error, ConnectionError):
            # There are three more chances before it expires.
            pass
