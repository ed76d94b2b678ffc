"""Tells the gap of a server's restart from other failures, and decides how long a request waits through it."""

from __future__ import annotations

import math
import time

from .._errors import Error

MIN_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 0.05, 2.0
# Once a wait has run out, failures that follow within this time are raised at once. One call may make many requests.
GIVEN_UP_SECONDS = 1.0


class UnreachableError(ConnectionError):
    """A connection was refused or lost, which waiting may mend. A bad certificate, for one, is not this."""


def is_gap(error: BaseException) -> bool:
    """Whether a server that is restarting, or a proxy in front of it, would give this error."""
    if not isinstance(error, Error):
        return isinstance(error, UnreachableError)
    if error.code == "http_error":
        return error.status in (502, 503, 504)
    return error.code in ("draining", "unavailable") and error.problem.get("retryable", True)


class RestartPolicy:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        # Until the server has answered once, a failure to connect more likely means a wrong URL.
        self.has_reached_server = False
        # When a request last met a gap, by the monotonic clock.
        self.last_gap = -math.inf
        self._gave_up = -math.inf

    def has_just_ended(self, since: float) -> bool:
        """Whether a request has met a gap after since, and so lately that the latest reply may be the first after it."""
        return self.last_gap > max(since, time.monotonic() - 2 * MAX_PAUSE_SECONDS)

    def pause(self, error: BaseException, since: float) -> float | None:
        """How long to pause after an error of a gap that was first met at since, or None if the wait is over."""
        now = self.last_gap = time.monotonic()
        if isinstance(error, UnreachableError) and not self.has_reached_server:
            return None
        left = since + self.timeout - now
        if left <= 0 or now - self._gave_up < GIVEN_UP_SECONDS:
            self._gave_up = now
            return None
        return min(max((now - since) / 4, MIN_PAUSE_SECONDS), MAX_PAUSE_SECONDS, left)
