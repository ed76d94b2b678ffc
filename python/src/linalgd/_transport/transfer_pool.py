"""Runs the requests of one upload or download on several threads, with a progress bar."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from concurrent import futures
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .cancel_scope import CancelScope
from .interrupts import DeferredInterrupt

Task = Callable[[CancelScope], object]

BAR_AFTER_SECONDS = 1.0
MAX_IDLE_EXECUTORS = 4

# Python joins every executor's threads before it runs atexit, but a daemon thread's transfer must not hold up the exit.
_daemon_transfers: weakref.WeakSet[CancelScope] = weakref.WeakSet()
_exiting = threading.Event()


def _end_daemon_transfers() -> None:
    _exiting.set()
    for scope in list(_daemon_transfers):
        scope.cancel()


threading._register_atexit(_end_daemon_transfers)  # type: ignore[attr-defined]


class TransferPool:
    """Reusable threads. Each transfer gets an executor of its own, so one that waits for a long job delays no other."""

    def __init__(self, connections: int, progress: bool) -> None:
        self.connections, self._progress = connections, progress
        # An executor's threads end when it is collected.
        self._idle: deque[ThreadPoolExecutor] = deque(maxlen=MAX_IDLE_EXECUTORS)
        self._pid = os.getpid()

    def close(self) -> None:
        """Ends the threads that are idle."""
        self._idle.clear()

    def _take_executor(self) -> ThreadPoolExecutor:
        if self._pid != os.getpid():
            # A forked child has none of its parent's threads.
            self._pid = os.getpid()
            self._idle.clear()
        try:
            return self._idle.pop()
        except IndexError:
            return ThreadPoolExecutor(self.connections, "linalgd transfer")

    def run(self, tasks: Iterable[Task], label: str, total: int, meanwhile: Task = lambda _: None) -> None:
        """Runs the tasks in order on other threads, while this one calls `meanwhile`. They will move total bytes.

        A task's failure does not interrupt `meanwhile`. After a failure, or Ctrl-C, run returns only when no task is
        still using an array.
        """
        waiting, scope = deque(tasks), CancelScope()

        def work() -> None:
            while not scope.cancelled:
                try:
                    task = waiting.popleft()
                except IndexError:
                    return
                task(scope)

        workers: list[futures.Future[None]] = []
        # Ctrl-C inside concurrent.futures can leave one of its locks held for good.
        with DeferredInterrupt(scope.cancel):
            executor = self._take_executor()
            if threading.current_thread().daemon:
                _daemon_transfers.add(scope)
            try:
                try:
                    workers.extend(executor.submit(work) for _ in range(min(self.connections, len(waiting))))
                except RuntimeError:
                    # Executors take no work once the main thread has ended, so this thread does it below.
                    pass
                meanwhile(scope)
                if not workers:
                    work()
                self._wait_with_progress(workers, scope, label, total)
            finally:
                ended_by_exit = scope.cancelled and _exiting.is_set()
                scope.cancel()
                futures.wait(workers)
                self._idle.append(executor)
                if ended_by_exit:
                    raise SystemExit

    def _wait_with_progress(
        self, workers: list[futures.Future[None]], scope: CancelScope, label: str, total: int
    ) -> None:
        """Waits until the workers have finished or one has failed, with a progress bar if that takes long."""
        bar, wants_bar, began = None, self._progress and total > 0, time.monotonic()
        try:
            while True:
                done, running = futures.wait(workers, 0.1, futures.FIRST_EXCEPTION)
                for worker in done:
                    worker.result()
                if not running:
                    return
                moved = min(scope.bytes_moved(), total)
                if wants_bar and time.monotonic() - began > BAR_AFTER_SECONDS:
                    bar, wants_bar = _open_bar(label, total, moved), False
                if bar is not None:
                    bar.update(moved - bar.n)
        finally:
            if bar is not None:
                bar.close()


def _open_bar(label: str, total: int, moved: int) -> Any:
    try:
        from tqdm.auto import tqdm
    except ImportError:
        return None
    return tqdm(desc=label, total=total, initial=moved, unit="B", unit_scale=True, leave=False)
