"""Splits a large array into parts, which are sent or received over several connections at once.

An array is sent as a sequence of rows: its slices along the first axis, or along the last in Fortran order. Of a
triangle, only the entries of each row that lie inside the triangle are sent. A part is a range of rows.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from .._types import Array, DType
from . import iovec
from .encoding import as_bytes
from .iovec import IOVEC_BYTES, IOVectors

MIN_PART_BYTES = 1 << 20
MAX_PART_BYTES = 16 << 20


@dataclass
class Part:
    """The rows from first up to end. `byte_range` is their place in the whole transfer, as HTTP writes a range."""

    layout: WireLayout
    first: int
    end: int

    def __post_init__(self) -> None:
        start = self.layout.bytes_before(self.first)
        self.size = self.layout.bytes_before(self.end) - start
        self.byte_range = f"{start}-{start + self.size - 1}"

    def buffers(self) -> list[memoryview] | list[IOVectors]:
        """The array's own memory if it has the right dtype and order, and otherwise a converted copy of this part."""
        layout = self.layout
        if layout.table is None:
            return self._views()
        table = layout.table[IOVEC_BYTES * self.first : IOVEC_BYTES * self.end]
        return [IOVectors(as_bytes(layout.rows), layout.address, table, self.size, self._views)]

    def _views(self) -> list[memoryview]:
        layout = self.layout
        block = as_bytes(np.ascontiguousarray(layout.rows[self.first : self.end], layout.dtype))
        if layout.starts_at_diagonal is None:
            return [block]
        size, row = layout.dtype.itemsize, layout.row_bytes
        starts = zip(range(0, len(block), row), range(self.first * size, self.end * size, size), strict=True)
        if layout.starts_at_diagonal:
            return [block[start + diagonal : start + row] for start, diagonal in starts]
        return [block[start : start + diagonal + size] for start, diagonal in starts]


class WireLayout:
    """Where each row of an array, or of one triangle of a square matrix, lies in the bytes that are sent."""

    def __init__(self, array: Array, dtype: DType, fortran: bool, triangle: str | None) -> None:
        self.dtype = dtype
        self.rows = array.T if fortran else array
        # Whether a triangle's rows start at the diagonal or end at it. None if the whole array is sent.
        self.starts_at_diagonal = None if triangle is None else (triangle == "upper") != fortran
        if triangle is None:
            self.rows = self.rows.reshape(-1) if self.rows.flags.c_contiguous else self.rows.squeeze()
        self.row_bytes = dtype.itemsize * self.rows.size // max(1, len(self.rows))
        self.bytes = self.bytes_before(len(self.rows))
        self._needs_copy = array.dtype != dtype or not self.rows.flags.c_contiguous
        self.address = self.rows.ctypes.data
        # The address and length of each row of a triangle, as C's struct iovec, if they can be moved without a copy.
        self.table = self._iovecs() if triangle and iovec.SUPPORTED and not self._needs_copy else None

    def _iovecs(self) -> memoryview:
        row, size = np.arange(len(self.rows)), self.dtype.itemsize
        table = np.empty((len(row), 2), np.int64)
        table[:, 0] = self.address + row * (self.row_bytes + (size if self.starts_at_diagonal else 0))
        table[:, 1] = (len(row) - row if self.starts_at_diagonal else row + 1) * size
        return as_bytes(table)

    def bytes_before(self, row: int) -> int:
        if self.starts_at_diagonal is None:
            return row * self.row_bytes
        if self.starts_at_diagonal:
            return row * self.row_bytes - row * (row - 1) // 2 * self.dtype.itemsize
        return row * (row + 1) // 2 * self.dtype.itemsize

    def split(self, connections: int) -> list[Part]:
        """Gives every connection the same number of parts, of about one size."""
        # A part that needs converting is copied in whole rows, so then the parts get equal rows and not equal bytes.
        equal_rows = self.starts_at_diagonal is None or self._needs_copy
        rows = len(self.rows)
        total = rows * self.row_bytes if equal_rows else self.bytes
        count = max(1, min(total // MIN_PART_BYTES, connections * -(-total // (connections * MAX_PART_BYTES))))

        def edge(fraction: float) -> int:
            if not equal_rows:
                # The first k rows of a triangle hold about (k/n)² of its bytes, counted from its tip.
                fraction = 1 - (1 - fraction) ** 0.5 if self.starts_at_diagonal else fraction**0.5
            return round(fraction * rows)

        edges = sorted({edge(k / count) for k in range(count + 1)})
        return [Part(self, first, end) for first, end in itertools.pairwise(edges)]
