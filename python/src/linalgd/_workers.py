"""What is different in a child process of multiprocessing, such as a worker of a Pool, of joblib or of Dask."""

from __future__ import annotations

import contextlib
import ctypes
import multiprocessing
import os
import signal
import threading
import weakref
from collections.abc import Callable


def is_worker_process() -> bool:
    # A new process unpickles its arguments before it knows its parent.
    return bool(multiprocessing.parent_process() or getattr(multiprocessing.current_process(), "_inheriting", False))


class _Termination:
    """Runs callbacks when a worker gets SIGTERM, and then lets the signal end it.

    `with Pool()` ends its workers in that way, just after their last results. A handler in Python is not enough: it
    would not run during a long call of compiled code, or if the signal came just as the worker began to wait for a lock.
    So a thread watches for the signal too.
    """

    def __init__(self) -> None:
        self._callbacks: list[weakref.WeakMethod[Callable[[], None]]] = []
        self._is_installed = False

    def add(self, method: Callable[[], None]) -> None:
        """Does nothing outside a worker, or in one that handles SIGTERM itself."""
        if os.name != "posix" or not is_worker_process():
            return
        self._callbacks = [
            *(each for each in self._callbacks if each() not in (None, method)),
            weakref.WeakMethod(method),
        ]
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
            self._install()

    def _install(self) -> None:
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        if (taken := signal.set_wakeup_fd(writer, warn_on_full_buffer=False)) != -1:
            signal.set_wakeup_fd(taken)
            os.close(reader)
            os.close(writer)
            return
        threading.Thread(target=self._watch, args=(reader,), name="linalgd SIGTERM", daemon=True).start()
        signal.signal(signal.SIGTERM, self._end)
        self._is_installed = True
        os.register_at_fork(after_in_child=self._uninstall)

    def _uninstall(self) -> None:
        if self._is_installed:
            self._is_installed = False
            signal.set_wakeup_fd(-1)
            if signal.getsignal(signal.SIGTERM) == self._end:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def _watch(self, reader: int) -> None:
        while numbers := os.read(reader, 64):
            if signal.SIGTERM in numbers and signal.getsignal(signal.SIGTERM) == self._end:
                self._end(signal.SIGTERM, None)

    def _end(self, number: int, frame: object) -> None:
        for reference in self._callbacks:
            with contextlib.suppress(Exception):
                if callback := reference():
                    callback()
        # signal.signal works only in the main thread.
        ctypes.pythonapi.PyOS_setsig(int(number), None)
        os.kill(os.getpid(), number)


call_when_terminated = _Termination().add
