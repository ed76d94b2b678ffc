"""Moves the lines of a triangle between a socket and an array without a Python object for each.

The socket module wants a memoryview a line, and making thousands of those under the GIL takes longer than moving them.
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

# IOV_MAX on Linux and macOS.
MOST_BUFFERS = 1024

# The layouts of struct iovec and struct msghdr below are those of 64-bit Linux.
SUPPORTED = sys.platform == "linux" and sys.maxsize > 2**32
IOVEC_BYTES = 16

if SUPPORTED:
    _libc = ctypes.CDLL(None, use_errno=True)
    _libc.sendmsg.restype = _libc.recvmsg.restype = ctypes.c_ssize_t


@dataclass
class Lines:
    """Stretches of one block of memory."""

    memory: memoryview
    address: int
    # An iovec for each stretch: its address and its length.
    table: memoryview
    size: int
    # The same stretches, for a socket that needs them as objects.
    views: Callable[[], list[memoryview]]

    def __len__(self) -> int:
        return self.size

    def send(self, over: socket.socket, count: Callable[[int], None]) -> None:
        self._move(_libc.sendmsg, over, socket.MSG_NOSIGNAL, b"", count)

    def receive(self, over: socket.socket, ahead: bytes, count: Callable[[int], None]) -> None:
        """ahead is the first of the bytes, which have been read already."""
        self._move(_libc.recvmsg, over, socket.MSG_WAITALL, ahead, count)

    def _move(self, call: Any, over: socket.socket, flags: int, ahead: bytes, count: Callable[[int], None]) -> None:
        lines, line, left = len(self.table) // IOVEC_BYTES, 0, self.size
        table = (ctypes.c_size_t * (2 * lines)).from_buffer_copy(self.table)
        while left:
            if ahead:
                start, moved = table[2 * line] - self.address, min(len(ahead), table[2 * line + 1])
                self.memory[start : start + moved], ahead = ahead[:moved], ahead[moved:]
            else:
                first, some = ctypes.addressof(table) + IOVEC_BYTES * line, min(lines - line, MOST_BUFFERS)
                moved = call(over.fileno(), (ctypes.c_size_t * 7)(0, 0, first, some), int(flags))
                if moved == 0:
                    raise ConnectionResetError("the server closed the connection")
                if moved < 0 and (code := ctypes.get_errno()) not in (errno.EINTR, errno.EAGAIN):
                    raise OSError(code, os.strerror(code))
                moved = max(moved, 0)
            left -= moved
            count(moved)
            while left and moved >= table[2 * line + 1]:
                moved, line = moved - table[2 * line + 1], line + 1
            table[2 * line] += moved
            table[2 * line + 1] -= moved
