"""Cuts a large array into the pieces that travel side by side."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from . import _lines
from ._arrays import Array, DType, raw
from ._lines import IOVEC_BYTES, Lines

SMALLEST, LARGEST = 1 << 20, 16 << 20


@dataclass
class Piece:
    """Some of a Layout's lines, and the range of the travelling bytes that they make."""

    layout: Layout
    first: int
    end: int

    def __post_init__(self) -> None:
        start = self.layout.bytes_before(self.first)
        self.size = self.layout.bytes_before(self.end) - start
        self.span = f"{start}-{start + self.size - 1}"

    def buffers(self) -> list[memoryview] | list[Lines]:
        """The array's own memory where that has the bytes as they travel, and otherwise a copy of just this piece."""
        layout = self.layout
        if layout.table is None:
            return self._views()
        table = layout.table[IOVEC_BYTES * self.first : IOVEC_BYTES * self.end]
        return [Lines(raw(layout.lines), layout.address, table, self.size, self._views)]

    def _views(self) -> list[memoryview]:
        layout = self.layout
        block = raw(np.ascontiguousarray(layout.lines[self.first : self.end], layout.dtype))
        if layout.from_diagonal is None:
            return [block]
        size, line = layout.dtype.itemsize, layout.line_bytes
        starts = zip(range(0, len(block), line), range(self.first * size, self.end * size, size), strict=True)
        if layout.from_diagonal:
            return [block[start + diagonal : start + line] for start, diagonal in starts]
        return [block[start : start + diagonal + size] for start, diagonal in starts]


class Layout:
    """An array, or one triangle of a square one, as a run of lines in the order in which they travel."""

    def __init__(self, array: Array, dtype: DType, fortran: bool, triangle: str | None) -> None:
        self.dtype, self.lines = dtype, array.T if fortran else array
        self.from_diagonal = None if triangle is None else (triangle == "upper") != fortran
        if triangle is None:
            self.lines = self.lines.reshape(-1) if self.lines.flags.c_contiguous else self.lines.squeeze()
        self.line_bytes = dtype.itemsize * self.lines.size // max(1, len(self.lines))
        self.bytes = self.bytes_before(len(self.lines))
        self._converts = array.dtype != dtype or not self.lines.flags.c_contiguous
        self.address = self.lines.ctypes.data
        self.table = self._iovecs() if triangle and _lines.SUPPORTED and not self._converts else None

    def _iovecs(self) -> memoryview:
        line, size = np.arange(len(self.lines)), self.dtype.itemsize
        table = np.empty((len(line), 2), np.int64)
        table[:, 0] = self.address + line * (self.line_bytes + (size if self.from_diagonal else 0))
        table[:, 1] = (len(line) - line if self.from_diagonal else line + 1) * size
        return raw(table)

    def bytes_before(self, line: int) -> int:
        if self.from_diagonal is None:
            return line * self.line_bytes
        if self.from_diagonal:
            return line * self.line_bytes - line * (line - 1) // 2 * self.dtype.itemsize
        return line * (line + 1) // 2 * self.dtype.itemsize

    def cut(self, connections: int) -> list[Piece]:
        """Gives every connection the same number of pieces, of about one size."""
        # Converting a piece takes its whole lines, however little of them travels.
        evenly = self.from_diagonal is None or self._converts
        lines = len(self.lines)
        total = lines * self.line_bytes if evenly else self.bytes
        count = max(1, min(total // SMALLEST, connections * -(-total // (connections * LARGEST))))

        def edge(share: float) -> int:
            if not evenly:
                share = 1 - (1 - share) ** 0.5 if self.from_diagonal else share**0.5
            return round(share * lines)

        edges = sorted({edge(k / count) for k in range(count + 1)})
        return [Piece(self, first, end) for first, end in itertools.pairwise(edges)]
