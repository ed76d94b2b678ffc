"""A plan that has been sent to the server: waiting for it, cancelling it, and collecting its results."""

from __future__ import annotations

import contextlib
import json
import math
import os
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from .._errors import CancelledError, Error, NotFoundError, from_problem
from .._storage.lease_table import REPLY_TIMEOUT_SECONDS
from .._storage.store import Store
from .._storage.stored_array import Lifetime, StoredArray
from .._transport.cancel_scope import CancelScope
from .._transport.connection import Connection, ResponseHead
from .._transport.encoding import as_form, as_npy, as_text
from .._transport.interrupts import atomically, created_by_call
from .._transport.progress import WatchedCall
from .._transport.restarts import is_gap
from .._transport.session import MAX_WAIT_SECONDS, read_json, with_query
from .._types import Array
from .awaiting import await_result
from .definition import Definition

Result: TypeAlias = "Array | StoredArray"

_encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode


class Job:
    """A plan that the server has accepted. Its outputs are freed when it and their handles have been collected.

    If a restart of the server cuts it short, it is sent again, and then has a new id.
    """

    def __init__(
        self,
        store: Store,
        definition: Definition,
        options: dict[str, Any],
        finish: Callable[[dict[str, Any], Mapping[str, Result]], list[Any]],
        *,
        detached: bool,
        retry_when_full: bool,
        names: Mapping[str, str] | None = None,
    ) -> None:
        """Submits the plan. finish turns the job's record and outputs into its result.

        names has the name that the server is to give an output when the job succeeds.

        Call it within `atomically`, which calls _roll_back, to cancel the job, if the caller fails or is interrupted.
        A detached job goes on if this process dies. Any other is cancelled then, and `result` must follow at once.
        """
        self._store = store
        self._finish = finish
        self._definition = definition
        self._detached, self._retry_when_full, self._names = detached, retry_when_full, names
        persists = bool(options.get("persist"))
        reads_handles = any(isinstance(x, StoredArray) for x in definition.inputs.values())
        self._returns_handles = options.pop("store", persists or reads_handles)
        if persists and not self._returns_handles:
            raise ValueError("persist=True gives handles, so it cannot go with store=False")
        self._options = options
        outlives_call = self._returns_handles or detached
        self._lifetime = Lifetime.PERSISTED if persists else Lifetime.HANDLE if outlives_call else Lifetime.CALL
        self._results: list[Any] | None = None
        self._record: dict[str, Any] = {}
        self._accepted_at = math.inf
        self._outputs: dict[str, StoredArray] = {}
        self._watched = WatchedCall(store.progress)
        # Held to collect the results, or to send the job again, which several threads may try at once.
        self._lock = threading.RLock()
        self._resends_left = store.session.retries if store.session.restarts.timeout else 0
        self._is_cancelled = False
        # When a wait with a time limit first found the server away.
        self._gap_began: float | None = None
        self._submit()

    def _submit(self) -> None:
        """Large arrays are staged, that is, uploaded first and named by id. Small ones go in the request itself."""
        definition = self._definition
        arrays = {name: x for name, x in definition.inputs.items() if not isinstance(x, StoredArray)}
        staged = self._store.stage(arrays, definition.triangles, self._options.get("device"), self._retry_when_full)
        try:
            self._post({name: x for name, x in arrays.items() if name not in staged}, staged)
        except Error as error:
            is_lost = error.code == "gone" and any(matrix.id in error.detail for matrix in staged.values())
            if not is_lost or not self._resends_left:
                raise self._located(error) from None
            self._resends_left -= 1
            for matrix in staged.values():
                matrix.delete()
            return self._submit()
        # The staged arrays can go now. Unless the job is detached, _collect deletes them, so the wait starts sooner.
        self._staged = list(staged.values())
        while self._detached and self._staged:
            self._staged.pop().delete()
        for output, matrix in self._outputs.items() if self._names else ():
            # They were stored without the client's ttl, so each needs a lease.
            (matrix.expect_name if output in (self._names or ()) else matrix.hold)()

    def _post(self, arrays: Mapping[str, Array], staged: Mapping[str, StoredArray]) -> None:
        store, definition, lifetime, detached = self._store, self._definition, self._lifetime, self._detached

        def accepted(connection: Connection, head: ResponseHead) -> None:
            record = read_json(connection, head)
            described = record.get("outputs") or record.get("pending_outputs", {})
            self._outputs = {name: StoredArray(store.leases, each, lifetime) for name, each in described.items()}
            self._record, self._accepted_at = record, time.monotonic()
            created_by_call.get().append(self)
            if detached:
                # The server keeps a record as long as its job's outputs. A failed job has none, so renew it too.
                store.leases.add(self, self.id)

        stored = {name: x for name, x in definition.inputs.items() if isinstance(x, StoredArray)}
        inputs = {name: {"id": matrix.id} for name, matrix in {**stored, **staged}.items()}
        plan: dict[str, Any] = {"inputs": inputs, "steps": definition.steps, "outputs": list(definition.outputs)}
        small = {name: as_npy(array) for name, array in arrays.items()}
        # Outputs that become handles are not downloaded while the job runs, so its one request can wait for its end.
        waits = self._returns_handles and not detached and lifetime is not Lifetime.PERSISTED
        query = store.lifetime_params(lifetime) | {"cancel_on_disconnect": None if detached else True} | self._options
        if self._names:
            # A ttl would give the named outputs an end.
            names = ",".join(self._names.get(output, "") for output in definition.outputs)
            query |= {"name": names, "ttl": None, "soft_ttl": None}
        target = with_query("/v1/jobs", as_text(query | {"wait": MAX_WAIT_SECONDS if waits else None}))

        def send(free: list[str]) -> None:
            extras = {"fetch": definition.fetch, "donate": definition.donate, "free": free}
            text = _encode(plan | {key: names for key, names in extras.items() if names}).encode()
            body, headers = as_form({"plan": [text], **small}) if small else ([text], {})
            headers |= self._watched.headers
            if not waits:
                # With a key, a request that is sent again cannot start a second job. One that waits cancels its first.
                headers["Idempotency-Key"] = os.urandom(16).hex()
            stop = Connection.cancel_request if waits else Connection.finish_request
            store.session.request(
                "POST", target, accepted, body, headers, retry_when_full=self._retry_when_full, on_interrupt=stop
            )

        with self._watched:
            store.leases.free_with(send, {matrix.id for matrix in stored.values()})

    @property
    def id(self) -> str:
        return str(self._record["id"])

    @property
    def record(self) -> dict[str, Any]:
        """The job as the server describes it now: its state, timing, steps and warnings."""
        self._await(0)
        return self._record

    @property
    def state(self) -> str:
        """queued, running, succeeded, failed or cancelled."""
        return str(self.record["state"])

    @property
    def progress(self) -> dict[str, Any] | None:
        """While it runs: its `step` (from 0) of `steps`, that step's `op`, and the `fraction` of its work that is done."""
        return self.record.get("progress")

    def done(self) -> bool:
        return self._await(0)

    def wait(self, timeout: float | None = None) -> bool:
        """Waits for the job to end, and says whether it has. Ctrl-C cancels it."""
        self._watched.restart_clock()
        with self._cancelled_by_interrupt(), self._watched:
            return self._await(timeout)

    def cancel(self) -> bool:
        """Cancels the job, and says whether that is how it ended."""
        self._is_cancelled = True
        if not self._ended():
            self._update_record("DELETE")
        if self._is_drained():
            self._record = {name: x for name, x in self._record.items() if name != "error"} | {"state": "cancelled"}
        return bool(self._record["state"] == "cancelled")

    def result(self, timeout: float | None = None) -> Any:
        """The output, or a tuple of several. Raises the job's error, or TimeoutError if it is still going."""
        if self._results is None:
            if self._detached:
                self._watched.restart_clock()
            if timeout is not None and not self.wait(timeout):
                raise TimeoutError(f"the job {self.id} is still {self._record['state']} after {timeout} s")
            with self._cancelled_by_interrupt(), self._lock:
                while self._results is None:
                    try:
                        self._results = self._collect()
                    except Error as error:
                        if not self._is_lost(error):
                            raise
                        self._resend(self.id)
            if not self._returns_handles:
                for matrix in self._outputs.values():
                    matrix.delete()
        return self._results[0] if len(self._results) == 1 else tuple(self._results)

    def __await__(self) -> Generator[Any, None, Any]:
        """`await job` is `job.result()` for asyncio. Cancelling the task cancels the job."""
        self._watched.restart_clock()
        with self._watched:
            return (yield from await_result(self._await, self.result, self._roll_back).__await__())

    def __repr__(self) -> str:
        return f"<linalgd.Job {self.id}, {self._record['state']} when last seen>"

    def _ended(self) -> bool:
        return self._record["state"] not in ("queued", "running")

    def _is_drained(self) -> bool:
        return bool(self._record["state"] == "failed" and self._record["error"]["code"] == "draining")

    def _is_lost(self, error: Error) -> bool:
        """Whether the job's error, or that of a request for its record or outputs, is due to a restart."""
        if self._is_cancelled or not self._resends_left:
            return False
        if error.code == "gone" or self._is_drained():
            return True
        # The server cancels a job that is not detached if nobody waits for it, and nobody can while it is away.
        codes = ("not_found",) if self._detached or "error" in self._record else ("not_found", "cancelled")
        return error.code in codes and self._store.session.restarts.has_just_ended(self._accepted_at)

    def _resend(self, id: str) -> None:
        """Sends the job again, unless another thread has replaced the one with this id."""
        with self._lock:
            if self.id == id:
                self._resends_left -= 1
                self._store.leases.forget(id)
                for matrix in (*self._staged, *self._outputs.values()):
                    matrix.delete()
                atomically(self._submit)
                if self._is_cancelled:
                    self._roll_back()

    def _await(self, timeout: float | None) -> bool:
        """Waits for the job to end, and sends it again if need be. While the server is away, it has not ended."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            id = self.id
            try:
                self._poll(deadline)
                self._gap_began = None
                if not self._is_drained() or not self._is_lost(from_problem(self._record["error"])):
                    return self._ended()
            except (Error, ConnectionError) as error:
                if is_gap(error) and (now := time.monotonic()) >= deadline:
                    self._gap_began = self._gap_began or now
                    if self._store.session.restarts.pause(error, self._gap_began) is not None:
                        return False
                if not isinstance(error, Error) or not self._is_lost(error):
                    raise
            self._resend(id)

    def _poll(self, deadline: float, scope: CancelScope | None = None) -> None:
        """Updates the record at least once, and until the job has ended or the monotonic clock reaches deadline."""
        while not self._ended():
            wait = min(MAX_WAIT_SECONDS, max(0, deadline - time.monotonic()))
            self._update_record("GET", f"?wait={wait:.3f}", scope=scope, give_up_at=deadline)
            if time.monotonic() >= deadline:
                break

    def _update_record(self, method: str, query: str = "", **options: Any) -> None:
        """Updates the record by a GET, or by a DELETE, which cancels. A record that shows the job's end is final."""
        try:
            record = self._store.session.json(method, f"/v1/jobs/{self.id}{query}", **options)
        except NotFoundError:
            # A restart loses the record but not persisted outputs. If those are all there, the job succeeded.
            if not self._outputs or not all(map(self._store.is_ready, self._outputs.values())):
                raise
            detail = "the job succeeded, but any warnings that it gave were lost with its record"
            lost = {"step": 0, "code": "record_lost", "detail": detail}
            record = self._record | {"state": "succeeded", "warnings": [lost]}
            record["outputs"] = record.pop("pending_outputs", {})
        if not self._ended() and record["id"] == self.id:
            self._record = record
        if self._ended():
            self._store.leases.forget(self.id)

    @contextlib.contextmanager
    def _cancelled_by_interrupt(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self._roll_back()
            raise

    def _commit(self) -> None:
        """`atomically` calls this on success. A job has nothing to do then."""

    def _roll_back(self) -> None:
        self._is_cancelled = True
        if not self._ended():
            with contextlib.suppress(Error, ConnectionError):
                self._update_record("DELETE", retries=0, timeout=REPLY_TIMEOUT_SECONDS)

    def _await_success(self, scope: CancelScope | None) -> None:
        if not self._ended():
            with self._watched:
                self._poll(math.inf, scope)
        if self._record["state"] == "cancelled":
            unexplained = {"status": 499, "code": "cancelled", "detail": "the job was cancelled", "job": self.id}
            raise CancelledError(self._record.get("error", unexplained))
        if self._record["state"] == "failed":
            raise self._located(from_problem(self._record["error"]))

    def _located(self, error: Error) -> Error:
        """Adds the line that recorded the step at fault, or else the last step."""
        if nodes := self._definition.step_nodes:
            error.problem["recorded_at"] = (self._definition.failed_node(error) or nodes[-1]).recorded_at
        return error

    def _download(self, matrices: Sequence[StoredArray]) -> list[Array]:
        """Waits for the job to succeed, and downloads matrices. The download starts while the job is still running."""
        early = not self._ended()
        try:
            return self._store.get(matrices, self._await_success, self._staged, early)
        except (Error, ConnectionError):
            if not early or self._record["state"] != "succeeded":
                raise
        # The server breaks off an early download when it has to run the job again. Fetch the final result.
        return self._store.get(matrices, deleting=self._staged)

    def _collect(self) -> list[Any]:
        if not self._returns_handles:
            arrays = self._download(list(self._outputs.values()))
            return self._finish(self._record, dict(zip(self._outputs, arrays, strict=True)))
        while self._staged:
            self._staged.pop().delete()
        self._await_success(None)
        return self._finish(self._record, self._outputs)
