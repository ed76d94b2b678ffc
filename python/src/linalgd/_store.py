"""Moves arrays to and from the server's stored matrices."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ._arrays import Array, as_npy, computed, is_fortran, read_arrays
from ._crew import Crew, Task
from ._errors import Error
from ._http import Connection, Head
from ._keeper import Keeper, Stored
from ._pieces import Layout, Piece
from ._session import LONGEST_WAIT, Abort, Session, read_json, with_query
from ._steps import as_text

# From this size on, several connections make up for the requests that it takes to arrange them.
LARGE = 4 << 20
HUGE_PAGE = 2 << 20


def is_large(array: Array) -> bool:
    return array.size * computed(array.dtype).itemsize >= LARGE


class Store:
    def __init__(self, session: Session, crew: Crew, ttl: float) -> None:
        self.session, self.keeper, self.ttl = session, Keeper(session, ttl), ttl
        self._crew = crew

    def close(self) -> None:
        self.keeper.close()
        self._crew.dismiss()
        self.session.close()

    def lifetime(self, persist: bool) -> dict[str, Any]:
        """The parameters that say how long a new matrix lasts."""
        return {"persist": True} if persist else {"ttl": self.ttl}

    def put(self, array: Array, triangle: str | None, device: str | None, persist: bool) -> Stored:
        if is_large(array) or triangle:
            return self._upload([(array, triangle)], device, waits_for_room=True, persist=persist)[0]
        target = with_query("/v1/matrices", as_text(self.lifetime(persist)))
        return Stored(self.keeper, self.session.request("POST", target, read_json, as_npy(array)), not persist)

    @contextlib.contextmanager
    def staged(
        self, arrays: Mapping[str, Array], triangles: Mapping[str, str], device: str | None, waits_for_room: bool
    ) -> Iterator[dict[str, Stored]]:
        """Stores the large ones among some arrays for a moment. A job that has been accepted keeps them for itself."""
        large = [name for name, array in arrays.items() if is_large(array)]
        stored = (
            self._upload([(arrays[name], triangles.get(name)) for name in large], device, waits_for_room)
            if large
            else []
        )
        try:
            yield dict(zip(large, stored, strict=True))
        finally:
            for matrix in stored:
                matrix.delete()

    def _upload(
        self,
        arrays: Sequence[tuple[Array, str | None]],
        device: str | None,
        waits_for_room: bool,
        persist: bool = False,
    ) -> list[Stored]:
        stored: list[Stored] = []
        tasks: list[Task] = []
        total = 0
        try:
            for array, triangle in arrays:
                dtype, fortran = computed(array.dtype), is_fortran(array)
                reservation = {"dtype": dtype.name, "shape": array.shape, "order": "F" if fortran else "C"}
                options = {"triangle": triangle, "prefetch": True, "device": device} | self.lifetime(persist)
                stored.append(
                    Stored(self.keeper, self.session.json("POST", "/v1/uploads", reservation | options, waits_for_room))
                )
                layout = Layout(array, dtype, fortran, triangle)
                tasks += [
                    functools.partial(self._send, stored[-1], piece) for piece in layout.cut(self._crew.connections)
                ]
                total += layout.bytes
            self._crew.run(tasks, "upload", total)
        except BaseException:
            for matrix in stored:
                matrix.delete()
            raise
        if persist:
            # Until now they were ours to delete, had the upload failed.
            for matrix in stored:
                matrix.disown()
        return stored

    def _send(self, matrix: Stored, piece: Piece, abort: Abort) -> None:
        headers = {"Content-Range": f"bytes {piece.span}/{piece.layout.bytes}"}
        self.session.request("PUT", f"{matrix.path}/data", _skip, piece.buffers(), headers, abort)

    def get(self, matrices: Sequence[Stored], meanwhile: Task = lambda _: None) -> list[Array]:
        """Downloads matrices. Those of a job that is still running are fetched as they leave the card."""
        arrays = {matrix: self._new_array(matrix) for matrix in matrices if matrix.nbytes >= LARGE}
        tasks: list[Task] = []
        total = 0
        for matrix, array in arrays.items():
            layout = Layout(array, matrix.dtype, matrix.fortran, matrix.triangle)
            tasks += [functools.partial(self._receive, matrix, piece) for piece in layout.cut(self._crew.connections)]
            total += layout.bytes
        if tasks:
            self._crew.run(tasks, "download", total, meanwhile)
        return [arrays[matrix] if matrix in arrays else self._receive_whole(matrix) for matrix in matrices]

    def _new_array(self, matrix: Stored) -> Array:
        """Has the system find the array's pages now, which takes longer than filling them, and which a job that is still
        running hides. It is done by writing, so it must all be over before any piece is received."""
        array = (np.zeros if matrix.triangle else np.empty)(matrix.shape, matrix.dtype, "F" if matrix.fortran else "C")
        # Several writes a page, because NumPy keeps the GIL through an assignment to 500 elements or fewer.
        marks = array.reshape(-1, order="A").view(np.uint8)[::1024]
        share = max(-(-len(marks) // self._crew.connections), HUGE_PAGE // 1024)
        self._crew.run([functools.partial(_touch, marks[at : at + share]) for at in range(0, len(marks), share)])
        return array

    def _receive_whole(self, matrix: Stored) -> Array:
        while True:
            with _unless_not_ready():
                return self.session.request("GET", f"{matrix.path}/data?wait={LONGEST_WAIT}", read_arrays)[0]

    def _receive(self, matrix: Stored, piece: Piece, abort: Abort) -> None:
        def read(connection: Connection, head: Head) -> None:
            if head.headers.get("content-range") != f"bytes {piece.span}/{piece.layout.bytes}":
                raise ConnectionError("the reply is not the range that was asked for; a proxy may have dropped Range")
            connection.read_into(buffers)

        buffers, target = piece.buffers(), f"{matrix.path}/data?format=raw&wait={LONGEST_WAIT}"
        if matrix.triangle:
            target += f"&triangle={matrix.triangle}"
        while True:
            with _unless_not_ready():
                return self.session.request("GET", target, read, (), {"Range": f"bytes={piece.span}"}, abort)


def _skip(connection: Connection, head: Head) -> None:
    connection.read(head.length)


def _touch(marks: Array, _: Abort) -> None:
    marks[:] = 0


@contextlib.contextmanager
def _unless_not_ready() -> Iterator[None]:
    try:
        yield
    except Error as error:
        if error.code != "not_ready":
            raise
