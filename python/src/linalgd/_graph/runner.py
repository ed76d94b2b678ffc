"""Sends work to the server: a plan as a job, and a single step in the fewest requests that its sizes allow."""

from __future__ import annotations

import functools
import json
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import Error, issue_warning
from .._storage.store import LARGE_BYTES, Store, is_large
from .._storage.stored_array import Lifetime, StoredArray
from .._transport.connection import Connection, ResponseHead
from .._transport.encoding import as_form, as_npy, as_text, read_arrays
from .._transport.interrupts import atomically, independently
from .._transport.progress import WatchedCall
from .._transport.session import read_json, with_query
from .definition import Definition, define
from .job import Job, Result
from .node import STEP, Node, ancestors, local_node
from .step import Step

# The parameters of a single call that belong to its job, and not to its step.
JOB_OPTIONS = ("device", "timeout", "persist", "store")


class Runner:
    def __init__(self, store: Store, device: str | None) -> None:
        self.store = store
        self.device = device
        # Its attribute `last_job` has the record of the last job that succeeded for the thread.
        self.per_thread = threading.local()
        # Whether a pickle has been given to this client.
        self.has_unpickled = False

    def mixes_with(self, other: Runner) -> bool:
        """Whether their handles may meet. A program does not choose the client of an unpickled handle, so any will do."""
        if other is self:
            return True
        return (self.has_unpickled or other.has_unpickled) and self.store.session.url == other.store.session.url

    @functools.cached_property
    def limits(self) -> dict[str, int]:
        return dict(self.store.session.json("GET", "/v1/info")["limits"])

    def job_succeeded(self, record: dict[str, Any], step_nodes: Sequence[Node], expected_warning: str = "") -> None:
        """Keeps a job's record and issues its warnings. step_nodes has a node for each step, or none for a single call."""
        self.per_thread.last_job = record
        for warning in record["warnings"]:
            code, detail, expected = warning["code"], warning["detail"], expected_warning
            if step_nodes and (node := step_nodes[warning["step"]]).kind is STEP:
                detail, expected = f"{detail} (recorded at {node.recorded_at})", node.detail.expected_warning
            # not_verified means NaN or Inf in a product. NumPy does not warn of NaN, and an overflow has its own warning.
            if code not in (expected, "not_verified"):
                issue_warning(code, detail)

    def _with_defaults(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return {"device": self.device} | {name: value for name, value in options.items() if value is not None}

    def submit(
        self,
        definition: Definition,
        names: Sequence[str],
        options: Mapping[str, Any],
        convert: Callable[[list[Result]], list[Any]] = list,
        *,
        detached: bool = False,
        retry_when_full: bool = True,
    ) -> Job:
        """Starts a job, whose result is convert(the outputs with these names). A detached job goes on if this process dies.

        Call it within `atomically`, which cancels the job if the caller fails or is interrupted.
        """

        def finish(record: dict[str, Any], results: Mapping[str, Result]) -> list[Any]:
            self.job_succeeded(record, definition.step_nodes)
            return convert([results[name] for name in names])

        options = self._with_defaults(options)
        given = {output: name for output, name in zip(names, options.pop("name", ()), strict=False) if name}
        return Job(
            self.store, definition, options, finish, detached=detached, retry_when_full=retry_when_full, names=given
        )

    def run_stored(
        self, definition: Definition, options: Mapping[str, Any], retry_when_full: bool = True
    ) -> tuple[dict[str, Any], dict[str, StoredArray]]:
        """Runs a plan in one request, and gives its record and its stored outputs. The caller calls job_succeeded."""
        options = self._with_defaults(options) | {"store": True}

        def run() -> tuple[dict[str, Any], dict[str, StoredArray]]:
            job = Job(
                self.store,
                definition,
                options,
                lambda *both: list(both),
                detached=False,
                retry_when_full=retry_when_full,
            )
            record, outputs = job.result()
            return record, outputs

        return independently(run)

    def run(self, step: Step) -> list[Result]:
        """Runs one operation on local arrays or stored nodes, and downloads its results unless `store` is set.

        Large local arrays are staged, that is, uploaded first.
        """
        params: dict[str, Any] = {"device": self.device} | step.params
        if params.get("persist"):
            # A job tells its outputs' ids before they are persisted. A single request tells them only afterwards.
            return self._run_as_job(step, params, retry_when_full=True)
        arrays = {name: x for name, x in step.operands.items() if isinstance(x, np.ndarray)}
        stores = params.pop("store", False)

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
            # A single request also serves if a restart has lost the staged operands.
            if error.code not in ("busy", "quota_exceeded", "too_large", "gone"):
                raise
        if stores:
            return atomically(lambda: self._run_as_request(step, params, stores, {}))
        return self._run_as_request(step, params, stores, {})

    def _run_as_job(self, step: Step, params: dict[str, Any], retry_when_full: bool) -> list[Result]:
        options = {name: params.get(name) for name in JOB_OPTIONS}
        nodes = step.nodes(local_node, JOB_OPTIONS)
        (definition,) = define(ancestors(nodes), set(nodes))
        names = [name for node in nodes for name, output in definition.outputs.items() if output is node]
        results = atomically(lambda: self.submit(definition, names, options, retry_when_full=retry_when_full).result())
        return list(results) if len(nodes) > 1 else [results]

    def _run_as_request(
        self, step: Step, params: dict[str, Any], stores: bool, staged: Mapping[str, StoredArray]
    ) -> list[Result]:
        """staged has the large operands, which have been uploaded already. The small ones go in the body."""
        query, small = as_text(params), {}
        for name, x in (step.operands | step.scalars).items():
            if matrix := (x.stored if isinstance(x, Node) else staged.get(name)):
                query[name] = matrix.id
            elif isinstance(x, np.ndarray):
                small[name] = as_npy(x)
        query["outputs"] = ",".join(step.outputs)
        if stores:
            self.store.leases.delete_collected_soon()
            query |= as_text({"store": True} | self.store.lifetime_params(Lifetime.HANDLE))

        def read(connection: Connection, head: ResponseHead) -> tuple[dict[str, Any], list[Any]]:
            if not stores:
                return json.loads(head.headers["linalgd-job"]), read_arrays(connection, head)
            job = read_json(connection, head)
            return job, [StoredArray(self.store.leases, job["outputs"][name], Lifetime.HANDLE) for name in step.outputs]

        body, headers = as_form(small) if len(small) > 1 else (next(iter(small.values()), []), {})
        target = with_query(f"/v1/{step.operation.name}", query)
        on_interrupt = Connection.cancel_request if stores else None
        watched = WatchedCall(self.store.progress)
        with watched:
            record, results = self.store.session.request(
                "POST",
                target,
                read,
                body,
                headers | watched.headers,
                retry_when_full=not staged,
                on_interrupt=on_interrupt,
            )
        self.job_succeeded(record, (), step.expected_warning)
        return results
