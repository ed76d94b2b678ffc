"""One HTTP/1.1 connection.

http.client passes each body through a buffered file, a slice at a time under the GIL. Here a single system call moves a
whole part of an array, even one that is a thousand rows of a triangle, between the socket and the array's memory.
"""

from __future__ import annotations

import _thread
import contextlib
import os
import select
import socket
import struct
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .iovec import IOV_MAX, IOVectors

if TYPE_CHECKING:
    import ssl

Buffer = bytes | memoryview | IOVectors

CONNECT_SECONDS = 10
MAX_HEAD_BYTES = 1 << 16
# How long `poll` spins for a reply before the thread blocks.
POLL_SECONDS = 0.005
# How long to wait for a reply after Ctrl-C. The reply has the id of what the server stored, which must then be deleted.
GRACE_SECONDS = 2

_HAS_CORES_TO_SPIN = hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) >= 8


class ResponseHead(NamedTuple):
    status: int
    # Names are in lower case.
    headers: dict[str, str]
    length: int


class Connection:
    def __init__(self, host: str, port: int, tls: ssl.SSLContext | None, timeout: float | None = None) -> None:
        plain = socket.create_connection((host, port), timeout or CONNECT_SECONDS)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A job may take any time, so only the kernel's probes can tell that a server has vanished.
        plain.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in (("TCP_KEEPIDLE", 30), ("TCP_KEEPINTVL", 10), ("TCP_KEEPCNT", 6)):
            if hasattr(socket, option):
                plain.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
        self._socket = tls.wrap_socket(plain, server_hostname=host) if tls else plain
        self._socket.settimeout(None)
        # Whether one system call can move many buffers, which TLS does not allow.
        self._vectored = tls is None and hasattr(plain, "sendmsg")
        # Bytes that have been received but not yet read.
        self._buffered = b""
        self.reusable = True
        self.request_sent = False
        self.bytes_moved = 0
        if self._vectored:
            # A long system call then returns every 250 ms with its count so far, which the progress bar needs.
            for direction in (socket.SO_SNDTIMEO, socket.SO_RCVTIMEO):
                plain.setsockopt(socket.SOL_SOCKET, direction, struct.pack("ll", 0, 250_000))

    def _count_bytes(self, moved: int) -> None:
        self.bytes_moved += moved

    def _recv(self, max_bytes: int) -> bytes:
        while True:
            try:
                return self._socket.recv(max_bytes)
            except BlockingIOError:
                continue

    def close(self) -> None:
        self._socket.close()

    def interrupt(self) -> None:
        """Ends whatever another thread is waiting for."""
        self.reusable = False
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def cancel_request(self) -> None:
        """Ends the request, which cancels its job, but leaves a moment to read the reply. Safe in a signal handler."""
        self.request_sent = False
        self.finish_request()

    def finish_request(self) -> None:
        """As cancel_request, but lets a sent request finish, since a proxy may not answer a half-closed socket."""
        self.reusable = False
        if not self.request_sent:
            with contextlib.suppress(OSError):
                # An SSLSocket's own shutdown would stop decrypting.
                socket.socket.shutdown(self._socket, socket.SHUT_WR)
        # Not threading.Timer, which takes locks that the interrupted thread may hold.
        _thread.start_new_thread(self._interrupt_after, (GRACE_SECONDS,))

    def _interrupt_after(self, seconds: float) -> None:
        time.sleep(seconds)
        self.interrupt()

    def set_timeout(self, seconds: float | None) -> None:
        if self._socket.gettimeout() != seconds:
            self._socket.settimeout(seconds)

    def send(self, buffers: Sequence[Buffer]) -> None:
        if isinstance(vectors := buffers[-1], IOVectors):
            self.send(buffers[:-1])
            return vectors.send(self._socket, self._count_bytes) if self._vectored else self.send(vectors.views())
        self._move_all(
            list(buffers), self._socket.sendmsg if self._vectored else lambda pending: self._socket.send(pending[0])
        )

    def read_into(self, buffers: Sequence[memoryview] | Sequence[IOVectors]) -> None:
        if isinstance(vectors := buffers[0], IOVectors):
            if not self._vectored or len(self._buffered) > len(vectors):
                return self.read_into(vectors.views())
            buffered, self._buffered = self._buffered, b""
            return vectors.receive(self._socket, buffered, self._count_bytes)
        self._move_all(list(buffers), self._receive)

    def _receive(self, pending: list[memoryview]) -> int:
        if self._buffered:
            count = min(len(self._buffered), len(pending[0]))
            pending[0][:count], self._buffered = memoryview(self._buffered)[:count], self._buffered[count:]
            return count
        if self._vectored:
            return self._socket.recvmsg_into(pending, 0, socket.MSG_WAITALL)[0]
        return self._socket.recv_into(pending[0])

    def read(self, count: int) -> bytes:
        if count <= len(self._buffered):
            data, self._buffered = self._buffered[:count], self._buffered[count:]
            return data
        buffer = bytearray(count)
        self.read_into([memoryview(buffer)])
        return bytes(buffer)

    def _read_until(self, end: bytes) -> bytes:
        while end not in self._buffered:
            if len(self._buffered) > MAX_HEAD_BYTES:
                raise ConnectionError("the reply is not HTTP")
            more = self._recv(8192)
            if not more:
                raise ConnectionResetError("the server closed the connection")
            self._buffered += more
        text, _, self._buffered = self._buffered.partition(end)
        return text

    def poll(self) -> None:
        """Spins briefly until the reply begins. An idle core can take longer to wake than a small job to run."""
        if self._vectored and _HAS_CORES_TO_SPIN:
            watcher, end = select.poll(), time.perf_counter() + POLL_SECONDS
            watcher.register(self._socket, select.POLLIN)
            while not watcher.poll(0) and time.perf_counter() < end:
                pass

    def read_fields(self) -> tuple[str, dict[str, str]]:
        """The first line and the headers of a reply, or of a part of one."""
        first, *lines = self._read_until(b"\r\n\r\n").decode("latin-1").split("\r\n")
        return first, {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}

    def read_head(self) -> ResponseHead:
        """Reads the status and headers. A body with no Content-Length is buffered whole, to find its length."""
        first, headers = self.read_fields()
        if not first.startswith("HTTP/1.") or not first[9:12].isdigit():
            raise ConnectionError(f"the reply is not HTTP: {first[:60]!r}")
        status = int(first[9:12])
        if status < 200:
            return self.read_head()
        if first[7] == "0" or headers.get("connection", "").lower() == "close":
            self.reusable = False

        if "chunked" in headers.get("transfer-encoding", ""):
            chunks = []
            while size := int(self._read_until(b"\r\n").partition(b";")[0], 16):
                chunks.append(self.read(size))
                self.read(2)
            while self._read_until(b"\r\n"):
                pass
        elif "content-length" in headers or status == 204:
            return ResponseHead(status, headers, int(headers.get("content-length", 0)))
        else:
            self.reusable = False
            chunks = [self._buffered, *iter(lambda: self._recv(1 << 20), b"")]
        self._buffered = b"".join(chunks)
        return ResponseHead(status, headers, len(self._buffered))

    def _move_all(self, views: list[Any], step: Callable[[list[Any]], int]) -> None:
        """Calls step until it has moved every byte."""
        for first in range(0, len(views), IOV_MAX):
            pending = views[first : first + IOV_MAX]
            left = sum(map(len, pending))
            while left:
                while not pending[0]:
                    del pending[0]
                try:
                    moved = step(pending)
                except BlockingIOError:
                    continue
                if moved == 0:
                    raise ConnectionResetError("the server closed the connection")
                left -= moved
                self._count_bytes(moved)
                if left:
                    whole = 0
                    while moved >= len(pending[whole]):
                        moved, whole = moved - len(pending[whole]), whole + 1
                    pending[: whole + 1] = [memoryview(pending[whole])[moved:]]
