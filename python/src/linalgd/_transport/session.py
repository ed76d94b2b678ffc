"""Requests to one server: a pool of connections, retries, waiting through restarts, and problems as exceptions."""

from __future__ import annotations

import contextlib
import functools
import json
import math
import os
import random
import threading
import time
import urllib.parse
import weakref
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .._errors import Error, from_problem, from_reply
from .._types import T
from .cancel_scope import CancelScope
from .connection import Buffer, Connection, ResponseHead
from .interrupts import DeferredInterrupt
from .restarts import RestartPolicy, UnreachableError, is_gap

FIRST_BACKOFF_SECONDS = 0.1
MAX_BACKOFF_SECONDS = 30.0
# The first pause if the server is full but this client is deleting matrices, which is quick and usually makes the room.
DELETION_SECONDS = 0.01
# The server's limit on a request's `wait` parameter.
MAX_WAIT_SECONDS = 50
# A server that kept a request for this long before it began to drain was up meanwhile, so that is a new gap.
NEW_GAP_SECONDS = 10
# A connection that was closed while idle fails sooner than this. One that fails later was cut in mid-request.
IDLE_CLOSE_SECONDS = 1

_NOT_DEFERRED = contextlib.nullcontext()


def read_json(connection: Connection, head: ResponseHead) -> Any:
    return json.loads(connection.read(head.length).decode()) if head.length else None


def read_skipped_ids(connection: Connection, head: ResponseHead) -> Any:
    """Reads the reply to a renewal of many ids. If a replica did not answer, the request counts as refused."""
    reply = read_json(connection, head)
    if not reply["unavailable"]:
        return reply
    detail = f"the replica that holds {reply['unavailable'][0]} did not answer"
    return _Failure(from_problem({"status": 503, "code": "unavailable", "detail": detail, "retryable": True}))


def with_query(path: str, query: Mapping[str, str]) -> str:
    return f"{path}?{'&'.join(map(_encode_field, query.items()))}" if query else path


@functools.lru_cache(256)
def _encode_field(field: tuple[str, str]) -> str:
    return urllib.parse.urlencode([field])


