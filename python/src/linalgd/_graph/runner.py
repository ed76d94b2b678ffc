"""Sends work to the server: a graph as a job, and a single step in the fewest requests that its sizes allow."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import Error, issue_warnings
from .._storage.store import LARGE_BYTES, Store, is_large
from .._storage.stored_array import Lifetime, StoredArray
from .._transport.connection import Connection, ResponseHead
from .._transport.encoding import as_form, as_npy, as_text, read_arrays
from .._transport.interrupts import atomically
from .._transport.session import read_json, with_query
from .graph import Graph
from .job import Job, Result
from .step import Node, Step

# The parameters of a single call that belong to its job, and not to its step.
_JOB_OPTIONS = ("device", "timeout", "persist", "store")


class Runner:
    """Results are stored on the server if any operand is, and are otherwise downloaded, unless `store` says which."""

    def __init__(self, store: Store, device: str | None) -> None:
        self.store = store
        self.device = device
        # Its attribute `last_job` has the record of the last job that succeeded for the thread.
        self.per_thread = threading.local()

    def _job_succeeded(self, record: dict[str, Any], expected_warnings: Container[tuple[int, str]]) -> None:
        self.per_thread.last_job = record
        issue_warnings(record, expected_warnings)

    def submit(
        self,
        graph: Graph,
        outputs: Sequence[Node],
        options: Mapping[str, Any],
        convert: Callable[[list[Result]], list[Any]] = list,
        *,
        detached: bool = False,
        retry_when_full: bool = True,
    ) -> Job:
        """Starts a job, whose result is convert(outputs). A detached job goes on if this process dies.

        Call it within `atomically`, which cancels the job if the caller fails or is interrupted.
        """
        expected_warnings = set(graph.expected_warnings)

        def finish(record: dict[str, Any], results: list[Result]) -> list[Any]:
            self._job_succeeded(record, expected_warnings)
            return convert(results)

        options = {"device": self.device} | {name: value for name, value in options.items() if value is not None}
        return Job(self.store, graph, outputs, options, finish, detached=detached, retry_when_full=retry_when_full)

    def run(self, step: Step) -> list[Result]:
        """Runs one operation on local or stored arrays. Large local ones are staged, that is, uploaded first."""
        params: dict[str, Any] = {"device": self.device} | step.params
        if params.get("persist"):
            # A job tells its outputs' ids before they are persisted. A single request tells them only afterwards.
            return self._run_as_job(step, params, retry_when_full=True)
        arrays = {name: x for name, x in step.operands.items() if isinstance(x, np.ndarray)}
        stores = params.pop("store", len(arrays) < len(step.operands))

        def with_staged_operands() -> list[Result]:
            staged = self.store.stage(arrays, step.triangles(), params["device"], retry_when_full=False)
            results = self._run_as_request(step, params, stores, staged)
            for matrix in staged.values():
                matrix.delete()
            return results

        try:
            if not stores and step.gives_at_least(LARGE_BYTES):
                # As a job, its download can begin as soon as the first bytes leave the device.
                return self._run_as_job(step, params | {"store": False}, retry_when_full=False)
            if any(map(is_large, arrays.values())):
                return atomically(with_staged_operands)
        except Error as error:
            # When the store is full, fall back on a single request. That is slower, but holds no memory while it waits.
            # Callers who kept their operands stored while they waited to store a result would starve each other.
            if error.code not in ("busy", "quota_exceeded", "too_large"):
                raise
        if stores:
            return atomically(lambda: self._run_as_request(step, params, stores, {}))
        return self._run_as_request(step, params, stores, {})

    def _run_as_job(self, step: Step, params: dict[str, Any], retry_when_full: bool) -> list[Result]:
        options = {name: params.get(name) for name in _JOB_OPTIONS}
        own_params = {name: value for name, value in params.items() if name not in _JOB_OPTIONS}
        graph = Graph(copies_arrays=False)
        outputs = graph.add(Step(step.operation, step.operands, own_params, step.outputs, step.expected_warning))
        results = atomically(lambda: self.submit(graph, outputs, options, retry_when_full=retry_when_full).result())
        return list(results) if len(outputs) > 1 else [results]

    def _run_as_request(
        self, step: Step, params: dict[str, Any], stores: bool, staged: Mapping[str, StoredArray]
    ) -> list[Result]:
        """staged has the large operands, which have been uploaded already. The small ones go in the body."""
        query, small = as_text(params), {}
        for name, x in (step.operands | dict(staged)).items():
            if isinstance(x, StoredArray):
                query[name] = x.id
            elif isinstance(x, np.ndarray):
                small[name] = as_npy(x)
        query["outputs"] = ",".join(step.outputs)
        if stores:
            query |= as_text({"store": True} | self.store.lifetime_params(Lifetime.HANDLE))

        def read(connection: Connection, head: ResponseHead) -> tuple[dict[str, Any], list[Any]]:
            if not stores:
                return json.loads(head.headers["linalgd-job"]), read_arrays(connection, head)
            job = read_json(connection, head)
            return job, [StoredArray(self.store.leases, job["outputs"][name], Lifetime.HANDLE) for name in step.outputs]

        body, headers = as_form(small) if len(small) > 1 else (next(iter(small.values()), []), {})
        target = with_query(f"/v1/{step.operation.name}", query)
        on_interrupt = Connection.cancel_request if stores else None
        record, results = self.store.session.request(
            "POST", target, read, body, headers, retry_when_full=not staged, on_interrupt=on_interrupt
        )
        self._job_succeeded(record, [(0, step.expected_warning)])
        return results
