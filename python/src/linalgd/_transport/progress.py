"""Shows the progress of a call that takes long.

A call's request has a tag, by which another thread finds its job while the request is still waiting. So a short call
pays only for a header and an entry in a dict.
"""

from __future__ import annotations

import contextlib
import contextvars
import os
import threading
import time
from collections.abc import Callable
from typing import Any

from .._errors import Error
from .progress_bar import Bar
from .restarts import is_gap
from .session import Session

TAG_HEADER = "Linalgd-Tag"
BAR_AFTER_SECONDS = 1.0
TICK_SECONDS = 0.25
REPLY_TIMEOUT_SECONDS = 2


class WatchedCall:
    """The bar shows within `with`, for the job of any request that has `headers`."""

    __slots__ = ("_watcher", "bar", "began", "headers", "tag")

    def __init__(self, watcher: ProgressWatcher) -> None:
        self._watcher = watcher
        self.tag = os.urandom(8).hex() if watcher.new_bar else ""
        self.headers = {TAG_HEADER: self.tag} if self.tag else {}
        self.began = time.monotonic()
        self.bar: Bar | None = None

    def restart_clock(self) -> None:
        """For a new wait for the same job, which may itself be short."""
        self.began = time.monotonic()

    def __enter__(self) -> None:
        if self.tag:
            self._watcher.add(self)

    def __exit__(self, *exception: object) -> None:
        if self.tag:
            self._watcher.remove(self)


class ProgressWatcher:
    """Has one bar, for the oldest call. Its thread starts with the first call, and ends when there are none."""

    def __init__(self, session: Session, new_bar: Callable[[], Bar] | None) -> None:
        self._session, self.new_bar = session, new_bar
        self._pid = os.getpid()
        # Held to draw, and to start or end the thread, but never during a request.
        self._lock = threading.RLock()
        # Each call with its thread's context, by which a notebook's kernel knows the cell that an output belongs to.
        self._calls: dict[WatchedCall, contextvars.Context] = {}
        self._thread: threading.Thread | None = None

    def add(self, call: WatchedCall) -> None:
        # A forked child shows no bar.
        if self._pid == os.getpid():
            with self._lock:
                self._calls[call] = contextvars.copy_context()
                if self._thread is None:
                    thread = threading.Thread(target=self._run, name="linalgd progress", daemon=True)
                    # A thread cannot start once Python is exiting.
                    with contextlib.suppress(RuntimeError):
                        thread.start()
                        self._thread = thread

    def remove(self, call: WatchedCall) -> None:
        if call in self._calls and self._pid == os.getpid():
            with self._lock:
                self._calls.pop(call, None)
                bar, call.bar = call.bar, None
                if bar:
                    with contextlib.suppress(OSError, ValueError):
                        bar.clear()

    def _run(self) -> None:
        while True:
            time.sleep(TICK_SECONDS)
            with self._lock:
                if not self._calls:
                    self._thread = None
                    return
                call = next(iter(self._calls))
            if time.monotonic() - call.began >= BAR_AFTER_SECONDS:
                self._update(call)

    def _update(self, call: WatchedCall) -> None:
        try:
            target = f"/v1/jobs?tag={call.tag}&limit=1"
            jobs = self._session.json("GET", target, retries=0, timeout=REPLY_TIMEOUT_SECONDS)["items"]
        except (Error, ConnectionError) as error:
            if is_gap(error):
                self._show(call, "waiting for the server", 0)
            return
        if jobs and jobs[0]["state"] in ("queued", "running"):
            self._show(call, *_describe(jobs[0]))
        elif jobs and jobs[0].get("error", {}).get("code") != "draining":
            self.remove(call)

    def _show(self, call: WatchedCall, text: str, fraction: float) -> None:
        text += f", {time.monotonic() - call.began:.0f} s"
        # A stream that has been closed must not end the thread.
        with self._lock, contextlib.suppress(OSError, ValueError):
            if call in self._calls and self.new_bar:
                call.bar = call.bar or self.new_bar()
                others = f" (and {len(self._calls) - 1} more)" if len(self._calls) > 1 else ""
                self._calls[call].run(call.bar.show, text + others, fraction)


def _describe(job: dict[str, Any]) -> tuple[str, float]:
    if not (progress := job.get("progress")):
        return job["state"], 0
    return f"{progress['op']}, step {progress['step'] + 1} of {progress['steps']}", progress["fraction"]