class Session:
    def __init__(self, url: str, token: str | None, retries: int, restart_timeout: float) -> None:
        parts = urllib.parse.urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.username:
            raise ValueError(f"the server's URL must be like http://gpu-node:8080, not {url!r}")
        self._netloc = parts.netloc
        self.set_token(token)
        self._prefix = urllib.parse.quote(parts.path.rstrip("/"), safe="/%")
        self.url = f"{parts.scheme}://{parts.netloc}{self._prefix}"
        self._host, self._port, self._tls = parts.hostname, parts.port or 80, None
        if parts.scheme == "https":
            import ssl

            self._port, self._tls = parts.port or 443, ssl.create_default_context()
        self.retries = retries
        self.restarts = RestartPolicy(restart_timeout if retries else 0)
        # Advice that the server cannot give, under an error's code, an id that it lacks, or "unreachable".
        self.hints: dict[str, str] = {}
        self._idle: deque[Connection] = deque()
        self._pid = os.getpid()
        # Connection has no __del__, because Python discards a KeyboardInterrupt that is raised inside one.
        weakref.finalize(self, _close_all, self._idle)
        # Tells whether this client has deleted a matrix since a given time, or is about to. If so, a request that met
        # quota_exceeded is worth repeating.
        self.is_freeing_quota: Callable[[float], bool] = lambda since: False

    def set_token(self, token: str | None) -> None:
        if token is not None and not (token.isascii() and token.isprintable()):
            raise ValueError("the token must be one line of ASCII")
        self.token = token
        self._headers = f"Host: {self._netloc}\r\n" + (f"Authorization: Bearer {token}\r\n" if token else "")

    def close(self) -> None:
        """Closes the idle connections. A later request makes a new one."""
        _close_all(self._idle)

    def _take_idle(self) -> Connection | None:
        if self._pid != os.getpid():
            # A forked child shares its parent's sockets, and would read its replies.
            self.close()
            self._pid = os.getpid()
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def json(self, method: str, target: str, value: object = None, read: Any = read_json, **options: Any) -> Any:
        """A request whose body, if it has one, is value as JSON. The options are those of `request`."""
        if value is None:
            return self.request(method, target, read, **options)
        body, headers = [json.dumps(value).encode()], {"Content-Type": "application/json"}
        return self.request(method, target, read, body, headers, **options)

    def request(
        self,
        method: str,
        target: str,
        read: Callable[[Connection, ResponseHead], T],
        body: Sequence[Buffer] = (),
        headers: Mapping[str, str] | None = None,
        scope: CancelScope | None = None,
        retries: int | None = None,
        retry_when_full: bool = True,
        timeout: float | None = None,
        on_interrupt: Callable[[Connection], None] | None = None,
        give_up_at: float = math.inf,
    ) -> T:
        """Makes a request and returns read(reply). It retries after 429 or 503, and raises any other error.

        It waits through a restart of the server, unless retries is 0, but not past give_up_at on the monotonic clock.
        Without retry_when_full, `busy` and `quota_exceeded` are not retried. A request that creates something passes
        on_interrupt, which ends it early. Ctrl-C is then raised only after read has had the reply, and so the new id.
        """
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items()) if headers else ""
        length = sum(map(len, body))
        start = f"{method} {self._prefix}{target} HTTP/1.1\r\n{self._headers}{lines}Content-Length: {length}\r\n\r\n"
        message, attempt = [start.encode(), *body], 0
        retries = self.retries if retries is None else retries
        gap_began = None
        while True:
            began = time.monotonic()
            try:
                reply = self._exchange(message, read, scope, timeout, on_interrupt)
            except UnreachableError as lost:
                reply = _Failure(lost)
            if not isinstance(reply, _Failure):
                return reply
            error, retry_after = reply
            try:
                pause = None
                if not retries or (scope and scope.cancelled):
                    pass
                elif is_gap(error) and self.restarts.timeout:
                    now = time.monotonic()
                    is_new = getattr(error, "code", "") == "draining" and now - began > NEW_GAP_SECONDS
                    gap_began = now if gap_began is None or is_new else gap_began
                    if (pause := self.restarts.pause(error, gap_began)) is not None:
                        pause = min(max(pause, retry_after), give_up_at - now) if now < give_up_at else None
                    # Behind a balancer, a new connection may reach another replica.
                    self.close()
                elif isinstance(error, Error) and attempt < retries:
                    pause = self._backoff(error, retry_after, attempt, began, retry_when_full)
                    attempt += 1
                if pause is None:
                    raise self._with_hint(error)
            finally:
                # Break the cycle through the traceback, which would delay freeing the handles in its frames.
                del error, reply
            # The jitter keeps clients that were refused together from coming back together.
            (scope or CancelScope()).pause(pause * _JITTER.uniform(1, 1.25))

    def _backoff(self, error: Error, least: int, attempt: int, began: float, retry_when_full: bool) -> float | None:
        """How long to pause before a refused request is sent again, or None if it should not be."""
        is_full = error.code in ("busy", "quota_exceeded")
        is_freeing = is_full and self.is_freeing_quota(began)
        transient = error.status in (429, 503) and error.problem.get("retryable", True)
        if not (transient or (is_freeing and error.code == "quota_exceeded")) or (is_full and not retry_when_full):
            return None
        if attempt == 0 and is_freeing:
            return DELETION_SECONDS
        return min(max(least, FIRST_BACKOFF_SECONDS * 2.0**attempt), MAX_BACKOFF_SECONDS)

    def _with_hint(self, error: Exception) -> Exception:
        if isinstance(error, Error):
            for subject, hint in self.hints.copy().items():
                if subject == error.code or (subject.startswith("m_") and subject in error.problem.get("detail", "")):
                    error.problem["hint"] = hint
        return error

    def _exchange(
        self,
        message: list[Buffer],
        read: Callable[[Connection, ResponseHead], T],
        scope: CancelScope | None,
        timeout: float | None,
        on_interrupt: Callable[[Connection], None] | None,
    ) -> T | _Failure:
        reused = self._take_idle()
        connection = reused or self._connect(timeout)
        head, finished, began = None, False, time.monotonic()
        try:
            if scope:
                scope.watch(connection)
            connection.set_timeout(timeout)
            connection.request_sent = False
            # Spinning while other threads work would only take the GIL from them.
            polls = not scope and threading.current_thread() is threading.main_thread()
            with DeferredInterrupt(functools.partial(on_interrupt, connection)) if on_interrupt else _NOT_DEFERRED:
                head = _send_and_read_head(connection, message, polls)
                self.restarts.has_reached_server = True
                result = read(connection, head) if head.status < 300 else _read_failure(connection, head)
            finished = True
            return result
        except OSError as error:
            if timeout is None and isinstance(error, TimeoutError) and error.errno is None:
                # The socket has no time limit, so this is the program's own, raised by a signal's handler.
                raise
            if not reused or head or (scope and scope.cancelled):
                # A plain ConnectionError is this package's own, for a reply that makes no sense.
                kind = ConnectionError if type(error) is ConnectionError else UnreachableError
                raise kind(f"the connection to linalgd at {self.url} was lost: {error}") from error
        finally:
            if scope:
                scope.unwatch(connection)
            # Closing is also what cancels a job after Ctrl-C.
            if finished and connection.reusable:
                self._idle.append(connection)
            else:
                connection.close()
        if time.monotonic() - began > IDLE_CLOSE_SECONDS:
            self.restarts.last_gap = time.monotonic()
        # The server had closed this idle connection, so it has probably closed the others too. Try a new one.
        self.close()
        return self._exchange(message, read, scope, timeout, on_interrupt)

    def _connect(self, timeout: float | None) -> Connection:
        try:
            return Connection(self._host, self._port, self._tls, timeout)
        except OSError as error:
            kind: type[ConnectionError] = UnreachableError
            advice = "Start it with `make run`, or give its address to connect() or in LINALGD_URL."
            if hasattr(error, "verify_code"):
                kind, advice = ConnectionError, "To trust a certificate of your own, name its file in SSL_CERT_FILE."
            elif self.restarts.has_reached_server:
                advice = (
                    "It answered earlier, so it may be restarting. connect()'s restart_timeout is how long calls wait."
                )
            else:
                advice = self.hints.get("unreachable", advice)
            raise kind(f"linalgd cannot be reached at {self.url}: {error}. {advice}") from error


# Not the global generator: a seeded program's random numbers must not depend on whether a request was retried.
_JITTER = random.SystemRandom()


def _close_all(connections: deque[Connection]) -> None:
    with contextlib.suppress(IndexError):
        while True:
            connections.pop().close()


def _send_and_read_head(connection: Connection, message: list[Buffer], polls: bool) -> ResponseHead:
    try:
        connection.send(message)
        connection.request_sent = True
    except ConnectionError:
        # A server that refuses a request by its headers may close before the body is sent. Its reply says why.
        connection.reusable = False
    if polls:
        connection.poll()
    return connection.read_head()


class _Failure(NamedTuple):
    error: Exception
    retry_after: int = 0


def _read_failure(connection: Connection, head: ResponseHead) -> _Failure:
    seconds = head.headers.get("retry-after", "")
    return _Failure(from_reply(head.status, connection.read(head.length)), int(seconds) if seconds.isdecimal() else 0)
