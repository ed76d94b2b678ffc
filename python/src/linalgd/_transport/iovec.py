"""Scatter-gather I/O for the rows of a triangle, by calling libc's sendmsg and recvmsg directly.

The socket module needs a memoryview for each row, and making thousands under the GIL takes longer than moving them.
"""

from __future__ import annotations

import ctypes
import errno
import os
import socket
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# The most buffers that one system call takes, on Linux and macOS.
IOV_MAX = 1024

# The layouts of struct iovec and struct msghdr below are those of 64-bit Linux.
SUPPORTED = sys.platform == "linux" and sys.maxsize > 2**32
IOVEC_BYTES = 16

if SUPPORTED:
    _libc = ctypes.CDLL(None, use_errno=True)
    _libc.sendmsg.restype = _libc.recvmsg.restype = ctypes.c_ssize_t


@dataclass
class IOVectors:
    """Byte ranges within one block of memory."""

    memory: memoryview
    # Where memory starts.
    address: int
    # An iovec for each range: its address and its length.
    table: memoryview
    # The bytes in all the ranges.
    size: int
    # Gives the same ranges as memoryviews, for a TLS socket.
    views: Callable[[], list[memoryview]]

    def __len__(self) -> int:
        return self.size

    def send(self, sock: socket.socket, count: Callable[[int], None]) -> None:
        """count is called with the bytes that each system call has moved."""
        self._move(_libc.sendmsg, sock, socket.MSG_NOSIGNAL, b"", count)

    def receive(self, sock: socket.socket, buffered: bytes, count: Callable[[int], None]) -> None:
        """buffered has the first bytes, which were received along with the headers."""
        self._move(_libc.recvmsg, sock, socket.MSG_WAITALL, buffered, count)

    def _move(self, call: Any, sock: socket.socket, flags: int, buffered: bytes, count: Callable[[int], None]) -> None:
        ranges = len(self.table) // IOVEC_BYTES
        index, left = 0, self.size
        # Entry 2i is the address of range i and entry 2i+1 its length. Both are advanced after a partial transfer.
        table = (ctypes.c_size_t * (2 * ranges)).from_buffer_copy(self.table)
        while left:
            if buffered:
                start, moved = table[2 * index] - self.address, min(len(buffered), table[2 * index + 1])
                self.memory[start : start + moved], buffered = buffered[:moved], buffered[moved:]
            else:
                iov = ctypes.addressof(table) + IOVEC_BYTES * index
                msghdr = (ctypes.c_size_t * 7)(0, 0, iov, min(ranges - index, IOV_MAX))
                moved = call(sock.fileno(), msghdr, int(flags))
                if moved == 0:
                    raise ConnectionResetError("the server closed the connection")
                if moved < 0 and (code := ctypes.get_errno()) not in (errno.EINTR, errno.EAGAIN):
                    raise OSError(code, os.strerror(code))
                moved = max(moved, 0)
            left -= moved
            count(moved)
            while left and moved >= table[2 * index + 1]:
                moved, index = moved - table[2 * index + 1], index + 1
            table[2 * index] += moved
            table[2 * index + 1] -= moved
