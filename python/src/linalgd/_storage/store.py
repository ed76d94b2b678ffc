"""Uploads and downloads stored arrays: a small one in one request, and a large one in parts over many connections."""

from __future__ import annotations

import functools
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import Error, NotFoundError
from .._transport.cancel_scope import CancelScope
from .._transport.connection import Connection, ResponseHead
from .._transport.encoding import as_npy, as_text, is_fortran, read_arrays
from .._transport.parts import Part, WireLayout
from .._transport.progress import ProgressWatcher
from .._transport.session import MAX_WAIT_SECONDS, Session, read_json, with_query
from .._transport.transfer_pool import Task, TransferPool
from .._types import Array, T, is_float, stored_dtype
from .leases import Leases
from .stored_array import Lifetime, StoredArray

# From this size on, several connections save more time than their extra requests cost.
LARGE_BYTES = 4 << 20
HUGE_PAGE = 2 << 20
# This many ranges fit in the 8 KB that proxies allow for a header.
MAX_RANGES = 256


def is_large(array: Array) -> bool:
    return array.size * stored_dtype(array.dtype).itemsize >= LARGE_BYTES


class Store:
    """Call `put` and `stage` within `atomically`, which deletes what they stored if the call fails."""

    def __init__(self, session: Session, transfers: TransferPool, progress: ProgressWatcher, ttl: float) -> None:
        self.session, self.leases, self._transfers = session, Leases(session, ttl), transfers
        self.progress = progress

    def close(self) -> None:
        self.leases.close()
        self._transfers.close()
        self.session.close()

    def lifetime_params(self, lifetime: Lifetime) -> dict[str, Any]:
        """The parameters that say how long a new matrix lasts."""
        if lifetime is Lifetime.PERSISTED:
            return {"persist": True}
        return {"ttl": self.leases.server_ttl} | ({"soft_ttl": True} if lifetime is Lifetime.HANDLE else {})

    def put(self, array: Array, triangle: str | None, device: str | None, lifetime: Lifetime) -> StoredArray:
        """Stores an array, or one triangle of it with zeros in the rest."""
        if triangle and not is_float(array.dtype) and array.shape == array.shape[:1] * 2:
            # The server takes a packed triangle only in a floating dtype.
            array, triangle = np.tril(array) if triangle == "lower" else np.triu(array), None
        # An upload in parts gets its id before its bytes are sent, so nothing is persisted under an id that we lack.
        if is_large(array) or triangle or lifetime is Lifetime.PERSISTED:
            return self._upload([(array, triangle)], device, lifetime, retry_when_full=True)[0]
        target = with_query("/v1/matrices", as_text(self.lifetime_params(lifetime)))
        return self.session.request(
            "POST", target, self._reader(lifetime), as_npy(array), on_interrupt=Connection.finish_request
        )

    def stage(
        self, arrays: Mapping[str, Array], triangles: Mapping[str, str], device: str | None, retry_when_full: bool
    ) -> dict[str, StoredArray]:
        """Uploads those of a job's operands that are large. The caller deletes them once the job has been accepted."""
        large = {name: (array, triangles.get(name)) for name, array in arrays.items() if is_large(array)}
        if not large:
            return {}
        stored = self._upload(list(large.values()), device, Lifetime.CALL, retry_when_full)
        return dict(zip(large, stored, strict=True))

    def _reader(self, lifetime: Lifetime) -> Callable[[Connection, ResponseHead], StoredArray]:
        return lambda connection, head: StoredArray(self.leases, read_json(connection, head), lifetime)

    def _upload(
        self,
        arrays: Sequence[tuple[Array, str | None]],
        device: str | None,
        lifetime: Lifetime,
        retry_when_full: bool,
        attempt: int = 0,
    ) -> list[StoredArray]:
        began = time.monotonic()
        stored: list[StoredArray] = []
        tasks: list[Task] = []
        total = 0
        self.leases.delete_collected_soon()
        for array, triangle in arrays:
            dtype, fortran = stored_dtype(array.dtype), is_fortran(array)
            reservation = {"dtype": dtype.name, "shape": array.shape, "order": "F" if fortran else "C"}
            options = {"triangle": triangle, "prefetch": is_large(array) or bool(triangle), "device": device}
            matrix = self.session.json(
                "POST",
                "/v1/uploads",
                reservation | options | self.lifetime_params(lifetime),
                self._reader(lifetime),
                retry_when_full=retry_when_full,
                on_interrupt=Connection.finish_request,
            )
            stored.append(matrix)
            layout = WireLayout(array, dtype, fortran, triangle)
            tasks += [functools.partial(self._send, matrix, part) for part in layout.split(self._transfers.connections)]
            total += layout.bytes
        try:
            self._transfers.run(tasks, "upload", total)
        except NotFoundError as error:
            restarted = error.code == "gone" or self.session.restarts.last_gap > began
            if len(arrays) == 1 and not (restarted and attempt < self.session.retries):
                raise
            # A reservation was lost in a restart, or expired while the arrays before it were being sent. Send what is
            # missing, one at a time.
            for index, matrix in enumerate(stored):
                if not self.is_ready(matrix):
                    matrix.delete()
                    (stored[index],) = self._upload([arrays[index]], device, lifetime, retry_when_full, attempt + 1)
        return stored

    def is_ready(self, matrix: StoredArray) -> bool:
        """Whether the matrix is on the server, and whole."""
        try:
            return bool(self.session.json("GET", matrix.path)["state"] == "ready")
        except NotFoundError:
            return False

    def _send(self, matrix: StoredArray, part: Part, scope: CancelScope) -> None:
        headers = {"Content-Range": f"bytes {part.byte_range}/{part.layout.bytes}"}
        self.session.request("PUT", f"{matrix.path}/data", _discard_body, part.buffers(), headers, scope)

    def get(
        self,
        matrices: Sequence[StoredArray],
        meanwhile: Callable[[CancelScope | None], object] = lambda _: None,
        deleting: Sequence[StoredArray] = (),
        early: bool = False,
    ) -> list[Array]:
        """Downloads matrices on other threads. This thread calls `meanwhile`, which may wait for their job to end.

        early says that the job is still running, so large matrices are received as they leave the device. The matrices
        in deleting, the job's staged operands, are deleted on the transfer threads so as not to delay that wait.
        """
        arrays = {matrix: _new_array(matrix) for matrix in matrices if matrix.nbytes >= LARGE_BYTES}
        # Page faults on a new array take longer than filling it, so they are taken now, while the job still runs.
        # Touching a page writes to it, so every touch must have finished before any part is received.
        touches = {threading.Event(): samples for array in arrays.values() for samples in self._page_samples(array)}

        def touch(done: threading.Event, scope: CancelScope) -> None:
            try:
                _touch(touches[done], scope)
            finally:
                done.set()

        def receive(matrix: StoredArray, parts: list[Part], scope: CancelScope) -> None:
            for done in touches:
                done.wait()
            self._receive(matrix, parts, scope)

        tasks: list[Task] = [functools.partial(_delete, matrix) for matrix in deleting]
        tasks += [functools.partial(touch, done) for done in touches]
        total = 0
        for matrix, array in arrays.items():
            layout = WireLayout(array, matrix.dtype, matrix.fortran, matrix.triangle)
            parts = layout.split(self._transfers.connections)
            # An early request's reply ends only when the job does, so each connection asks for all its parts at once.
            requests = max(self._transfers.connections, -(-len(parts) // MAX_RANGES)) if early else len(parts)
            tasks += [functools.partial(receive, matrix, parts[i::requests]) for i in range(min(requests, len(parts)))]
            total += layout.bytes
        if tasks:
            self._transfers.run(tasks, "download", total, meanwhile)
        else:
            meanwhile(None)
        return [arrays[each] if each in arrays else self._request_data(each, {}, read_arrays)[0] for each in matrices]

    def get_range(self, matrix: StoredArray, first: int, count: int) -> Array:
        """Downloads a run of a matrix's elements, counted in the order in which it is stored."""
        size = matrix.dtype.itemsize
        byte_range = f"{first * size}-{(first + count) * size - 1}"

        def read(connection: Connection, head: ResponseHead) -> Array:
            _check_range(head.headers, byte_range, matrix.nbytes)
            return np.frombuffer(connection.read(head.length), matrix.dtype)

        return self._request_data(matrix, {"format": "raw"}, read, headers={"Range": f"bytes={byte_range}"})

    def _page_samples(self, array: Array) -> list[Array]:
        """Views of a few bytes in each of the array's pages: one view for each thread."""
        # Several bytes a page, because NumPy keeps the GIL through an assignment to 500 elements or fewer.
        samples = array.reshape(-1, order="A").view(np.uint8)[::1024]
        per_thread = max(-(-len(samples) // self._transfers.connections), HUGE_PAGE // 1024)
        return [samples[at : at + per_thread] for at in range(0, len(samples), per_thread)]

    def _request_data(
        self, matrix: StoredArray, query: dict[str, Any], read: Callable[[Connection, ResponseHead], T], **options: Any
    ) -> T:
        """Asks for a matrix's elements, again and again while its job or its upload has not finished."""
        target = with_query(f"{matrix.path}/data", as_text(query | {"wait": MAX_WAIT_SECONDS}))
        while True:
            try:
                return self.session.request("GET", target, read, **options)
            except Error as error:
                if error.code != "not_ready":
                    raise

    def _receive(self, matrix: StoredArray, parts: list[Part], scope: CancelScope) -> None:
        def read_part(connection: Connection, headers: Mapping[str, str], part: Part) -> None:
            _check_range(headers, part.byte_range, part.layout.bytes)
            connection.read_into(part.buffers())

        def read(connection: Connection, head: ResponseHead) -> None:
            _, several, boundary = head.headers.get("content-type", "").partition("multipart/byteranges; boundary=")
            for part in parts:
                read_part(connection, connection.read_fields()[1] if several else head.headers, part)
            if several:
                connection.read(len(f"\r\n--{boundary}--\r\n"))

        headers = {"Range": "bytes=" + ",".join(part.byte_range for part in parts)}
        self._request_data(matrix, {"format": "raw", "triangle": matrix.triangle}, read, headers=headers, scope=scope)


def _check_range(headers: Mapping[str, str], byte_range: str, total: int) -> None:
    if headers.get("content-range") != f"bytes {byte_range}/{total}":
        raise ConnectionError("the reply is not the range that was asked for; a proxy may have dropped Range")


def _new_array(matrix: StoredArray) -> Array:
    return (np.zeros if matrix.triangle else np.empty)(matrix.shape, matrix.dtype, "F" if matrix.fortran else "C")


def _delete(matrix: StoredArray, _: CancelScope) -> None:
    matrix.delete()


def _discard_body(connection: Connection, head: ResponseHead) -> None:
    connection.read(head.length)


def _touch(samples: Array, _: CancelScope) -> None:
    samples[:] = 0
