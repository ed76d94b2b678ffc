"""Checks matrices' names before any work is done for them, and gives a call's outputs theirs."""

from __future__ import annotations

import _thread
import re
import time
from collections.abc import Iterable, Sequence
from typing import Any

from .._transport.cancel_scope import CancelScope
from .._transport.connection import GRACE_SECONDS
from .._transport.interrupts import DeferredInterrupt
from .stored_array import StoredArray

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9._-]{0,127}")
_ID = re.compile(r"[a-z]_[a-z0-9]{36}")
_NUMBER = re.compile(r"(inf|infinity|nan)([ij]|-.*[ij])?|true|false|wahr|falsch", re.IGNORECASE)


def is_id(text: str) -> bool:
    return bool(_ID.match(text))


def checked_name(name: Any) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a name must be a string, not {type(name).__name__}")
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} cannot be a name: use up to 128 letters, digits and ._-, starting with a letter")
    if is_id(name) or _NUMBER.fullmatch(name):
        raise ValueError(f"{name!r} cannot be a name, since it would be read as an id or a number")
    return name


def output_names(given: Any, count: int, store: bool | None) -> list[str | None]:
    """A call's option `name` as a name or None for each of its outputs."""
    if store is not None and not store:
        raise ValueError("name gives handles, so it cannot go with store=False")
    listed = given if isinstance(given, list | tuple) else [given]
    names = [None if name is None else checked_name(name) for name in listed]
    if len(names) != count:
        raise ValueError(f"name must list a name or None for each output: there are {count}, and it has {len(names)}")
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise ValueError(f"two outputs cannot both be named {repeated[0]!r}")
    return names


def give_names(matrices: Iterable[StoredArray], names: Sequence[str | None]) -> None:
    """Ctrl-C leaves a moment for all to be given, so that factors are not left with the pivots of an earlier call."""
    scope = CancelScope()

    def cancel_later() -> None:
        time.sleep(GRACE_SECONDS)
        scope.cancel()

    def on_signal() -> None:
        # Not threading.Timer, which takes locks that the interrupted thread may hold.
        _thread.start_new_thread(cancel_later, ())

    with DeferredInterrupt(on_signal):
        for matrix, name in zip(matrices, names, strict=True):
            if name:
                matrix.change(name=name, scope=scope)
