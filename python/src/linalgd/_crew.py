"""Threads that move pieces over several connections at once."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent import futures
from typing import Any

from ._session import Abort

# A task returns the bytes that it moved.
Task = Callable[[Abort], int]

BAR_AFTER_SECONDS = 1.0


class Crew:
    def __init__(self, connections: int, progress: bool) -> None:
        self.connections, self._progress = connections, progress
        self._hire()

    def _hire(self) -> None:
        # Threads start only when needed. There may be many, so that one caller's wait for a job holds up no other.
        self._threads = futures.ThreadPoolExecutor(32 * self.connections, "linalgd")
        self._pid = os.getpid()

    def run(
        self,
        tasks: Iterable[Task],
        label: str = "",
        total: int = 0,
        meanwhile: Callable[[Abort], object] = lambda _: None,
    ) -> None:
        """Starts the tasks in order. After a failure, or Ctrl-C, it returns only when none is still touching an array."""
        if self._pid != os.getpid():
            self._hire()
        queue, abort = deque(tasks), Abort()
        moved: list[int] = []

        def work() -> None:
            while not abort.event.is_set():
                try:
                    task = queue.popleft()
                except IndexError:
                    return
                moved.append(task(abort))

        workers: list[futures.Future[None]] = []
        bar, wants_bar, began = None, self._progress, time.monotonic()
        try:
            workers.extend(self._threads.submit(work) for _ in range(min(self.connections, len(queue))))
            meanwhile(abort)
            while True:
                done, running = futures.wait(workers, 0.1, futures.FIRST_EXCEPTION)
                for worker in done:
                    worker.result()
                if not running:
                    return
                if not any(moved):
                    began = time.monotonic()
                elif wants_bar and time.monotonic() - began > BAR_AFTER_SECONDS:
                    bar, wants_bar = _open_bar(label, total, sum(moved)), False
                if bar is not None:
                    bar.update(sum(moved) - bar.n)
        finally:
            abort.fire()
            futures.wait(workers)
            if bar is not None:
                bar.close()


def _open_bar(label: str, total: int, moved: int) -> Any:
    try:
        from tqdm.auto import tqdm
    except ImportError:
        return None
    return tqdm(desc=label, total=total, initial=moved, unit="B", unit_scale=True, leave=False)
