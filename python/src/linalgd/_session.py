"""Requests to one server: a pool of connections, retries, and problems as exceptions."""

from __future__ import annotations

import functools
import json
import os
import random
import threading
import urllib.parse
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from ._errors import Error, from_reply
from ._http import Buffer, Connection, Head

T = TypeVar("T")

FIRST_PAUSE, LONGEST_PAUSE = 0.1, 30.0
# The most that the server lets a request wait.
LONGEST_WAIT = 50


class Abort:
    """Lets one thread follow the requests of others, and end them."""

    def __init__(self) -> None:
        self.event = threading.Event()
        self._lock = threading.Lock()
        # Each connection's count of bytes when it was taken up, and what those that have been put down moved.
        self._connections: dict[Connection, int] = {}
        self._moved = 0

    def moved(self) -> int:
        with self._lock:
            return self._moved + sum(connection.moved - start for connection, start in self._connections.items())

    def pause(self, seconds: float) -> None:
        self.event.wait(seconds)

    def fire(self) -> None:
        with self._lock:
            self.event.set()
            for connection in self._connections:
                connection.interrupt()

    def watch(self, connection: Connection) -> None:
        with self._lock:
            self._connections[connection] = connection.moved
            if self.event.is_set():
                connection.interrupt()

    def unwatch(self, connection: Connection) -> None:
        with self._lock:
            self._moved += connection.moved - self._connections.pop(connection, connection.moved)


def read_json(connection: Connection, head: Head) -> Any:
    return json.loads(connection.read(head.length)) if head.length else None


def with_query(path: str, query: Mapping[str, str]) -> str:
    return f"{path}?{'&'.join(map(_field, query.items()))}" if query else path


@functools.lru_cache(256)
def _field(field: tuple[str, str]) -> str:
    return urllib.parse.urlencode([field])


class Session:
    def __init__(self, url: str, token: str | None, retries: int) -> None:
        parts = urllib.parse.urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.username:
            raise ValueError(f"the server's URL must be like http://gpu-node:8080, not {url!r}")
        if token is not None and not (token.isascii() and token.isprintable()):
            raise ValueError("the token must be one line of ASCII")
        self._prefix = urllib.parse.quote(parts.path.rstrip("/"), safe="/%")
        self.url = f"{parts.scheme}://{parts.netloc}{self._prefix}"
        self._host, self._port, self._tls = parts.hostname, parts.port or 80, None
        if parts.scheme == "https":
            import ssl

            self._port, self._tls = parts.port or 443, ssl.create_default_context()
        self._headers = f"Host: {parts.netloc}\r\n" + (f"Authorization: Bearer {token}\r\n" if token else "")
        self._retries = retries
        self._idle: deque[Connection] = deque()
        self._pid = os.getpid()

    def close(self) -> None:
        """Closes the idle connections. A later request makes a new one."""
        while connection := self._take():
            connection.close()

    def _take(self) -> Connection | None:
        if self._pid != os.getpid():
            # A forked child shares its parent's sockets, and would read its replies.
            self._pid, self._idle = os.getpid(), deque()
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def json(self, method: str, target: str, value: object = None, waits_for_room: bool = True) -> Any:
        if value is None:
            return self.request(method, target, read_json)
        body, headers = [json.dumps(value).encode()], {"Content-Type": "application/json"}
        return self.request(method, target, read_json, body, headers, waits_for_room=waits_for_room)

    def request(
        self,
        method: str,
        target: str,
        read: Callable[[Connection, Head], T],
        body: Sequence[Buffer] = (),
        headers: Mapping[str, str] | None = None,
        abort: Abort | None = None,
        retries: int | None = None,
        waits_for_room: bool = True,
    ) -> T:
        """Makes a request, again while it meets 429 or 503, and gives read the reply that succeeds."""
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items()) if headers else ""
        length = sum(map(len, body))
        start = f"{method} {self._prefix}{target} HTTP/1.1\r\n{self._headers}{lines}Content-Length: {length}\r\n\r\n"
        message, attempt = [start.encode(), *body], 0
        while True:
            try:
                return self._exchange(message, read, abort)
            except _Refusal as refusal:
                error, asked = refusal.error, refusal.retry_after
            transient = error.status in (429, 503) and error.problem.get("retryable", True)
            transient = transient and (waits_for_room or error.code not in ("busy", "quota_exceeded"))
            if not transient or attempt >= (self._retries if retries is None else retries):
                raise error
            # The jitter keeps clients that were refused together from coming back together.
            pause = min(max(asked, FIRST_PAUSE * 2**attempt), LONGEST_PAUSE) * (1 + _JITTER.random() / 4)
            (abort or Abort()).pause(pause)
            attempt += 1

    def _exchange(self, message: list[Buffer], read: Callable[[Connection, Head], T], abort: Abort | None) -> T:
        used = self._take()
        connection = used or self._connect()
        head, finished = None, False
        try:
            if abort:
                abort.watch(connection)
            # A thread that polls while others are at work only takes the GIL from them.
            head = _ask(connection, message, polls=not abort and threading.current_thread() is threading.main_thread())
            if head.status >= 300:
                refusal = _Refusal(head, connection.read(head.length))
                finished = True
                raise refusal
            result = read(connection, head)
            finished = True
            return result
        except OSError as error:
            if not used or head or (abort and abort.event.is_set()):
                raise ConnectionError(f"the connection to linalgd at {self.url} was lost: {error}") from error
        finally:
            if abort:
                abort.unwatch(connection)
            # Closing is also what cancels a job after Ctrl-C.
            if finished and connection.reusable:
                self._idle.append(connection)
            else:
                connection.close()
        # The server had closed a connection that was idle, and so perhaps all of them.
        self.close()
        return self._exchange(message, read, abort)

    def _connect(self) -> Connection:
        try:
            return Connection(self._host, self._port, self._tls)
        except OSError as error:
            advice = "Start it with `make run`, or give its address to connect() or in LINALGD_URL."
            if hasattr(error, "verify_code"):
                advice = "To trust a certificate of your own, name its file in SSL_CERT_FILE."
            raise ConnectionError(f"linalgd cannot be reached at {self.url}: {error}. {advice}") from error


# The user's own random stream must not depend on whether a request was retried.
_JITTER = random.SystemRandom()


def _ask(connection: Connection, message: list[Buffer], polls: bool) -> Head:
    try:
        connection.send(message)
    except ConnectionError:
        # A server that refuses a request by its headers may hang up on the rest, having said why.
        connection.reusable = False
    if polls:
        connection.poll()
    return connection.read_head()


class _Refusal(Exception):
    def __init__(self, head: Head, body: bytes) -> None:
        self.error: Error = from_reply(head.status, body)
        seconds = head.headers.get("retry-after", "")
        self.retry_after = int(seconds) if seconds.isdecimal() else 0
