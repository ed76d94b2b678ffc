"""Threads that move pieces over several connections at once."""

from __future__ import annotations

import os
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent import futures
from typing import Any

from ._session import Abort

Task = Callable[[Abort], object]
Inbox = queue.SimpleQueue[tuple[Callable[[], None], futures.Future[None]] | None]

BAR_AFTER_SECONDS = 1.0
IDLE_SECONDS = 5.0


class Crew:
    """A ThreadPoolExecutor never retires a thread, and starts new ones while others are idle."""

    def __init__(self, connections: int, progress: bool) -> None:
        self.connections, self._progress = connections, progress
        self._reset()

    def _reset(self) -> None:
        self._lock, self._pid = threading.Lock(), os.getpid()
        self._idle: list[Inbox] = []

    def dismiss(self) -> None:
        """Ends the threads that are idle."""
        with self._lock:
            while self._idle:
                self._idle.pop().put(None)

    def _start(self, work: Callable[[], None]) -> futures.Future[None]:
        future: futures.Future[None] = futures.Future()
        with self._lock:
            inbox = self._idle.pop() if self._idle else None
        if inbox is None:
            inbox = queue.SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), name="linalgd crew", daemon=True).start()
        inbox.put((work, future))
        return future

    def _serve(self, inbox: Inbox) -> None:
        while self._serve_once(inbox):
            pass

    def _serve_once(self, inbox: Inbox) -> bool:
        try:
            order = inbox.get(timeout=IDLE_SECONDS)
        except queue.Empty:
            with self._lock:
                if spare := inbox in self._idle:
                    self._idle.remove(inbox)
            return not spare
        if order is None:
            return False
        (work, future), failure = order, None
        try:
            work()
        except Exception as error:  # noqa: BLE001
            failure = error
        # Idle first, so that the caller's next transfer finds this thread.
        with self._lock:
            self._idle.append(inbox)
        future.set_exception(failure) if failure else future.set_result(None)
        return True

    def run(self, tasks: Iterable[Task], label: str = "", total: int = 0, meanwhile: Task = lambda _: None) -> None:
        """Starts the tasks in order, and does meanwhile itself. total is the bytes that they are to move.

        After a failure, or Ctrl-C, it returns only when no task is still touching an array.
        """
        if self._pid != os.getpid():
            self._reset()
        waiting, abort = deque(tasks), Abort()

        def work() -> None:
            while not abort.event.is_set():
                try:
                    task = waiting.popleft()
                except IndexError:
                    return
                task(abort)

        workers: list[futures.Future[None]] = []
        bar, wants_bar = None, self._progress and total > 0
        try:
            workers.extend(self._start(work) for _ in range(min(self.connections, len(waiting))))
            meanwhile(abort)
            began = time.monotonic()
            while True:
                done, running = futures.wait(workers, 0.1, futures.FIRST_EXCEPTION)
                for worker in done:
                    worker.result()
                if not running:
                    return
                moved = min(abort.moved(), total)
                if wants_bar and time.monotonic() - began > BAR_AFTER_SECONDS:
                    bar, wants_bar = _open_bar(label, total, moved), False
                if bar is not None:
                    bar.update(moved - bar.n)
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
