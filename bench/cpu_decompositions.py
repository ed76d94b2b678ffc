"""Compares the decompositions on the CPU with SciPy's. bench/cpu.py prints the table."""

import pathlib
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.linalg

import linalgd
import service

# OpenBLAS's threads spin for a while after a call, and would take cores from the other side's turn.
REST_SECONDS = 0.2


def _cases(n: int, dtype: str) -> Iterator[tuple[str, Callable[[Any], Any], Callable[[Any], Any]]]:
    """Each has a title, a call of a client or of scipy.linalg, and a part of the result that must agree."""
    random = np.random.default_rng(0)
    a, b = (random.standard_normal((2, n, n, 2)) @ [1, 1j if np.dtype(dtype).kind == "c" else 0]).astype(dtype)
    h, definite, low = a + a.conj().T, b @ b.conj().T + n * np.eye(n, dtype=dtype), np.repeat(a[:, ::2], 2, axis=1)
    cutoff = n * float(np.finfo(dtype).eps)

    def eigh(module: Any) -> Any:
        # SciPy's default driver is slower.
        return module.eigh(h, driver="evd") if module is scipy.linalg else module.eigh(h)

    yield "qr", lambda m: m.qr(a), lambda result: result[1]
    yield "lstsq", lambda m: m.lstsq(definite, b[:, 0], cutoff), lambda result: result[0]
    yield "lstsq, half rank", lambda m: m.lstsq(low, b[:, 0], cutoff), lambda result: result[0]
    yield "eigh", eigh, lambda result: result[0]
    yield "eigvalsh", lambda m: m.eigvalsh(h), lambda w: w
    yield "eigh with b", lambda m: m.eigh(h, definite), lambda result: result[0]
    yield "eigh, the lowest 10", lambda m: m.eigh(h, subset_by_index=[0, 9]), lambda result: result[0]
    yield "svd", lambda m: m.svd(a), lambda result: result[1]
    yield "svdvals", lambda m: m.svdvals(a), lambda s: s
    yield "eig", lambda m: m.eig(a), lambda result: np.sort(abs(result[0]))


def _timed(call: Callable[[Any], Any], module: Any) -> tuple[float, Any]:
    time.sleep(REST_SECONDS)
    start = time.perf_counter()
    result = call(module)
    return (time.perf_counter() - start) * 1e3, result


def report(program: pathlib.Path, n: int, dtype: str, repeats: int) -> Iterator[str]:
    """Starts a server, and yields the lines of a Markdown table as they are measured."""
    with service.running(program, device="cpu") as url, linalgd.connect(url, progress=False) as client:
        yield f"\n{dtype} arrays of order {n}, in and out, the best of {repeats}\n"
        yield "| work | linalgd ms | of which compute_ms | SciPy ms | ratio |\n|---|--:|--:|--:|--:|"
        for title, call, part in _cases(n, dtype):
            ours, theirs = [], []
            for _ in range(repeats):
                (ms, got), (scipy_ms, want) = _timed(call, client), _timed(call, scipy.linalg)
                assert client.last_job is not None
                ours.append((ms, client.last_job["timing"]["compute_ms"]))
                theirs.append(scipy_ms)
                tolerance = np.finfo(dtype).eps ** 0.5 * abs(part(want)).max()
                np.testing.assert_allclose(part(got), part(want), rtol=0, atol=tolerance)
            ms, compute_ms = min(ours)
            yield f"| {title} | {ms:.0f} | {compute_ms:.0f} | {min(theirs):.0f} | {ms / min(theirs):.2f} |"
