"""Compares the compute_ms of getrf, and of gesv with refine, with cuSOLVER's bare calls."""

import statistics
from collections.abc import Callable, Iterator
from typing import Any

import cupy as cp
import numpy as np

import bare
import linalgd
from problems import PASS_MARK

CASES = [
    *(("float64", n) for n in (1024, 1535, 2048, 4097, 8191, 8192, 12001, 16384, 32768)),
    *((dtype, n) for dtype in ("float32", "complex64", "complex128") for n in (1024, 1535, 2049, 4096, 8192, 16384)),
]
REFINED_ORDER, CONDITION = 16384, 100


def gaussian(dtype: str, *shape: int) -> Any:
    random, real = cp.random.default_rng(shape[0]), np.finfo(dtype).dtype
    reals = np.dtype(dtype).itemsize // real.itemsize
    return random.standard_normal((*shape[:-1], shape[-1] * reals), real).view(dtype)


def factor_residual(a: Any, lu: Any, pivots: Any) -> float:
    """‖P·a − L·U‖₁/(n·eps·‖a‖₁). It overwrites lu with L, a block of columns at a time, to save a third matrix."""
    n, order, error, norm = len(a), np.arange(len(a)), 0.0, 0.0
    for row, other in enumerate(cp.asnumpy(pivots)):
        order[row], order[other] = order[other], order[row]
    for start in range(0, n, 2048):
        end = min(start + 2048, n)
        upper = cp.triu(lu[:end, start:end], -start)
        lu[:end, start:end] += -upper
        lu[start:end, start:end] += cp.eye(end - start, dtype=lu.dtype)
        difference = a[cp.asarray(order), start:end]
        norm = max(norm, float(abs(difference).sum(0).max()))
        for top in range(0, n, 4096):
            difference[top : top + 4096] -= lu[top : top + 4096, :end] @ upper
        error = float(np.maximum(error, float(abs(difference).sum(0).max())))
    residual = error / (norm * n * float(np.finfo(a.dtype).eps))
    if not residual <= PASS_MARK:
        raise SystemExit(f"an LU of order {n} is wrong: its scaled residual is {residual}")
    return residual


def last_step(gpu: linalgd.Client) -> dict[str, Any]:
    assert gpu.last_job is not None
    return dict(gpu.last_job["steps"][0])


def in_turns(repeats: int, *functions: Callable[[], float]) -> list[float]:
    """The median of the times that each function returns.

    The functions alternate, so that all run at the same clocks and temperature. Each turn starts with an untimed call,
    which pays for switching the card from one process to the other.
    """
    turns = [[(function(), function())[1] for function in functions] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def _getrf(gpu: linalgd.Client, libraries: bare.Libraries, dtype: str, n: int, repeats: int) -> str:
    a = gaussian(dtype, n, n)
    with gpu.put(a.get()) as stored:

        def job() -> float:
            for output in gpu.getrf(stored, method="native"):
                output.free()
            return float(last_step(gpu)["compute_ms"])

        compute, peer = in_turns(repeats, job, lambda: libraries.getrf(a)[0])
        their_residual = factor_residual(a, *libraries.getrf(a)[1])
        lu, pivots = gpu.getrf(stored)
        with lu, pivots:
            residual = factor_residual(a, cp.asarray(lu.get()), pivots.get())
    cp.get_default_memory_pool().free_all_blocks()
    return f"| {dtype} | {n} | {compute:.2f} | {peer:.2f} | {compute / peer:.2f} | {residual / their_residual:.2f} |"


def getrf_table(gpu: linalgd.Client, repeats: int) -> Iterator[str]:
    yield "| getrf | n | compute_ms | bare ms | ratio | residual over the bare call's |"
    yield "|---|--:|--:|--:|--:|--:|"
    libraries = bare.Libraries()
    for dtype, n in CASES:
        yield _getrf(gpu, libraries, dtype, n, repeats if n < 16384 else (repeats + 2) // 3)


def refine_table(gpu: linalgd.Client, repeats: int) -> Iterator[str]:
    n, libraries = REFINED_ORDER, bare.Libraries()
    left, right = (cp.linalg.qr(half)[0] for half in gaussian("float64", 2, n, n))
    a, b = (left * cp.asarray(np.geomspace(1, CONDITION, n))) @ right.T, gaussian("float64", n)
    del left, right

    def backward_error(x: Any) -> float:
        error = float(abs(a @ x - b).max() / (abs(a).sum(1).max() * abs(x).max())) / np.finfo(float).eps
        if not error <= n**0.5:
            raise SystemExit(f"a solution is wrong: its backward error is {error} eps")
        return float(error)

    yield f"| gesv, n = {n} | ms | times as fast as bare | iterations | backward error in eps |"
    yield "|---|--:|--:|--:|--:|"
    turns = [libraries.gesv(a, b) for _ in range(1 + repeats)][1:]
    peer = statistics.median(took for took, _ in turns)
    yield f"| bare getrf and getrs | {peer:.1f} | | | {backward_error(turns[0][1][0]):.2g} |"
    with gpu.put(a.get()) as stored:
        for refine in (False, True):
            steps = []
            for _ in range(1 + repeats):
                with gpu.gesv(stored, b.get(), refine=refine, check_condition=False) as x:
                    steps.append(last_step(gpu))
                    error = backward_error(cp.asarray(x.get()))
            compute, iterations = statistics.median(s["compute_ms"] for s in steps[1:]), steps[-1].get("iterations", "")
            yield f"| `refine={str(refine).lower()}` | {compute:.1f} | {peer / compute:.2f} | {iterations} | {error:.2g} |"
