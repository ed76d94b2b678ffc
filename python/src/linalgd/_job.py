"""A job that runs while the caller gets on with something else."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._arrays import Array, as_form, as_npy
from ._errors import CancelledError, Error, NotFoundError, from_problem
from ._handle import Handle
from ._keeper import Stored
from ._remote import Remote
from ._session import LONGEST_WAIT, Abort, read_json, with_query
from ._steps import as_text

if TYPE_CHECKING:
    from ._client import Client
    from ._plan import Outline, Value


class Job:
    """A plan that the server has accepted. Its outputs are freed when it and their handles have been collected."""

    __module__ = "linalgd"

    def __init__(
        self,
        client: Client,
        outline: Outline,
        wanted: Sequence[Value],
        options: Mapping[str, Any],
        waits_for_room: bool,
    ) -> None:
        self._client, self._store, self._wanted, self._expected = client, client._store, wanted, outline.expected
        options = client._options(options)
        self._persists = bool(options.get("persist"))
        self._keeps = options.pop(
            "store", self._persists or any(isinstance(x, Handle) for x in outline.inputs.values())
        )
        if self._persists and not self._keeps:
            raise ValueError("persist=True gives handles, so it cannot go with store=False")
        self._results: list[Any] | None = None
        self._names = list(dict.fromkeys(value._name for value in wanted))
        self._record: dict[str, Any] = {}
        self._outputs: dict[str, Stored] = {}

        arrays = {name: x for name, x in outline.inputs.items() if not isinstance(x, Remote)}
        staging = self._store.staged(arrays, outline.triangles(), options.get("device"), waits_for_room)
        with self._cancelled_by_interrupt(), staging as staged:
            stored = {name: x._stored for name, x in outline.inputs.items() if isinstance(x, Handle)} | staged
            inputs = {name: {"id": matrix.id} for name, matrix in stored.items()}
            plan = json.dumps({"inputs": inputs, "steps": outline.steps, "outputs": self._names})
            small = {name: as_npy(array) for name, array in arrays.items() if name not in staged}
            body, headers = as_form({"plan": [plan.encode()], **small})
            # With a key, a request that is sent again cannot start a second job.
            headers["Idempotency-Key"] = os.urandom(16).hex()
            target = with_query("/v1/jobs", as_text(self._store.lifetime(self._persists) | options))
            post = functools.partial(self._store.session.request, "POST", target, read_json, body, headers)
            try:
                self._accepted(post(waits_for_room=waits_for_room))
            except KeyboardInterrupt:
                # The job may have been accepted, and asking again is the way to learn its id.
                with contextlib.suppress(Error, ConnectionError):
                    self._accepted(post(retries=0))
                raise

    def _accepted(self, record: dict[str, Any]) -> None:
        self._record = record
        for name, description in (record.get("outputs") or record.get("pending_outputs", {})).items():
            if name not in self._outputs:
                self._outputs[name] = Stored(self._store.keeper, description, not self._persists)

    @property
    def id(self) -> str:
        return str(self._record["id"])

    @property
    def record(self) -> dict[str, Any]:
        """The job as the service describes it now: its state, timing, steps and warnings."""
        self._await(0)
        return self._record

    @property
    def state(self) -> str:
        """queued, running, succeeded, failed or cancelled."""
        return str(self.record["state"])

    def done(self) -> bool:
        return self._await(0)

    def wait(self, timeout: float | None = None) -> bool:
        """Waits for the job to end, and says whether it has. Ctrl-C cancels it."""
        with self._cancelled_by_interrupt():
            return self._await(timeout)

    def cancel(self) -> bool:
        """Cancels the job, and says whether that is how it ended."""
        if not self._ended():
            self._record = self._store.session.json("DELETE", f"/v1/jobs/{self.id}")
        return bool(self._record["state"] == "cancelled")

    def result(self, timeout: float | None = None) -> Any:
        """The output, or a tuple of several. Raises the job's error, or TimeoutError if it is still going."""
        if self._results is None:
            with self._cancelled_by_interrupt():
                if timeout is not None and not self._await(timeout):
                    raise TimeoutError(f"the job {self.id} is still {self._record['state']} after {timeout} s")
                self._results = self._collect()
        return self._results[0] if len(self._results) == 1 else tuple(self._results)

    def __repr__(self) -> str:
        return f"<linalgd.Job {self.id}, {self._record['state']} when last seen>"

    def _ended(self) -> bool:
        return self._record["state"] not in ("queued", "running")

    def _await(self, timeout: float | None, abort: Abort | None = None) -> bool:
        deadline = None if timeout is None else time.monotonic() + timeout
        while not self._ended():
            wait = LONGEST_WAIT if deadline is None else min(LONGEST_WAIT, max(0, deadline - time.monotonic()))
            self._record = self._store.session.request(
                "GET", f"/v1/jobs/{self.id}?wait={wait:.3f}", read_json, abort=abort
            )
            if wait < LONGEST_WAIT:
                break
        return self._ended()

    @contextlib.contextmanager
    def _cancelled_by_interrupt(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            with contextlib.suppress(Error, ConnectionError):
                if self._record:
                    self.cancel()
            raise

    def _discard(self) -> None:
        for matrix in self._outputs.values():
            matrix.delete()

    def _only_result(self) -> Any:
        """For a caller who will not see the job itself."""
        try:
            return self.result()
        except BaseException:
            # A notebook keeps the traceback, and with it the job.
            self._discard()
            raise

    def _collect(self) -> list[Any]:
        arrays: dict[str, Array] = {}
        missing = None
        if not self._keeps:
            # The download starts before the job ends. If the job fails its outputs vanish, and its record says why.
            try:
                fetched = self._store.get(
                    list(self._outputs.values()), meanwhile=lambda abort: self._await(None, abort)
                )
                arrays = dict(zip(self._outputs, fetched, strict=True))
            except NotFoundError as error:
                missing = error
        self._await(None)
        if self._record["state"] == "cancelled":
            raise CancelledError(
                {"status": 499, "code": "cancelled", "detail": "the job was cancelled", "job": self.id}
            )
        if self._record["state"] == "failed":
            raise from_problem(self._record["error"])
        if missing:
            raise missing
        self._client._note(self._record, self._expected)
        if self._keeps:
            return [value._as_handle(Handle(self._client, self._outputs[value._name])) for value in self._wanted]
        if self._record["attempts"] > 1:
            # What was fetched early may be from an attempt that was given up.
            arrays.clear()
            arrays.update(zip(self._outputs, self._store.get(list(self._outputs.values())), strict=True))
        self._discard()
        return [value._as_seen(arrays[value._name])[()] for value in self._wanted]
