"""Draws a job's progress in a notebook or on a terminal, with no library but IPython's own."""

from __future__ import annotations

import html
import shutil
import sys
from collections.abc import Callable
from typing import Any, Protocol

from .._workers import is_worker_process

BAR_CELLS = 20


class Bar(Protocol):
    def show(self, text: str, fraction: float) -> None: ...

    def clear(self) -> None: ...


class NotebookBar:
    def __init__(self) -> None:
        self._display: Any = None

    def show(self, text: str, fraction: float) -> None:
        markup = f'<progress value="{fraction:.3f}"></progress> {fraction:.0%} {html.escape(text)}'
        bundle = {"text/html": markup, "text/plain": f"{fraction:.0%} {text}"}
        if self._display is None:
            self._display = sys.modules["IPython.display"].display(bundle, raw=True, display_id=True)
        else:
            self._display.update(bundle, raw=True)

    def clear(self) -> None:
        if self._display is not None:
            self._display.update({"text/html": "", "text/plain": ""}, raw=True)


class TerminalBar:
    def __init__(self) -> None:
        self._width = 0

    def show(self, text: str, fraction: float) -> None:
        line = f"{fraction:4.0%} [{'#' * round(fraction * BAR_CELLS):{BAR_CELLS}}] {printable(text)}"
        # A line that wrapped could not be drawn over.
        line = line[: shutil.get_terminal_size().columns - 1].ljust(self._width)
        self._width = len(line)
        print(f"\r{line}", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        print(f"\r{' ' * self._width}\r", end="", file=sys.stderr, flush=True)


def bar_for_this_process() -> Callable[[], Bar] | None:
    """The kind of bar that someone would see. A log gets none, and nor do workers, which share one terminal."""
    if is_worker_process():
        return None
    if "IPython.display" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return NotebookBar
    try:
        return TerminalBar if sys.stderr.isatty() else None
    except (AttributeError, ValueError):
        # It is None or closed.
        return None


def printable(text: str) -> str:
    """Text with escapes in place of the characters that a terminal would act on."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
