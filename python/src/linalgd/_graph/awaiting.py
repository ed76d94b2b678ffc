"""Waits for a job in an event loop. The requests run on other threads."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

# More jobs than this take turns to be waited for, since each wait needs a thread and a connection.
MAX_WAITS = 64
TURN_SECONDS = 0.5

# Each loop's threads. Waits would fill its default executor, which the program needs too.
_executors: weakref.WeakKeyDictionary[object, ThreadPoolExecutor] = weakref.WeakKeyDictionary()


async def await_result(wait: Callable[[float], bool], result: Callable[[], Any], cancel: Callable[[], None]) -> Any:
    """Calls wait until it says that the job has ended, and gives result(). If the task is cancelled, it calls cancel."""
    # It is slow to import, and whoever awaits has done so already.
    import asyncio

    loop = asyncio.get_running_loop()
    if loop not in _executors:
        _executors[loop] = ThreadPoolExecutor(MAX_WAITS, "linalgd await")
    try:
        while not await loop.run_in_executor(_executors[loop], wait, TURN_SECONDS):
            pass
        return await asyncio.to_thread(result)
    except asyncio.CancelledError:
        await asyncio.shield(asyncio.to_thread(cancel))
        raise
